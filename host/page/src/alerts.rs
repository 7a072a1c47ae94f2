//! What a page shows by way of warning: alerts, error messages, and fields that it has found fault with.

use super::View;
use super::tree::{Node, NodeId, NodeKind};
use bucle_core::text::{clip, squeeze, without_invisible_letters};

const MAX_ALERTS: usize = 20;
const MAX_LENGTH: usize = 300;
/// Parts of class names. Most pages mark their messages in no other way.
const FAULT_WORDS: &[&str] = &["error", "invalid"];
/// This one only makes a text red.
const COLOUR_WORDS: &[&str] = &["danger"];
/// How many nodes of a message or a record are looked at.
const REACH: usize = 300;
/// How far out from a text its record is looked for, in elements.
const RECORD_DEPTH: usize = 5;

/// An amount or a date with its unit, such as "-12.50 EUR".
fn is_figure(text: &str) -> bool {
    let words = text
        .split_whitespace()
        .filter(|word| word.chars().filter(|letter| letter.is_alphabetic()).count() > 1);
    text.contains(char::is_numeric) && words.count() < 2 && text.chars().filter(|it| it.is_alphabetic()).count() < 5
}

fn has_class_with(node: &Node, words: &[&str]) -> bool {
    // A class such as `peer-invalid:visible` applies only under a condition.
    let mut classes = node
        .attribute("class")
        .unwrap_or_default()
        .split_whitespace()
        .filter(|class| !class.contains(':'));
    classes.any(|class| words.iter().any(|word| class.contains(word)))
}

impl View {
    pub fn alerts(&self) -> Vec<String> {
        let mut alerts = Vec::new();
        let mut id = 0;
        while id < self.tree.len() && alerts.len() < MAX_ALERTS {
            let Some(alert) = self.alert_at(id) else {
                // What a control says is no message, whatever its colour. Nor is highlighted code.
                let is_skipped = self.semantics[id].is_control && !self.semantics[id].is_plain
                    || self.tree[id].is_any(&["pre", "code"]);
                id = if is_skipped { self.tree[id].end } else { id + 1 };
                continue;
            };
            let alert = clip(&without_invisible_letters(&alert), MAX_LENGTH);
            if !alerts.contains(&alert) {
                alerts.push(alert);
            }
            id = self.tree[id].end;
        }
        alerts
    }

    fn alert_at(&self, id: NodeId) -> Option<String> {
        let node = &self.tree[id];
        if !node.is_drawn || node.looks.is_unseen {
            return None;
        }
        if node.attribute_is("aria-invalid", "true") {
            return Some(format!("the field \"{}\" is marked as invalid", self.name(id)));
        }
        let is_prose = || {
            !self.semantics[id].is_control
                && self.text.span(id).len() <= MAX_LENGTH
                && self.listed_within(id).next().is_none()
        };
        let is_tabular = matches!(self.semantics[id].role, "row" | "cell" | "gridcell");
        let warns = match node.kind {
            NodeKind::Text => node.text.trim().contains(' ') && self.is_red(id) && !self.is_data(id),
            _ => {
                node.has_role(&["alert"])
                    || node.attribute_is("aria-live", "assertive")
                    || has_class_with(node, FAULT_WORDS) && is_prose() && !(is_tabular && self.is_data(id))
                    || has_class_with(node, COLOUR_WORDS) && is_prose() && !self.is_data(id)
            }
        };
        let text = warns.then(|| self.legible_text(id))?;
        text.contains(char::is_alphabetic).then_some(text)
    }

    /// Whether a coloured text is a figure, or a part of a record that has no field for it to be about.
    fn is_data(&self, id: NodeId) -> bool {
        let says_more = |record: NodeId| {
            let is_other_text = |inner: NodeId| {
                let has_words = self.tree[inner].kind == NodeKind::Text && !self.text.of_node(inner).is_empty();
                has_words && !self.tree.contains(id, inner) && !self.is_red(inner)
            };
            let has_cells = self
                .tree
                .children(record)
                .filter(|it| !self.text.of_node(*it).is_empty())
                .nth(1)
                .is_some();
            self.semantics[record].role == "row" && has_cells
                || self.tree.descendants(record).take(REACH).any(is_other_text)
        };
        let has_field = |record: NodeId| {
            let mut inside = self.controls_within(record).iter().take(REACH);
            inside.any(|control| self.is_editable(*control) || self.semantics[*control].role == "combobox")
        };
        let mut around = self.tree.self_and_ancestors(id).take(RECORD_DEPTH).take_while(|outer| !has_field(*outer));
        is_figure(self.text.of_node(id)) || around.any(|outer| self.is_record(outer) && says_more(outer))
    }

    /// A row, an item, or an element that is built like the one next to it.
    fn is_record(&self, id: NodeId) -> bool {
        let node = &self.tree[id];
        let parts = |whole: NodeId| {
            let elements = self.tree.children(whole).take(REACH).filter(|child| self.is_element(*child));
            elements.map(|child| &self.tree[child].tag)
        };
        let is_alike = |other: NodeId| {
            let twin = &self.tree[other];
            twin.tag == node.tag && twin.attribute("class") == node.attribute("class") && parts(other).eq(parts(id))
        };
        let next = (node.end..self.tree.len())
            .take(3)
            .find(|next| self.tree[*next].previous_element == Some(id));
        matches!(self.semantics[id].role, "row" | "listitem")
            || node.is("dl")
            || parts(id).next().is_some() && node.previous_element.into_iter().chain(next).any(is_alike)
    }

    pub(super) fn has_illegible_text(&self, id: NodeId) -> bool {
        let has_words =
            |inner: &NodeId| self.tree[*inner].kind == NodeKind::Text && !self.text.of_node(*inner).is_empty();
        self.tree.descendants(id).take(REACH).filter(has_words).any(|text| !self.is_legible(text))
    }

    pub(super) fn legible_text(&self, id: NodeId) -> String {
        let texts = (id..self.tree[id].end)
            .take(REACH)
            .filter(|inner| self.tree[*inner].kind == NodeKind::Text);
        let legible: Vec<_> = texts.filter(|text| self.is_legible(*text)).map(|text| self.text.of_node(text)).collect();
        squeeze(&legible.join(" "))
    }
}
