//! Which `<label>` belongs to which field.

use super::tree::{NodeId, Tree};
use std::{collections::HashMap, sync::Arc};

/// How far from a label its field is looked for, in nodes.
const REACH: usize = 200;

#[derive(Default)]
pub struct Labels {
    /// By document. An id can repeat, between shadow roots or by mistake.
    ids: HashMap<(usize, Arc<str>), Vec<NodeId>>,
    /// The field that a click on a label reaches.
    activates: HashMap<NodeId, NodeId>,
    /// The labels that a person would read as a field's.
    names: HashMap<NodeId, Vec<NodeId>>,
}

impl Labels {
    pub fn of(tree: &Tree) -> Self {
        let mut labels = Self::default();
        for (node, held) in tree.nodes.iter().enumerate() {
            if let Some((_, id)) = held.attributes.iter().find(|(name, _)| &**name == "id") {
                labels.ids.entry((held.document, id.clone())).or_default().push(node);
            }
        }
        let is_labelable =
            |node: &NodeId| tree[*node].is_field() || tree[*node].is("button") || tree[*node].is_editor();
        let all: Vec<_> = (0..tree.len()).filter(|node| tree[*node].is("label")).collect();
        for &label in &all {
            let field = match tree[label].attribute("for") {
                Some(id) => labels.by_html_id(tree, label, id),
                None => tree.descendants(label).take(REACH).find(is_labelable),
            };
            if let Some(field) = field.filter(|field| *field != label) {
                labels.activates.insert(label, field);
                labels.names.entry(field).or_default().push(label);
            }
        }
        // A copied label often still points at the field before. It goes to the unlabelled field that follows it.
        for label in all {
            let Some(&claimed) = labels.activates.get(&label) else { continue };
            let next = (label..tree.len())
                .take(REACH)
                .find(|node| tree[*node].is_field() && tree[*node].is_visible());
            let is_orphan = |next: &NodeId| {
                let is_button = matches!(tree[*next].input_type(), Some("submit" | "reset" | "button" | "image"));
                !labels.names.contains_key(next) && !is_button && tree[*next].document == tree[label].document
            };
            let orphan = next.filter(is_orphan);
            let is_toggle = matches!(tree[claimed].input_type(), Some("checkbox" | "radio"));
            let shared = labels
                .names
                .get_mut(&claimed)
                .filter(|shared| (2..10).contains(&shared.len()) && !is_toggle);
            if let Some((orphan, shared)) = orphan.zip(shared) {
                shared.retain(|other| *other != label);
                labels.names.insert(orphan, vec![label]);
            }
        }
        labels
    }

    /// Of several elements with this id, the one nearest to `near`.
    pub fn by_html_id(&self, tree: &Tree, near: NodeId, id: &str) -> Option<NodeId> {
        let holders = self.ids.get(&(tree[near].document, id.into()))?;
        let after = holders.partition_point(|holder| *holder < near);
        holders[after.saturating_sub(1)..]
            .iter()
            .take(2)
            .copied()
            .min_by_key(|holder| holder.abs_diff(near))
    }

    pub fn field_of(&self, label: NodeId) -> Option<NodeId> {
        self.activates.get(&label).copied()
    }

    pub fn of_field(&self, field: NodeId) -> &[NodeId] {
        self.names.get(&field).map_or(&[], Vec::as_slice)
    }
}
