//! Turns a `DOMSnapshot` into a [`View`]: a tree from which text, names, controls, the outline and CSS queries are
//! computed. It is pure, and needs no browser.
//!
//! Secrets are taken out of the tree first, so no question about the page can be used to guess at one.

mod alerts;
mod assemble;
mod blank;
mod captions;
mod clipping;
mod colours;
mod css;
mod describe;
mod doubles;
mod find;
mod frame;
mod hovering;
mod image_maps;
mod labels;
mod layers;
mod marks;
mod names;
mod outline;
mod panes;
mod redact;
mod roles;
mod shapes;
mod snapshot;
mod stand_ins;
mod styles;
mod tables;
mod text;
mod tree;

pub use describe::ListOption;
pub use frame::Frame;
pub use layers::Cover;
pub use marks::Marks;
pub use outline::search;
pub use snapshot::{ProcessSnapshot, ShadowRoots, Snapshot};
pub use styles::{STYLES, STYLES_FOR_ACTING};
pub use tree::{Document, NodeId};

use bucle_core::text::{clip, without_invisible_letters};
use bucle_core::{Element, Masker, Rect};
use labels::Labels;

use roles::Semantics;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, OnceLock};
use tables::Tables;
use text::PageText;
use tree::{NodeKind, Tree};

/// More than a plugin could hold handles for by default.
const MAX_CONTROLS: usize = 50_000;
const LARGE_PAGE_NODES: usize = 1000;

/// One reading of the page. The default is a page that could not be read, as behind a dialog.
#[derive(Default)]
pub struct View {
    tree: Tree,
    text: PageText,
    labels: Labels,
    semantics: Vec<Semantics>,
    /// By `<area>`.
    images: HashMap<NodeId, NodeId>,
    /// The visible controls, in reading order, and the mark of each.
    controls: Vec<NodeId>,
    marks: Vec<u32>,
    mark_prefix: &'static str,
    secret_areas: Vec<Rect>,
    tables: OnceLock<Tables>,
    doubles: OnceLock<HashSet<NodeId>>,
    painted: OnceLock<Vec<NodeId>>,
    cover: OnceLock<Option<Cover>>,
    ids: OnceLock<HashMap<u64, NodeId>>,
    described: Mutex<HashMap<NodeId, Arc<Element>>>,
    form_buttons: Mutex<HashMap<NodeId, String>>,
}

impl View {
    pub fn new(
        parts: &[ProcessSnapshot],
        frames: &HashMap<String, Frame>,
        masker: &Masker,
        tainted: &HashSet<u64>,
        marks: &mut Marks,
    ) -> Self {
        let mut tree = assemble::assemble(parts, frames);
        clipping::mark_clipped(&mut tree);
        let images = image_maps::place_areas(&mut tree);
        let secret_areas = redact::redact(&mut tree, masker, tainted);
        let text = PageText::of(&tree);
        let labels = Labels::of(&tree);
        let semantics = roles::classify(&tree, &text, &labels);
        let mut view = Self { tree, text, labels, semantics, images, secret_areas, ..Self::default() };
        let is_offered = |node: &NodeId| view.semantics[*node].is_control && view.is_usable(*node);
        view.controls = (0..view.tree.len()).filter(is_offered).take(MAX_CONTROLS).collect();
        let elements: Vec<_> = view.controls.iter().map(|control| view.tree.id(*control)).collect();
        view.marks = marks.assign(view.tree.documents.first().map_or(0, |top| top.serial), &elements);
        view.mark_prefix = marks.prefix();
        view
    }

    pub fn text(&self) -> &str {
        self.text.all()
    }

    /// Not masked.
    pub fn url(&self) -> Option<&str> {
        self.tree.documents.first().map(|top| top.url.as_str())
    }

    pub fn title(&self) -> String {
        self.tree
            .documents
            .first()
            .map(|top| clip(&without_invisible_letters(&top.title), 1000))
            .unwrap_or_default()
    }

    pub fn controls(&self) -> &[NodeId] {
        &self.controls
    }

    fn mark(&self, node: NodeId) -> Option<u32> {
        self.marks.get(self.controls.binary_search(&node).ok()?).copied()
    }

    /// As an outline writes it.
    fn written(&self, mark: u32) -> String {
        format!("{}{mark}", self.mark_prefix)
    }

    pub fn by_mark(&self, mark: u32) -> Option<NodeId> {
        self.marks.iter().position(|given| *given == mark).map(|place| self.controls[place])
    }

    fn tables(&self) -> &Tables {
        self.tables.get_or_init(|| Tables::of(&self.tree))
    }

    /// Whether the page says that it is still fetching something that it shows.
    pub fn is_busy(&self) -> bool {
        self.tree
            .nodes
            .iter()
            .any(|node| node.is_visible() && node.attribute_is("aria-busy", "true"))
    }

    /// Whether a snapshot of it costs more than finding out that none is needed.
    pub fn is_large(&self) -> bool {
        self.tree.len() >= LARGE_PAGE_NODES
    }

    /// Whether one snapshot tells all that it shows, which it does not for a canvas or another process.
    pub fn is_still(&self) -> bool {
        let paints_itself = |node: &tree::Node| node.is_any(&["canvas", "video"]) && node.is_visible();
        !self.has_several_processes() && !self.tree.nodes.iter().any(paints_itself)
    }

    pub fn root(&self) -> Option<NodeId> {
        (self.tree.len() > 0).then_some(0)
    }

    /// `screen` gives the viewport's size.
    pub fn viewport_and_extent(&self, screen: Rect) -> (Rect, Rect) {
        let Some(top) = self.tree.documents.first() else { return (screen, screen) };
        let extent =
            Rect { x: 0.0, y: 0.0, width: top.size.0.max(screen.width), height: top.size.1.max(screen.height) };
        (Rect { x: top.scroll.0, y: top.scroll.1, ..screen }, extent)
    }

    /// Equal for pages with the same text, values, states and positions.
    pub fn fingerprint(&self, more: impl Hash) -> String {
        let mut hasher = DefaultHasher::new();
        (more, self.text()).hash(&mut hasher);
        self.tree
            .documents
            .iter()
            .for_each(|it| (it.scroll.0 as i64, it.scroll.1 as i64).hash(&mut hasher));
        for node in self.tree.nodes.iter().filter(|node| node.kind == NodeKind::Element && node.is_drawn) {
            (&node.value, node.is_checked, &node.attributes, node.bounds.x as i64, node.bounds.y as i64)
                .hash(&mut hasher);
        }
        self.tree
            .nodes
            .iter()
            .filter(|node| node.is("option"))
            .for_each(|node| node.is_checked.hash(&mut hasher));
        format!("{:016x}", hasher.finish())
    }

    /// Where the page shows a secret, or might.
    pub fn secret_areas(&self) -> &[Rect] {
        &self.secret_areas
    }

    /// The marks that fall into an area, relative to it.
    pub fn marks_within(&self, area: Rect) -> Vec<(u32, Rect)> {
        let placed = |(mark, node): (&u32, &NodeId)| {
            let seen = self.stand_in(*node);
            let shown = self.tree[seen].on_screen()?.intersection(&area)?;
            let is_there = self.is_listed(*node) && !self.is_covered(seen);
            is_there.then(|| (*mark, shown.shifted(-area.x, -area.y)))
        };
        self.marks.iter().zip(&self.controls).filter_map(placed).collect()
    }

    pub fn by_id(&self, id: u64) -> Option<NodeId> {
        let index = || (0..self.tree.len()).map(|node| (self.tree.id(node), node)).collect();
        self.ids
            .get_or_init(index)
            .get(&id)
            .copied()
            .filter(|node| self.tree[*node].kind == NodeKind::Element)
    }

    /// A page that draws itself anew replaces an element by its double: the same markup, place and text around it.
    pub fn redrawn(&self, earlier: &Self, id: u64) -> Option<NodeId> {
        let old = earlier.by_id(id).filter(|old| earlier.tree[*old].is_visible())?;
        fn traits(view: &View, id: NodeId) -> impl PartialEq + '_ {
            let node = &view.tree[id];
            let span = view.text.span(id);
            let around = view.text.between(span.start.saturating_sub(300), span.end + 100);
            (&node.tag, &node.attributes, view.document_of(id).serial, around)
        }
        let is_new = |node: &NodeId| earlier.by_id(self.tree.id(*node)).is_none();
        let in_place = (0..self.tree.len()).filter(|node| self.bounds(*node) == earlier.bounds(old)).take(20);
        let doubles: Vec<_> = in_place
            .filter(is_new)
            .filter(|node| traits(self, *node) == traits(earlier, old))
            .collect();
        doubles.first().copied().filter(|_| doubles.len() == 1)
    }

    /// The element with this id of the browser's, or the one around it if it is text.
    pub fn by_backend_id(&self, session: &str, backend_id: u64) -> Option<NodeId> {
        let is_it =
            |node: &NodeId| self.tree[*node].backend_id == backend_id && self.document_of(*node).session == session;
        let node = (0..self.tree.len()).find(is_it)?;
        self.tree.self_and_ancestors(node).find(|node| self.tree[*node].kind == NodeKind::Element)
    }

    pub fn backend_id(&self, node: NodeId) -> u64 {
        self.tree[node].backend_id
    }

    pub fn bounds(&self, node: NodeId) -> Rect {
        self.tree[node].bounds
    }

    pub fn document_of(&self, node: NodeId) -> &Document {
        &self.tree.documents[self.tree[node].document]
    }

    pub fn is_element(&self, node: NodeId) -> bool {
        self.tree[node].kind == NodeKind::Element
    }

    pub fn is_frame(&self, node: NodeId) -> bool {
        self.tree[node].is_frame()
    }

    /// The document inside a frame element.
    pub fn content_of(&self, node: NodeId) -> Option<NodeId> {
        self.tree.children(node).find(|child| self.tree[*child].kind == NodeKind::Document)
    }

    /// The frame elements around a node whose content has a process of its own, innermost first.
    pub fn process_boundaries(&self, node: NodeId) -> Vec<NodeId> {
        let owners = std::iter::successors(self.document_of(node).owner, |owner| self.document_of(*owner).owner);
        owners.filter(|owner| self.is_process_boundary(*owner)).collect()
    }

    pub fn is_process_boundary(&self, node: NodeId) -> bool {
        self.content_of(node)
            .is_some_and(|inner| self.document_of(inner).session != self.document_of(node).session)
    }

    pub fn has_several_processes(&self) -> bool {
        self.tree
            .documents
            .iter()
            .any(|document| document.session != self.tree.documents[0].session)
    }

    /// How far the outermost document of a node's process is scrolled.
    pub fn process_scroll(&self, node: NodeId) -> (f64, f64) {
        let outermost = self.process_boundaries(node).first().and_then(|owner| self.content_of(*owner));
        self.document_of(outermost.unwrap_or(0)).scroll
    }

    /// The smallest visible element at a point. Only the browser knows what is on top, and only on screen.
    pub fn smallest_at(&self, x: f64, y: f64) -> Option<NodeId> {
        let is_there = |node: &NodeId| {
            self.tree[*node].kind == NodeKind::Element
                && self.tree[*node].on_screen().is_some_and(|it| it.contains(x, y))
        };
        (0..self.tree.len())
            .rev()
            .filter(is_there)
            .min_by(|a, b| self.bounds(*a).area().total_cmp(&self.bounds(*b).area()))
    }
}
