//! What stands for a picture, an icon or a gauge.

use super::super::View;
use super::super::names::tidy;
use super::super::tree::{NodeId, NodeKind};
use super::twins::markup_words;

/// The alternative text of something that has no text of its own.
pub fn alternative(view: &View, id: NodeId) -> Option<String> {
    let node = &view.tree[id];
    if node.attributes.is_empty() && !node.is("svg") || !node.is_visible() || node.looks.is_unseen {
        return None;
    }
    if node.is_any(&["progress", "meter"]) {
        return Some(format!(
            "({} of {})",
            tidy(node.attribute("value")?)?,
            node.attribute("max").and_then(tidy).unwrap_or("1".into())
        ));
    }
    let is_picture = node.is_any(&["img", "svg", "canvas"]) || node.has_role(&["img", "progressbar", "meter"]);
    let is_icon = || view.text.of_node(id).is_empty() && node.end - id <= 8 && !node.is_frame();
    if !is_picture && !is_icon() || view.listed_within(id).next().is_some() {
        return None;
    }
    let stated = ["aria-valuetext", "aria-valuenow", "aria-label", "alt", "title"]
        .into_iter()
        .find_map(|name| tidy(node.attribute(name)?));
    let title = || {
        view.tree
            .children(id)
            .find(|child| view.tree[*child].is("title"))
            .and_then(|title| tidy(&view.content(title)))
    };
    stated.or_else(title)
}

/// For a cell that looks empty in the outline and not on the screen: its text for screen readers, or its icon's markup.
pub fn unlabelled_icon(view: &View, cell: NodeId) -> Option<String> {
    const MAX_LABEL: usize = 40;
    const REACH: usize = 12;
    let is_icon = |id: &NodeId| {
        let node = &view.tree[*id];
        let is_painted = node.looks.has_background_image || node.looks.background.is_some() && node.bounds.width < 40.0;
        let has_glyph = view.tree.children(*id).any(|child| {
            let child = &view.tree[child];
            child.kind != NodeKind::Element
                && child.is_drawn
                && !child.text.trim().is_empty()
                && tidy(&child.text).is_none()
        });
        node.is_visible() && !node.looks.is_unseen && (node.is_any(&["img", "svg"]) || is_painted || has_glyph)
    };
    let icon = view.tree.descendants(cell).take(REACH).find(is_icon)?;
    let spoken = tidy(view.text.of_node(cell)).filter(|text| text.len() <= MAX_LABEL);
    let words = || tidy(&markup_words(view, icon).into_iter().take(4).collect::<Vec<_>>().join(" "));
    spoken
        .or_else(|| words().map(|words| format!("(icon: {words})")))
        .or(Some("(icon)".into()))
}
