//! Tells what a pointer does to an element, by resting on it, from a change to what that element is.

use super::View;
use super::tree::{NodeId, NodeKind};

/// An element with more nodes than this is compared by its first ones, as it is named by them.
const REACH: usize = 300;

impl View {
    /// Whether an element is named otherwise than it was only because parts of it have been shown or hidden: a row's
    /// buttons, or a tooltip. One whose words were rewritten, or all exchanged, is something else now.
    pub fn differs_only_by_hover(&self, node: NodeId, earlier: &Self, id: u64) -> bool {
        let Some(old) = earlier.by_id(id) else { return false };
        let keeps = |name: &&str| self.tree[node].attribute(name) == earlier.tree[old].attribute(name);
        // Scripts that draw a tooltip take the title away meanwhile.
        let keeps_title = keeps(&"title") || self.tree[node].attribute("title").is_none_or(str::is_empty);
        let is_named_by_content = self.stated_name(node).is_none()
            && earlier.stated_name(old).is_none()
            && !self.tree[node].is_field()
            && !self.is_box(node);
        if !is_named_by_content || !keeps_title || !keeps(&"alt") {
            return false;
        }
        let (now, now_aside) = self.shown_parts(node);
        let (before, before_aside) = earlier.shown_parts(old);
        let anchors = if before.is_empty() { &before_aside } else { &before };
        if !anchors.is_empty() && !anchors.iter().any(|part| now.contains(part) || now_aside.contains(part)) {
            return false;
        }
        let is_row = !matches!(self.semantics[node].role, "button") && before.len() > 1;
        now == before
            || self.markup_within(node).eq(earlier.markup_within(old))
            || is_row && (is_among(&before, &now) || is_among(&now, &before))
    }

    /// An element's own texts, and those of the controls in it and of what floats over it.
    fn shown_parts(&self, node: NodeId) -> (Vec<&str>, Vec<&str>) {
        let mut own = Vec::new();
        let mut aside = Vec::new();
        let mut aside_until = 0;
        for id in self.tree.descendants(node).take(REACH) {
            let inner = &self.tree[id];
            let floats = inner.looks.is_absolute || inner.is_fixed || inner.has_role(&["tooltip"]);
            if floats || self.semantics[id].is_control {
                aside_until = aside_until.max(inner.end);
            }
            let text = match inner.kind {
                NodeKind::Text => inner.text.trim(),
                _ => inner.attribute("aria-label").or(inner.attribute("alt")).unwrap_or_default(),
            };
            let parts = if id < aside_until { &mut aside } else { &mut own };
            parts.extend(Some(text).filter(|text| inner.is_drawn && !text.is_empty()));
        }
        (own, aside)
    }

    /// What stays the same when only a style sheet's `:hover` is at work.
    fn markup_within(&self, node: NodeId) -> impl Iterator<Item = impl PartialEq> {
        let inside = self.tree.descendants(node).map(|id| &self.tree[id]);
        // A text is given as it is drawn, and so in other capitals and spacing while it is hidden.
        let letters = |text: &str| text.to_lowercase().split_whitespace().collect::<String>();
        let written = inside.filter(|inner| inner.kind != NodeKind::Pseudo).take(REACH);
        written.map(move |inner| (inner.backend_id, inner.attributes.clone(), letters(&inner.text)))
    }
}

fn is_among(some: &[&str], all: &[&str]) -> bool {
    let mut rest = all.iter();
    some.iter().all(|part| rest.any(|other| other == part))
}
