//! Marks as unseen what is cut away: by `clip` or `clip-path`, by a box's edges, or by being pushed off the page.

use super::shapes::{clip_area, clip_path_area};
use super::styles::{EVERYWHERE, is_speck};
use super::tree::{Flow, Node, NodeId, NodeKind, Overflow, Tree};
use bucle_core::Rect;
use std::collections::HashSet;

/// Scripts scroll boxes whose overflow is hidden, but none that is lower than this.
const LOWEST_PANE: f64 = 60.0;
/// A badge or a menu may stand this far out from its parent.
const OVERHANG: f64 = 500.0;
const MAX_NESTED_PANES: usize = 8;

/// What the elements around a node leave of it.
#[derive(Clone, Copy)]
struct Opening {
    area: Rect,
    /// The nearest box around it that may be scrolled.
    pane: Option<NodeId>,
}

const WIDE_OPEN: Opening = Opening { area: EVERYWHERE, pane: None };

impl Opening {
    fn narrowed(self, area: Rect) -> Self {
        Self { area: self.area.intersection(&area).unwrap_or_default(), ..self }
    }

    fn shows(self, bounds: Rect) -> bool {
        // What has no size of its own, such as a link around a floated image, is judged by its place.
        let footprint = if is_speck(bounds) { bounds.grown(3.0) } else { bounds };
        self.area.intersection(&footprint).is_some_and(|part| !is_speck(part))
    }
}

/// What a node passes on to its children. A positioned one escapes the overflow of some boxes around it.
#[derive(Clone, Copy)]
struct Openings {
    in_flow: Opening,
    absolute: Opening,
    fixed: Opening,
}

pub fn mark_clipped(tree: &mut Tree) {
    let empty_paths = empty_clip_paths(tree);
    let mut passed_on: Vec<Openings> = Vec::with_capacity(tree.len());
    let mut panes = Vec::with_capacity(tree.len());
    for id in 0..tree.len() {
        let node = &tree[id];
        let outermost = Openings { in_flow: WIDE_OPEN, absolute: WIDE_OPEN, fixed: WIDE_OPEN };
        let mut inner = node.parent.map_or(outermost, |parent| passed_on[parent]);
        if node.is_fixed {
            inner.in_flow = inner.fixed;
        } else if node.looks.is_absolute {
            inner.in_flow = inner.absolute;
        }
        let shape = if is_pushed_off(tree, node) { Some(Rect::default()) } else { shape_of(node, &empty_paths) };
        if let Some(shape) = shape {
            inner.in_flow = inner.in_flow.narrowed(shape);
            inner.absolute = inner.absolute.narrowed(shape);
            // Scrolling moves any other shape across what is fixed.
            if is_speck(shape) {
                inner.fixed = inner.fixed.narrowed(shape);
            }
        }
        let own = inner.in_flow;
        // The space at which a line wraps has no place.
        let has_place = node.is_visible() || node.is_drawn && node.kind == NodeKind::Element;
        let is_clipped = has_place && !own.shows(node.bounds);
        inner.in_flow = inside_edges(node, id, own);
        if node.looks.is_positioned {
            inner.absolute = inner.in_flow;
        }
        if node.is_frame() {
            let whole = if is_clipped { own.narrowed(Rect::default()) } else { WIDE_OPEN };
            inner = Openings { in_flow: whole, absolute: whole, fixed: whole };
        }
        passed_on.push(inner);
        panes.push(own.pane);
        tree.nodes[id].looks.is_unseen |= is_clipped;
    }
    mark_text_outside_panes(tree, &panes);
}

fn shape_of(node: &Node, empty_paths: &HashSet<String>) -> Option<Rect> {
    let by_path = node.looks.clip_path.as_deref().and_then(|path| match empty_paths.contains(path) {
        true => Some(Rect::default()),
        false => clip_path_area(path, node.bounds),
    });
    let by_clip = node.looks.clip.as_deref().and_then(|clip| clip_area(clip, node.bounds));
    by_path
        .into_iter()
        .chain(by_clip)
        .reduce(|one, other| one.intersection(&other).unwrap_or_default())
}

/// The values of `clip-path` that refer to an SVG `<clipPath>` with nothing in it that has a size.
fn empty_clip_paths(tree: &Tree) -> HashSet<String> {
    let is_nothing = |shape: NodeId| {
        let is_zero = |size: &&str| tree[shape].attribute(size).is_some_and(|size| size.parse() == Ok(0.0));
        tree[shape].kind != NodeKind::Element || ["width", "height", "r"].iter().any(is_zero)
    };
    let empty = (0..tree.len()).filter(|node| tree[*node].is("clippath") && tree.children(*node).all(is_nothing));
    empty
        .filter_map(|node| Some(format!("url(\"#{}\")", tree[node].attribute("id")?)))
        .collect()
}

fn inside_edges(node: &Node, id: NodeId, outer: Opening) -> Opening {
    let Rect { x, y, width, height } = node.bounds;
    let (across, down) = node.looks.overflow;
    let mut inner = outer;
    // Whatever a pane holds can be scrolled into the part of it that shows.
    if [across, down].iter().any(|it| matches!(it, Overflow::Hidden | Overflow::Scrolls)) {
        let area = if outer.shows(node.bounds) { EVERYWHERE } else { Rect::default() };
        inner = Opening { area, pane: Some(id) };
    }
    if across == Overflow::Clipped {
        inner = inner.narrowed(Rect { x, width, ..EVERYWHERE });
    }
    if down == Overflow::Clipped || down == Overflow::Hidden && height < LOWEST_PANE {
        inner = inner.narrowed(Rect { y, height, ..EVERYWHERE });
    }
    inner
}

/// Indented or placed beyond the top or left of both its parent and the page. Scrolling would move the parent too.
fn is_pushed_off(tree: &Tree, node: &Node) -> bool {
    let Some(parent) = node.parent.map(|parent| &tree[parent]) else { return false };
    let edge = |of_parent: f64| if of_parent < 0.0 { of_parent - OVERHANG } else { 0.0 };
    let is_before = node.bounds.right() < edge(parent.bounds.x) || node.bounds.bottom() < edge(parent.bounds.y);
    let can_be_pushed = node.looks.is_absolute || node.flow == Flow::Inline;
    // On a page that is written from right to left, such a place can be scrolled to.
    let is_on_wide_page = || node.bounds.right() < 0.0 && tree.documents[node.document].size.0 > tree[0].bounds.width;
    is_before
        && can_be_pushed
        && node.is_visible()
        && parent.kind == NodeKind::Element
        && parent.is_drawn
        && !parent.scrolls
        && !is_on_wide_page()
}

/// A pane shows some of its text. A box that shows none, such as a logo with indented text, is there to hide it.
fn mark_text_outside_panes(tree: &mut Tree, panes: &[Option<NodeId>]) {
    let mut showing = HashSet::new();
    let mut outside = Vec::new();
    for (id, text) in tree.nodes.iter().enumerate() {
        let is_text = matches!(text.kind, NodeKind::Text | NodeKind::Pseudo) && text.is_visible();
        let Some(pane) = panes[id].filter(|_| is_text && !text.text.trim().is_empty()) else { continue };
        let shows = |pane: &NodeId| tree[*pane].bounds.intersection(&text.bounds).is_some_and(|part| !is_speck(part));
        if shows(&pane) {
            let around = std::iter::successors(Some(pane), |inner| panes[*inner]);
            showing.extend(around.take(MAX_NESTED_PANES).take_while(shows));
            continue;
        }
        let (across, down) = tree[pane].looks.overflow;
        let is_ahead = across == Overflow::Scrolls && text.bounds.right() > tree[pane].bounds.x;
        let is_in_line = text.bounds.x < tree[pane].bounds.right() && text.bounds.right() > tree[pane].bounds.x;
        if !(is_ahead || down == Overflow::Scrolls && is_in_line) {
            outside.push((id, pane));
        }
    }
    for (text, _) in outside.into_iter().filter(|(_, pane)| !showing.contains(pane)) {
        tree.nodes[text].looks.is_unseen = true;
    }
}
