//! What computed styles say about a node: whether it shows, and how it sits in the text.

use super::tree::{Flow, Node, NodeId, NodeKind, Overflow, Spacing};
use bucle_core::Rect;
use std::sync::Arc;

pub const STYLES: [&str; 13] = [
    "display",
    "visibility",
    "opacity",
    "cursor",
    "overflow",
    "position",
    "clip",
    "clip-path",
    "contain",
    "white-space-collapse",
    "color",
    "background-color",
    "background-image",
];
/// Its place among those.
pub const POSITION: usize = 5;
/// The first so many are enough to find an element again and to aim at it.
pub const STYLES_FOR_ACTING: usize = 6;

pub const EVERYWHERE: Rect = Rect { x: -1e9, y: -1e9, width: 2e9, height: 2e9 };
/// Text for screen readers is clipped to a box no wider or higher than this.
const SPECK: f64 = 2.0;
const WIDEST_PANE: f64 = 8000.0;
const FAINTEST: f64 = 0.05;

pub type Styles<'a> = [Option<&'a Arc<str>>; STYLES.len()];

/// What a node passes on to its children.
#[derive(Clone, Copy)]
pub struct Inherited {
    is_collapsed: bool,
    is_faint: bool,
    opacity: f64,
    is_in_speck: bool,
    window: Option<Rect>,
    /// What scrolling can bring into view.
    reach: Option<Rect>,
    /// Like `reach`, but only by the edges of page and screen: a box that clips may yet be scrolled or escaped from.
    sight: Rect,
    ground: Option<NodeId>,
}

impl Inherited {
    /// For a document with this extent, in this frame element.
    pub fn at_root(frame: Option<&Node>, content: Rect, screen: Rect) -> Self {
        // A page that is written from right to left extends to the left of its origin, by what the screen lacks.
        let sight = Rect { x: content.x - (content.width - screen.width).max(0.0), y: content.y, ..EVERYWHERE };
        Self {
            is_collapsed: frame.is_some_and(|frame| !frame.is_visible()),
            is_faint: frame.is_some_and(|frame| frame.is_faint),
            opacity: 1.0,
            is_in_speck: frame.is_some_and(|frame| frame.looks.is_unseen || is_speck(frame.bounds)),
            window: frame.map_or(Some(EVERYWHERE), Node::on_screen),
            reach: Some(EVERYWHERE),
            sight,
            ground: None,
        }
    }

    pub fn confined_to(self, screen: Rect) -> Self {
        Self { reach: Some(screen), sight: screen, ..self }
    }
}

pub fn is_speck(area: Rect) -> bool {
    area.width.min(area.height) <= SPECK
}

/// Sets what styles decide about a node, and returns what its children inherit. Text carries its parent's styles.
pub fn apply_styles(
    node: &mut Node,
    id: NodeId,
    styles: Option<Styles>,
    mut inherited: Inherited,
    when_fixed: Inherited,
) -> Inherited {
    let named = styles.unwrap_or_default().map(|style| style.map_or("", |style| &**style));
    let [display, visibility, opacity, cursor, overflows, position, _, _, contain, ..] = named;
    let (across, overflow) = overflows.split_once(' ').unwrap_or((overflows, overflows));
    let is_element = node.kind == NodeKind::Element;
    let is_box = is_element || node.kind == NodeKind::Pseudo;
    node.is_fixed = is_element && position == "fixed";
    if node.is_fixed {
        inherited = Inherited { is_faint: inherited.is_faint, opacity: inherited.opacity, ..when_fixed };
    }
    if is_box && opacity != "1" {
        inherited.opacity *= opacity.parse().unwrap_or(1.0);
    }
    inherited.is_faint |= opacity == "0" || node.has("inert") || node.attribute_is("aria-hidden", "true");
    node.is_drawn = styles.is_some() && !inherited.is_collapsed && !matches!(visibility, "hidden" | "collapse");
    node.is_faint = inherited.is_faint;
    node.window = inherited.window;
    node.has_pointer_cursor = cursor == "pointer";
    let within_reach = inherited.reach.and_then(|reach| reach.intersection(&node.bounds));
    node.is_stowed = within_reach.is_none();
    let footprint = if node.bounds.area() > 0.0 { node.bounds } else { node.bounds.grown(0.5) };
    let is_off_page = inherited.sight.intersection(&footprint).is_none();
    node.looks.is_transparent = inherited.opacity < FAINTEST;
    node.looks.is_unseen = node.looks.is_transparent || inherited.is_in_speck || is_off_page;
    node.looks.is_absolute = is_element && position == "absolute";
    node.looks.ground = inherited.ground;
    let Some(styles) = styles else { return inherited };
    apply_colours(node, styles, is_box);
    if is_box {
        apply_clips(node, styles, position);
    }
    if !is_element {
        return inherited;
    }
    if node.looks.background.is_some() || node.looks.has_background_image {
        inherited.ground = Some(id);
    }
    node.flow = match display {
        _ if node.is("br") => Flow::Block,
        "inline" | "ruby" | "ruby-text" | "math" if !node.is_any(&["img", "svg", "iframe"]) => Flow::Inline,
        "table-cell" => Flow::Cell,
        _ if display.starts_with("inline") => Flow::Box,
        _ => Flow::Block,
    };
    node.scrolls = matches!(overflow, "auto" | "scroll") && !node.is("html");
    // The overflow of these two belongs to the viewport.
    let has_edges = node.flow != Flow::Inline && !node.is_any(&["html", "body"]);
    let clips = overflow != "visible" && has_edges;
    if has_edges {
        node.looks.overflow = (overflow_of(across, contain), overflow_of(overflow, contain));
    }
    if clips || node.scrolls {
        // What has been scrolled past lies above the pane, and seldom far to its left.
        inherited.sight = Rect { x: node.bounds.x - WIDEST_PANE, ..EVERYWHERE };
    }
    if clips {
        inherited.reach = within_reach.map(|shown| if node.scrolls { EVERYWHERE } else { shown });
        inherited.is_collapsed |= node.bounds.area() == 0.0;
        inherited.is_in_speck |= is_speck(node.bounds) || is_off_page;
        inherited.window = inherited.window.and_then(|window| window.intersection(&node.bounds));
    }
    inherited
}

fn overflow_of(overflow: &str, contain: &str) -> Overflow {
    match overflow {
        "auto" | "scroll" => Overflow::Scrolls,
        "hidden" => Overflow::Hidden,
        "clip" => Overflow::Clipped,
        _ if contain.contains("paint") || matches!(contain, "strict" | "content") => Overflow::Clipped,
        _ => Overflow::Visible,
    }
}

fn apply_clips(node: &mut Node, styles: Styles, position: &str) {
    let [_, _, _, _, _, _, clip, clip_path, ..] = styles;
    node.looks.is_positioned = position != "static";
    node.looks.clip = clip
        .filter(|clip| &***clip != "auto" && matches!(position, "absolute" | "fixed"))
        .cloned();
    node.looks.clip_path = clip_path.filter(|path| &***path != "none").cloned();
}

fn apply_colours(node: &mut Node, styles: Styles, is_box: bool) {
    let [.., spacing, colour, background, image] = styles;
    node.looks.spacing = match spacing.map(|spacing| &**spacing) {
        Some("preserve" | "break-spaces") => Spacing::Kept,
        Some("preserve-breaks") => Spacing::LinesKept,
        _ => Spacing::Collapsed,
    };
    node.looks.colour = colour.cloned();
    if is_box {
        node.looks.background = background
            .filter(|background| !background.ends_with(", 0)") || !background.starts_with("rgba"))
            .cloned();
        node.looks.has_background_image = image.is_some_and(|image| &**image != "none");
    }
}
