//! What floats above the page. A snapshot does not say what is on top, so these only tell when to ask the browser.

use super::View;
use super::tree::{Node, NodeId, NodeKind};
use bucle_core::Rect;

/// An open modal, or the backdrop behind one.
#[derive(Clone, Copy)]
pub struct Cover {
    paint_order: u32,
    area: Rect,
    viewport: Rect,
}

fn is_open_modal(node: &Node) -> bool {
    let says_so =
        node.attribute_is("aria-modal", "true") || node.has_role(&["dialog", "alertdialog"]) || node.is("dialog");
    says_so && node.is_visible() && !node.looks.is_unseen
}

impl View {
    /// What would cover the page if it lies on top and takes the pointer, which only the browser can tell.
    pub fn possible_covers(&self, viewport: Rect) -> Vec<NodeId> {
        let has_modal = self.tree.nodes.iter().any(is_open_modal);
        let could_cover = |node: &Node| {
            let fills = || {
                node.bounds
                    .intersection(&viewport)
                    .is_some_and(|part| part.area() >= 0.9 * viewport.area())
            };
            let is_backdrop = node.is_fixed && node.looks.background.is_some()
                || has_modal && (node.is_fixed || node.looks.is_absolute);
            // The browser draws the backdrop of a <dialog> itself.
            node.document == 0 && node.is_drawn && (is_backdrop && fills() || node.is("dialog") && node.is_fixed)
        };
        (0..self.tree.len()).filter(|node| could_cover(&self.tree[*node])).take(20).collect()
    }

    /// The topmost candidate that takes the pointer. `hits` is what the browser found at the edges of the screen.
    pub fn likely_cover(&self, candidates: &[NodeId], hits: &[Option<NodeId>], viewport: Rect) -> Option<Cover> {
        let is_hit = |node: &&NodeId| {
            let is_inside = |hit: &NodeId| self.encloses(**node, *hit);
            match self.tree[**node].is("dialog") {
                // Its backdrop is no node of the snapshot. Beside a dialog that is not modal, the page itself is hit.
                true => !hits.is_empty() && hits.iter().flatten().all(is_inside),
                false => hits.iter().flatten().any(is_inside),
            }
        };
        let top = candidates
            .iter()
            .filter(is_hit)
            .map(|node| &self.tree[*node])
            .max_by_key(|node| node.looks.paint_order);
        top.map(|node| Cover {
            paint_order: node.looks.paint_order,
            area: if node.is("dialog") { viewport } else { node.bounds },
            viewport,
        })
    }

    /// Points of a few texts on screen that would be under this cover.
    pub fn points_under(&self, cover: &Cover) -> Vec<(f64, f64)> {
        const SAMPLES: usize = 3;
        let texts = (0..self.tree.len())
            .filter(|node| self.tree[*node].kind == NodeKind::Text && self.lies_under(*node, cover));
        let shown = texts.filter_map(|text| self.tree[text].on_screen()?.intersection(&cover.viewport));
        shown.take(SAMPLES).map(|area| area.centre()).collect()
    }

    pub fn set_cover(&self, cover: Option<Cover>) {
        self.cover.get_or_init(|| cover);
    }

    pub fn knows_cover(&self) -> bool {
        self.cover.get().is_some()
    }

    pub(super) fn is_covered(&self, node: NodeId) -> bool {
        self.cover
            .get()
            .and_then(Option::as_ref)
            .is_some_and(|cover| self.lies_under(node, cover))
    }

    pub fn lies_under(&self, mut node: NodeId, cover: &Cover) -> bool {
        while let Some(frame) = self.document_of(node).owner {
            node = frame;
        }
        let on_screen = self.bounds(node).intersection(&cover.viewport);
        let lies_under = on_screen.is_none_or(|part| part.intersection(&cover.area).is_some());
        self.tree[node].looks.paint_order < cover.paint_order && lies_under
    }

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
