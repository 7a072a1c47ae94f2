//! Finds elements by what a person would call them. Equal candidates are all returned, never picked from.

use super::View;
use super::tree::{Node, NodeId, NodeKind};
use bucle_core::text::{squeeze, without_invisible_letters};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

const MAX_QUERY: usize = 500;
/// Prose longer than this is found only through a text node of its own.
const MAX_PHRASE: usize = 300;
const MAX_TIES: usize = 100;
/// Words that people add to a name to say what kind of thing it is.
const KIND_WORDS: &[&str] =
    &["button", "link", "field", "input", "box", "checkbox", "tab", "icon", "dropdown", "list", "menu"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// Among other words.
    Contained,
    /// But for spacing, punctuation, symbols and accents.
    Letters,
    Caseless,
    Same,
}

struct Wanted {
    text: String,
    lower: String,
    words: String,
}

/// Lower-case words without accents, with a space before and after each.
fn words(text: &str) -> String {
    let plain = text.nfkd().filter(|letter| !is_combining_mark(*letter)).flat_map(char::to_lowercase);
    format!(
        " {} ",
        squeeze(
            &plain
                .map(|letter| if letter.is_alphanumeric() { letter } else { ' ' })
                .collect::<String>()
        )
    )
}

impl Wanted {
    fn new(name: &str) -> Self {
        let text = squeeze(&without_invisible_letters(name));
        Self { lower: text.to_lowercase(), words: words(&text), text }
    }

    fn likeness(&self, name: &str) -> Option<Likeness> {
        let has_letters = !self.words.trim().is_empty();
        let name_words = words(name);
        // Without the spaces, "1.5" would be "15".
        let digits =
            |words: &str| words.split(|letter: char| !letter.is_numeric()).filter(|run| !run.is_empty()).count();
        let unspaced = |words: &'_ str| words.replace(' ', "");
        // Chinese, Japanese and Thai put no spaces between words.
        let is_unspaced_script = self
            .words
            .chars()
            .any(|letter| matches!(letter, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}'));
        match () {
            () if name == self.text => Some(Likeness::Same),
            () if name.to_lowercase() == self.lower => Some(Likeness::Caseless),
            () if !has_letters => name.contains(&self.text).then_some(Likeness::Contained),
            () if name_words.len().abs_diff(self.words.len()) < 4
                && unspaced(&name_words) == unspaced(&self.words)
                && digits(&name_words) == digits(&self.words) =>
            {
                Some(Likeness::Letters)
            }
            () if is_unspaced_script => name_words.contains(self.words.trim()).then_some(Likeness::Contained),
            () => name_words.contains(&self.words).then_some(Likeness::Contained),
        }
    }
}

/// Compared field by field, from the top.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_visible: bool,
    /// A field for typing, a list for selecting, a box for checking.
    takes_action: bool,
    tier: u8,
    is_plain_to_see: bool,
    is_in_modal: bool,
    /// For clicking, a button before a text field of the same name.
    suits_action: bool,
    is_enabled: bool,
    likeness: Likeness,
    is_by_name: bool,
}

impl View {
    pub fn find(&self, name: &str, kind: &str) -> Vec<NodeId> {
        if name.trim().is_empty() || name.len() > MAX_QUERY {
            return Vec::new();
        }
        let found = self.best(&Wanted::new(name), kind);
        let bare = name
            .trim()
            .rsplit_once(' ')
            .filter(|(_, last)| KIND_WORDS.contains(&last.to_lowercase().as_str()));
        match bare {
            Some((bare, _)) if !found.iter().any(|node| self.semantics[*node].is_control) => {
                let bare = self.best(&Wanted::new(bare.trim_start_matches("the ")), kind);
                if found.is_empty() || bare.iter().any(|node| self.semantics[*node].is_control) { bare } else { found }
            }
            _ => found,
        }
    }

    fn best(&self, wanted: &Wanted, kind: &str) -> Vec<NodeId> {
        // Only a modal <dialog> is fixed by default.
        let is_modal = |node: &Node| node.attribute_is("aria-modal", "true") || node.is("dialog") && node.is_fixed;
        let modal = self.tree.nodes.iter().rposition(|node| node.is_visible() && is_modal(node));
        let elements = (0..self.tree.len()).filter(|node| self.tree[*node].kind == NodeKind::Element);
        let ranked: Vec<_> = elements.filter_map(|node| Some((self.rank(node, wanted, kind, modal)?, node))).collect();
        let top = ranked.iter().map(|(rank, _)| *rank).max();
        self.without_duplicates(
            ranked.into_iter().filter(|(rank, _)| Some(*rank) == top).map(|(_, node)| node).collect(),
        )
    }

    fn rank(&self, id: NodeId, wanted: &Wanted, kind: &str, modal: Option<NodeId>) -> Option<Rank> {
        let node = &self.tree[id];
        let semantics = self.semantics[id];
        let best_of = |names: Vec<String>| names.iter().filter_map(|name| wanted.likeness(name)).max();
        let (likeness, is_by_name) = if semantics.is_control {
            let mut names = self.aliases(id);
            names.push(self.name(id));
            let hinted = best_of(self.hints(id)).map(|likeness| (likeness.min(Likeness::Letters), false));
            best_of(names).map(|likeness| (likeness, true)).max(hinted)?
        } else {
            (best_of(self.phrases(id))?, true)
        };
        let is_file_field = node.input_type() == Some("file");
        let takes_action = match kind {
            "type" => self.is_editable(id),
            "select" => {
                node.is("select") || semantics.role == "combobox" || node.attribute_is("aria-haspopup", "listbox")
            }
            "check" => self.is_checkable(id),
            "upload" => is_file_field,
            "scroll" => node.scrolls,
            _ => false,
        };
        let is_caption =
            node.is_any(&["label", "legend", "caption"]) || matches!(semantics.role, "heading" | "columnheader");
        let could_be_meant = !matches!(kind, "click" | "check" | "press" | "type" | "select" | "upload")
            || semantics.may_react && !is_caption;
        let tier = match (semantics.is_control, likeness > Likeness::Contained) {
            (true, true) => 4,
            // Prose can be a control in disguise, if something around it listens.
            (false, true) if could_be_meant => 3,
            (true, false) => 2,
            (false, true) => 1,
            (false, false) => 0,
        };
        let seen = &self.tree[self.stand_in(id)];
        // A styled list or file field is hidden behind its replacement, and still takes the action.
        let is_native_choice = kind == "select" && node.is("select");
        let works_hidden = kind == "upload" && is_file_field;
        Some(Rank {
            is_visible: seen.is_visible() || works_hidden,
            takes_action,
            tier,
            is_plain_to_see: seen.is_plain_to_see() && !seen.is_stowed || is_native_choice,
            is_in_modal: modal.is_some_and(|modal| self.tree.contains(modal, id)),
            suits_action: is_native_choice
                || kind != "select" && (kind == "press") == (self.is_editable(id) || node.is("select")),
            is_enabled: !semantics.is_disabled,
            likeness,
            is_by_name,
        })
    }

    /// What prose could be called by.
    fn phrases(&self, id: NodeId) -> Vec<String> {
        let node = &self.tree[id];
        if !node.is_visible() || node.is_frame() {
            return Vec::new();
        }
        let whole = Some(self.text.of_node(id)).filter(|text| text.len() <= MAX_PHRASE);
        let own = self
            .tree
            .children(id)
            .map(|child| &self.tree[child])
            .filter(|child| child.kind == NodeKind::Text && child.is_drawn);
        let own = own
            .map(|child| &*child.text)
            .filter(|text| whole.is_none() && text.len() < 20 * MAX_PHRASE);
        let stated = ["aria-label", "alt", "title"].into_iter().filter_map(|name| node.attribute(name));
        own.chain(whole)
            .chain(stated.filter(|text| text.len() <= MAX_PHRASE))
            .filter(|text| !text.is_empty())
            .map(squeeze)
            .collect()
    }

    /// Drops candidates that a person would not count as a second one. `ties` is in reading order.
    fn without_duplicates(&self, mut ties: Vec<NodeId>) -> Vec<NodeId> {
        ties.dedup_by(|later, earlier| {
            let is_nested = self.tree.contains(*earlier, *later);
            // Of nested candidates the innermost stands, unless it is mere decoration of a real control.
            if is_nested && (self.semantics[*earlier].is_plain || !self.semantics[*later].is_plain) {
                *earlier = *later;
            }
            is_nested
        });
        ties.truncate(MAX_TIES);
        // "Login" in the header only leads to the form that the button "Login" sends.
        let is_link = |node: &NodeId| self.semantics[*node].role == "link";
        if ties.iter().any(|node| self.submits(*node)) {
            ties.retain(|node| self.destination(*node).is_none());
        }
        let mut destinations = Vec::new();
        ties.retain(|node| match self.destination(*node).filter(|_| is_link(node)) {
            Some(url) if destinations.contains(&url) => false,
            url => {
                destinations.extend(url);
                true
            }
        });
        ties
    }

    /// Where a link leads. None for one whose script decides what it does.
    pub(super) fn destination(&self, id: NodeId) -> Option<String> {
        let node = &self.tree[id];
        let href = node.attribute("href")?.trim();
        let is_scripted = matches!(href, "" | "#" | "#!" | "#0") || node.has("onclick") && href.starts_with('#');
        self.link(id).filter(|url| !is_scripted && !url.starts_with("javascript:"))
    }
}
