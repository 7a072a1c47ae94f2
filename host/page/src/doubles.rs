//! One thing that a person can use is often several controls in the markup. The outline lists one of them.

use super::View;
use super::tree::NodeId;
use std::collections::HashSet;

/// A control with more than this many inside it is no mere wrapper.
const MAX_WRAPPED: usize = 4;
/// How many nodes may lie between a native list and the drawn one that replaces it.
const NEARBY: usize = 12;

impl View {
    /// Whether the outline and the screenshot show this node as a control.
    pub(super) fn is_listed(&self, node: NodeId) -> bool {
        self.semantics[node].is_control
            && self.mark(node).is_some()
            && !self.doubles.get_or_init(|| self.find_doubles()).contains(&node)
    }

    /// The listed controls inside a node.
    pub(super) fn listed_within(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.controls_within(node).iter().copied().filter(|inner| self.is_listed(*inner))
    }

    pub(super) fn controls_within(&self, node: NodeId) -> &[NodeId] {
        let place = |bound: NodeId| self.controls.partition_point(|control| *control < bound);
        &self.controls[place(node + 1)..place(self.tree[node].end)]
    }

    fn find_doubles(&self) -> HashSet<NodeId> {
        let mut doubles = HashSet::new();
        for &outer in self.controls.iter().rev() {
            doubles.extend(self.replaced_list(outer));
            let inside = self.controls_within(outer);
            if inside.len() > MAX_WRAPPED {
                continue;
            }
            let remaining: Vec<_> = inside.iter().filter(|inner| !doubles.contains(*inner)).collect();
            if let [inner] = remaining[..] {
                doubles.extend(self.spare_one(outer, *inner));
            }
        }
        doubles
    }

    /// Which of two nested controls can go, if they are one to a person.
    fn spare_one(&self, outer: NodeId, inner: NodeId) -> Option<NodeId> {
        let text = self.text.of_node(inner);
        if text != self.text.of_node(outer) || self.tree[inner].document != self.tree[outer].document {
            return None;
        }
        if self.receiver(inner) == outer {
            return Some(inner);
        }
        let is_handle_on_surface = text.is_empty() && self.bounds(outer).area() > 16.0 * self.bounds(inner).area();
        let outer_says_more = match self.semantics[outer].is_plain {
            true => {
                self.semantics[inner].is_plain && is_handle_on_surface
                    || self.name(inner).is_empty() && !self.name(outer).is_empty()
            }
            false => !self.states(outer).is_empty() || self.link(outer).is_some() || self.tree[inner].is_field(),
        };
        (!outer_says_more).then_some(outer)
    }

    /// Whether this is a list that the page draws itself.
    pub(super) fn is_drawn_list(&self, node: NodeId) -> bool {
        self.semantics[node].role == "combobox" && !self.tree[node].is_field() && !self.tree[node].is_editor()
    }

    /// The hidden native list that this drawn one stands for. It comes just before, or just inside.
    pub(super) fn replaced_list(&self, drawn: NodeId) -> Option<NodeId> {
        if !self.is_drawn_list(drawn) {
            return None;
        }
        let before = (drawn.saturating_sub(NEARBY)..drawn)
            .rev()
            .find_map(|node| self.tree.closest(node, "select"));
        let inside = || self.tree.children(drawn).find(|child| self.tree[*child].is("select"));
        let is_adjacent = |list: &NodeId| {
            self.text
                .between(self.text.span(*list).end, self.text.span(drawn).start)
                .trim()
                .is_empty()
        };
        before
            .filter(is_adjacent)
            .or_else(inside)
            .filter(|list| !self.tree[*list].is_plain_to_see())
    }
}
