//! What floats above the page. A snapshot does not say what is on top, so these only tell when to ask the browser.

use super::View;
use super::tree::NodeId;
use crate::domain::Rect;

impl View {
    /// Fixed elements that fill the screen, such as a dialog's backdrop.
    pub fn backdrops(&self, viewport: Rect) -> Vec<NodeId> {
        let fills = |part: Rect| part.area() >= 0.9 * viewport.area();
        let fixed = (0..self.tree.len()).filter(|node| self.tree[*node].is_fixed && self.tree[*node].is_drawn);
        fixed
            .filter(|node| self.bounds(*node).intersection(&viewport).is_some_and(fills))
            .take(10)
            .collect()
    }

    /// The outermost fixed element around a node, through frames too.
    pub fn layer_of(&self, node: NodeId) -> Option<NodeId> {
        let around = std::iter::successors(Some(node), |inner| self.tree[*inner].parent).take(1000);
        around.filter(|outer| self.tree[*outer].is_fixed).last()
    }

    pub fn encloses(&self, outer: NodeId, inner: NodeId) -> bool {
        self.tree.contains(outer, inner)
    }
}
