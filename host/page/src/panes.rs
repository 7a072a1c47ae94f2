//! Parts of a page that scroll on their own.

use super::View;
use super::tree::{Flow, NodeId};
use bucle_core::Rect;

/// Content that overflows by less than this is no reason to scroll.
const SLACK: f64 = 30.0;

impl View {
    /// The largest pane or frame on screen, which is what a person scrolls when the page itself does not.
    pub fn main_panes(&self, viewport: Rect) -> Vec<NodeId> {
        let shown = |node: NodeId| self.tree[node].on_screen()?.intersection(&viewport).map(|part| part.area());
        let panes =
            (0..self.tree.len()).filter(|node| self.tree[*node].scrolls || self.content_of_frame(*node).is_some());
        let mut panes: Vec<_> = panes.filter_map(|node| Some((shown(node)?, node))).collect();
        panes.sort_by(|a, b| b.0.total_cmp(&a.0));
        panes
            .into_iter()
            .take(5)
            .map(|(_, node)| self.content_of_frame(node).unwrap_or(node))
            .collect()
    }

    fn content_of_frame(&self, node: NodeId) -> Option<NodeId> {
        self.is_frame(node).then(|| self.content_of(node))?
    }

    /// How much of its content a pane shows, if that is not all.
    pub(super) fn scrolling_of(&self, pane: NodeId) -> Option<String> {
        let node = &self.tree[pane];
        let window = node.bounds;
        let content = match self.content_of_frame(pane).map(|document| self.document_of(document)) {
            Some(inner) => Rect {
                x: window.x - inner.scroll.0,
                y: window.y - inner.scroll.1,
                width: inner.size.0,
                height: inner.size.1,
            },
            None if node.scrolls && !node.is_field() => self.content_area(pane),
            None => return None,
        };
        let part =
            |start: f64, length: f64, whole: f64| format!("{start:.0} to {:.0} of {whole:.0} px", start + length);
        let down =
            (content.height > window.height + SLACK).then(|| part(window.y - content.y, window.height, content.height));
        let across = (content.width > window.width + SLACK)
            .then(|| part(window.x - content.x, window.width, content.width) + " across");
        let parts: Vec<_> = down.into_iter().chain(across).collect();
        (!parts.is_empty()).then(|| format!("(a pane that scrolls, at {})", parts.join(" and ")))
    }

    /// The box around a pane and its content, without the content of panes inside it.
    fn content_area(&self, pane: NodeId) -> Rect {
        let mut area = self.bounds(pane);
        let mut id = pane + 1;
        while id < self.tree[pane].end {
            let node = &self.tree[id];
            // An inline element is where its content is, which may be unseen.
            let is_span = node.flow == Flow::Inline && node.end > id + 1;
            if node.is_visible() && !node.is_fixed && !node.looks.is_unseen && !is_span {
                area = area.around(&node.bounds);
            }
            let clips = node.end > id + 1 && self.tree[id + 1].window != node.window;
            id = if node.scrolls || node.is_fixed || clips { node.end } else { id + 1 };
        }
        area
    }
}
