//! Takes secrets out of the tree before anything reads it, and says where they are drawn.

use super::tree::{NodeId, NodeKind, Tree};
use bucle_core::{HIDDEN, Masker, Rect, may_be_chance};
use std::{borrow::Cow, collections::HashSet, sync::Arc};

/// Covers glyphs that overhang their box.
const MARGIN: f64 = 3.0;

pub fn redact(tree: &mut Tree, masker: &Masker, tainted: &HashSet<u64>) -> Vec<Rect> {
    let mut showing = hide_fields(tree, masker, tainted);
    if masker.is_empty() {
        return Vec::new();
    }
    showing.extend(mask_attributes(tree, masker));
    showing.extend(mask_text(tree, masker));
    // What could not be read could show anything.
    let is_unread = |node: &NodeId| {
        tree[*node].is_any(&["iframe", "frame"]) && !tree.children(*node).any(|it| tree[it].kind == NodeKind::Document)
    };
    showing.extend((0..tree.len()).filter(is_unread));
    for document in &mut tree.documents {
        masker.mask_in_place(&mut document.title);
        document.base_url = document.base_url.take().and_then(|url| masker.mask_url(url.as_str()).parse().ok());
    }
    showing.into_iter().filter_map(|node| drawn_area(tree, node)).collect()
}

fn drawn_area(tree: &Tree, node: NodeId) -> Option<Rect> {
    // A list draws its options' text itself.
    let mut node = tree.closest(node, "select").unwrap_or(node);
    let is_visible = tree[node].is_visible();
    while let Some(owner) = Some(&tree.documents[tree[node].document])
        .filter(|it| !it.is_placed_exactly)
        .and_then(|it| it.owner)
    {
        node = owner;
    }
    is_visible.then(|| tree[node].bounds.grown(MARGIN))
}

fn hide_fields(tree: &mut Tree, masker: &Masker, tainted: &HashSet<u64>) -> Vec<NodeId> {
    let mut showing = Vec::new();
    for node in 0..tree.len() {
        let holds_secret = tree[node].value.as_ref().is_some_and(|value| !masker.find(value).is_empty());
        let is_secret = holds_secret || !tainted.is_empty() && tainted.contains(&tree.id(node));
        if !is_secret && tree[node].input_type() != Some("password") {
            continue;
        }
        showing.extend(is_secret.then_some(node));
        let inside = tree.descendants(node);
        let field = &mut tree.nodes[node];
        // Frameworks copy a field's value into its attribute, where a selector could test it.
        field.attributes.retain(|(name, _)| &**name != "value");
        field.value = field.value.take().map(|value| if value.is_empty() { value } else { HIDDEN.into() });
        tree.nodes[inside]
            .iter_mut()
            .filter(|inner| inner.kind == NodeKind::Text)
            .for_each(|inner| inner.text = HIDDEN.into());
    }
    showing
}

fn mask_attributes(tree: &mut Tree, masker: &Masker) -> Vec<NodeId> {
    const DRAWN: &[&str] = &["placeholder", "alt", "value", "label"];
    let mut showing = Vec::new();
    for (id, node) in tree.nodes.iter_mut().enumerate() {
        for (name, value) in &mut node.attributes {
            let masked = match &**name {
                // These decide what an element is, and a short secret must not change that.
                "type" | "role" | "contenteditable" => masker.mask_distinctive(value).into_owned(),
                "href" | "src" | "action" => masker.mask_url(value),
                _ => masker.mask(value).into_owned(),
            };
            if masked != **value {
                *value = masked.into();
                showing.extend(DRAWN.contains(&&**name).then_some(id));
            }
        }
        let names = node.attributes.iter_mut().map(|(name, _)| name).chain([&mut node.tag]);
        for name in names {
            if let Cow::Owned(masked) = masker.mask_distinctive(name) {
                *name = masked.into();
            }
        }
    }
    showing
}

/// Searches the text of all nodes joined, since markup can split a secret.
fn mask_text(tree: &mut Tree, masker: &Masker) -> Vec<NodeId> {
    let mut showing = Vec::new();
    // First what is drawn, as a reader joins it; then everything.
    for only_drawn in [true, false] {
        let has_text = |node: &NodeId| !tree[*node].text.is_empty() && (tree[*node].is_drawn || !only_drawn);
        let pieces: Vec<_> = (0..tree.len()).filter(has_text).collect();
        let joined: String = pieces.iter().map(|node| &*tree[*node].text).collect();
        let found = masker.find(&joined);
        let mut next = 0;
        let mut start = 0;
        for node in pieces {
            let end = start + tree[node].text.len();
            let mut masked = String::new();
            let mut copied = start;
            while let Some(secret) = found.get(next).filter(|secret| secret.start < end) {
                // Two cells can spell a PIN by chance, and the second must not pass for a shorter number.
                if secret.start >= start || may_be_chance(&joined[secret.clone()]) {
                    masked.extend([&joined[copied..secret.start.max(copied)], HIDDEN]);
                }
                copied = secret.end.min(end);
                if secret.end > end {
                    break;
                }
                next += 1;
            }
            if copied > start {
                tree.nodes[node].text = Arc::from(masked + &joined[copied..end]);
                showing.push(node);
            }
            start = end;
        }
    }
    showing
}
