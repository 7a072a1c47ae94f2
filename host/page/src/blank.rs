//! Pages that show nothing, and whether they may yet.

use super::View;
use super::tree::{Node, NodeId, NodeKind};

/// A picture no larger than this may be a spinner or a logo.
const SMALL_PICTURE: f64 = 200.0 * 200.0;
/// What an inline script needs in order to draw later.
const DEFERRING: &[&str] =
    &["setTimeout", "setInterval", "requestAnimationFrame", "fetch", "import", "WebSocket", "EventSource"];

impl View {
    pub fn is_blank(&self) -> bool {
        self.text().is_empty() && self.controls.is_empty()
    }

    /// Whether parsing ended before the body began, as when a script in the head goes on to a file.
    pub fn has_no_body(&self) -> bool {
        let has = |tags: &[&str]| self.tree.nodes.iter().any(|node| node.is_any(tags));
        has(&["html"]) && !has(&["body", "frameset"])
    }

    /// Whether this is an application that has drawn nothing so far.
    pub fn is_yet_to_draw(&self) -> bool {
        let shows = |id: NodeId| {
            let node = &self.tree[id];
            let is_picture = node.is_any(&["img", "svg"]) && node.bounds.area() > SMALL_PICTURE;
            let has_content = node.kind == NodeKind::Text && !node.text.trim().is_empty()
                || self.semantics[id].is_control && !(self.semantics[id].is_plain && node.looks.background.is_none())
                || node.is_any(&["canvas", "video", "embed", "object"])
                || is_picture;
            has_content && node.is_visible() && !node.looks.is_unseen
        };
        !(0..self.tree.len()).any(shows) && self.may_draw_later()
    }

    fn may_draw_later(&self) -> bool {
        let is_in = |node: &Node, tag: &str| node.parent.is_some_and(|parent| self.tree[parent].is(tag));
        let is_sign = |node: &Node| {
            let is_mount_point = node.kind == NodeKind::Element && is_in(node, "body");
            let defers = is_in(node, "script") && DEFERRING.iter().any(|word| node.text.contains(word));
            is_mount_point || node.is("script") && node.has("src") || defers
        };
        !self.has_no_body()
            && self.tree.nodes.iter().any(|node| node.is("script"))
            && self.tree.nodes.iter().any(is_sign)
    }
}
