//! The words of the markup that tell a nameless control from others like it.

use super::super::View;
use super::super::tree::NodeId;
use bucle_core::text::clip;
use std::collections::HashMap;

const MAX_HINTS: usize = 2;
/// An icon inside a button is no deeper than this many nodes.
const REACH: usize = 8;

/// Ids, classes and file names of a node and of the icon inside it.
pub fn markup_words(view: &View, node: NodeId) -> Vec<&str> {
    let mut words = Vec::new();
    for inner in (node..view.tree[node].end).take(REACH).map(|inner| &view.tree[inner]) {
        let stated = ["id", "name", "data-testid", "data-icon", "class"]
            .into_iter()
            .filter_map(|name| inner.attribute(name));
        let sources = ["src", "xlink:href"].into_iter().chain(inner.is("use").then_some("href"));
        let files = sources
            .filter_map(|name| inner.attribute(name))
            .filter(|source| !source.starts_with("data:"));
        let files = files.filter_map(|source| source.split('?').next()?.rsplit(['/', '#']).next());
        for word in stated.flat_map(str::split_whitespace).chain(files).take(30) {
            if !words.contains(&word) {
                words.push(word);
            }
        }
    }
    words
}

/// How many of a page's controls without any text have each word.
pub struct Twins<'a>(HashMap<&'a str, usize>);

impl<'a> Twins<'a> {
    pub fn of(view: &'a View) -> Self {
        let mut counts = HashMap::new();
        for control in view.controls.iter().filter(|control| view.text.of_node(**control).is_empty()) {
            for word in markup_words(view, *control) {
                *counts.entry(word).or_default() += 1;
            }
        }
        Self(counts)
    }

    /// The rarest of a control's words. Generated ones, which are full of digits, come last.
    pub fn hint(&self, view: &View, node: NodeId) -> String {
        let is_generated = |word: &str| word.bytes().filter(u8::is_ascii_digit).count() > 3 || word.contains(':');
        let mut words = markup_words(view, node);
        words.sort_by_key(|word| (is_generated(word), self.0.get(word).copied().unwrap_or(0)));
        words.iter().take(MAX_HINTS).map(|word| clip(word, 40)).collect::<Vec<_>>().join(" ")
    }
}

/// What the markup of a control has that its twin's lacks.
pub fn difference(view: &View, node: NodeId, twin: NodeId) -> Option<String> {
    let shared = markup_words(view, twin);
    let own = markup_words(view, node).into_iter().find(|word| !shared.contains(word));
    let attribute = || {
        let mut told = view.tree[node]
            .attributes
            .iter()
            .filter(|(name, _)| !name.starts_with("on") && !["style", "tabindex"].contains(&&**name));
        let (name, value) = told.find(|(name, value)| view.tree[twin].attribute(name) != Some(value))?;
        Some(format!("{name}={value}"))
    };
    own.map(String::from).or_else(attribute).map(|hint| clip(&hint, 40))
}
