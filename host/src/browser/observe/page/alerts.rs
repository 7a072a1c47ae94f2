//! What a page shows by way of warning: alerts, error messages, and fields that it has found fault with.

use super::View;
use super::tree::{Node, NodeId, NodeKind};
use crate::text::{clip, squeeze, without_invisible_letters};

const MAX_ALERTS: usize = 20;
const MAX_LENGTH: usize = 300;
/// Parts of class names. Most pages mark their messages in no other way.
const WARNING_WORDS: &[&str] = &["error", "invalid", "danger"];

fn is_styled_as_warning(node: &Node) -> bool {
    // A class such as `peer-invalid:visible` applies only under a condition.
    let mut classes = node
        .attribute("class")
        .unwrap_or_default()
        .split_whitespace()
        .filter(|class| !class.contains(':'));
    classes.any(|class| WARNING_WORDS.iter().any(|word| class.contains(word)))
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
        let warns = match node.kind {
            NodeKind::Text => node.text.trim().contains(' ') && self.is_red(id),
            _ => {
                node.has_role(&["alert"])
                    || node.attribute_is("aria-live", "assertive")
                    || is_styled_as_warning(node) && is_prose()
            }
        };
        let text = warns.then(|| self.legible_text(id))?;
        text.contains(char::is_alphabetic).then_some(text)
    }

    fn legible_text(&self, id: NodeId) -> String {
        const REACH: usize = 300;
        let texts = (id..self.tree[id].end)
            .take(REACH)
            .filter(|inner| self.tree[*inner].kind == NodeKind::Text);
        let legible: Vec<_> = texts.filter(|text| self.is_legible(*text)).map(|text| self.text.of_node(text)).collect();
        squeeze(&legible.join(" "))
    }
}
