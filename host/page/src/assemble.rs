//! Joins the browser's snapshots, one per process, into one tree.

use super::Frame;
use super::snapshot::{ProcessSnapshot, RawDocument};
use super::styles::{Inherited, Styles, apply_styles};
use super::tree::{Document, Flow, Looks, Node, NodeId, NodeKind, Tree};
use bucle_core::Rect;
use std::{collections::HashMap, sync::Arc};
use url::Url;

const MAX_FRAME_DEPTH: usize = 32;

struct Assembler<'a> {
    parts: &'a [ProcessSnapshot],
    frames: &'a HashMap<String, Frame>,
    tree: Tree,
    empty: Arc<str>,
    tags: HashMap<Arc<str>, Arc<str>>,
}

struct Ancestor {
    /// Its place in the snapshot, and in the tree.
    index: usize,
    id: NodeId,
    passed_on: Inherited,
    /// Of its children so far.
    last_element: Option<NodeId>,
}

/// One document of one part.
#[derive(Clone, Copy)]
struct DocumentSource<'a> {
    part: &'a ProcessSnapshot,
    raw: &'a RawDocument,
}

impl<'a> DocumentSource<'a> {
    fn string(&self, index: i64) -> Option<&'a Arc<str>> {
        self.part.snapshot.strings.get(usize::try_from(index).ok()?)
    }

    fn text(&self, index: i64) -> &'a str {
        self.string(index).map_or("", |text| text)
    }

    fn styles(&self, layout: usize) -> Styles<'a> {
        let listed = self.raw.layout.styles.get(layout);
        std::array::from_fn(|style| self.string(listed?.0[style].into()))
    }

    fn bounds(&self, layout: usize) -> Rect {
        self.raw
            .layout
            .bounds
            .get(layout)
            .map_or_else(Rect::default, |&[x, y, width, height]| Rect { x, y, width, height })
    }
}

pub fn assemble(parts: &[ProcessSnapshot], frames: &HashMap<String, Frame>) -> Tree {
    let mut assembler = Assembler { parts, frames, tree: Tree::default(), empty: "".into(), tags: HashMap::new() };
    if let Some((part, raw)) = parts.first().and_then(|part| Some((part, part.snapshot.documents.first()?))) {
        assembler.add_document(DocumentSource { part, raw }, None, 0);
    }
    let nodes = &mut assembler.tree.nodes;
    for node in (0..nodes.len()).rev() {
        if let Some(parent) = nodes[node].parent {
            nodes[parent].end = nodes[parent].end.max(nodes[node].end);
        }
    }
    assembler.tree
}

impl<'a> Assembler<'a> {
    /// Registers a document, and returns what to add to its coordinates to get the page's.
    fn place_document(&mut self, source: DocumentSource, owner: Option<NodeId>) -> (f64, f64) {
        let raw = source.raw;
        let frame_id = source.text(source.raw.frame_id);
        let frame = self
            .frames
            .get(frame_id)
            .filter(|frame| frame.session == source.part.session)
            .cloned()
            .unwrap_or_default();
        let from_url =
            || Url::parse(source.text(raw.url)).map_or("null".into(), |url| url.origin().ascii_serialization());
        // A frame's border and padding are not in the snapshot. They are taken to be even on all sides.
        let outer = owner.map(|owner| self.tree[owner].bounds);
        let inner = source.bounds(0);
        let inset =
            outer.map_or((0.0, 0.0), |outer| ((outer.width - inner.width) / 2.0, (outer.height - inner.height) / 2.0));
        let is_around_exact =
            owner.is_none_or(|owner| self.tree.documents[self.tree[owner].document].is_placed_exactly);
        self.tree.documents.push(Document {
            session: source.part.session.clone(),
            frame: frame_id.into(),
            serial: frame.serial,
            origin: frame.origin.unwrap_or_else(from_url),
            own_context: frame.own_context,
            url: source.text(raw.url).into(),
            title: source.text(raw.title).into(),
            base_url: Url::parse(source.text(raw.base_url)).ok(),
            scroll: (raw.scroll_offset_x, raw.scroll_offset_y),
            size: (raw.content_width, raw.content_height),
            owner,
            is_placed_exactly: is_around_exact && [inset.0, inset.1].iter().all(|inset| (-0.5..=3.0).contains(inset)),
        });
        outer.map_or((0.0, 0.0), |outer| {
            (outer.x + inset.0 - raw.scroll_offset_x, outer.y + inset.1 - raw.scroll_offset_y)
        })
    }

    fn add_document(&mut self, source: DocumentSource<'a>, owner: Option<NodeId>, depth: usize) {
        let columns = &source.raw.nodes;
        let layout = &source.raw.layout;
        let document = self.tree.documents.len();
        let shift = self.place_document(source, owner);
        let screen = source
            .bounds(0)
            .shifted(shift.0 + source.raw.scroll_offset_x, shift.1 + source.raw.scroll_offset_y);
        let content =
            Rect { x: shift.0, y: shift.1, width: source.raw.content_width, height: source.raw.content_height };
        let outermost = Inherited::at_root(owner.map(|owner| &self.tree[owner]), content, screen);
        let when_fixed = outermost.confined_to(screen);
        let mut all_boxes = Vec::from_iter(0..layout.node_index.len());
        all_boxes.sort_by_key(|place| layout.node_index[*place]);
        let mut later_boxes = &all_boxes[..];
        self.tree.nodes.reserve(columns.parent_index.len());
        // Nodes come in the document's order, so a node's parent is among the ancestors of the one before.
        let mut ancestors: Vec<Ancestor> = Vec::new();
        for (index, parent_index) in columns.parent_index.iter().enumerate() {
            let count = later_boxes.iter().take_while(|place| layout.node_index[**place] == index).count();
            let boxes = later_boxes.split_off(..count).unwrap_or_default();
            let parent_index = usize::try_from(*parent_index).ok();
            while ancestors.pop_if(|last| parent_index.is_some_and(|parent| last.index > parent)).is_some() {}
            let parent = ancestors.last_mut().filter(|last| Some(last.index) == parent_index);
            let Some(mut node) = self.read_node(source, index, boxes).filter(|_| parent.is_some() || index == 0) else {
                continue;
            };
            let id = self.tree.len();
            node.parent = parent.as_ref().map(|parent| parent.id).or(owner);
            node.end = id + 1;
            node.document = document;
            node.bounds = node.bounds.shifted(shift.0, shift.1);
            let styles = boxes.first().map(|first| source.styles(*first));
            node.looks.paint_order =
                boxes.first().and_then(|first| layout.paint_orders.get(*first)).copied().unwrap_or(0);
            let inherited = parent.as_ref().map_or(outermost, |parent| parent.passed_on);
            let passed_on = apply_styles(&mut node, id, styles, inherited, when_fixed);
            if let Some(parent) = parent.filter(|_| node.kind == NodeKind::Element) {
                node.previous_element = parent.last_element.replace(id);
            }
            let content = node.is_frame().then(|| self.content(source, index, node.backend_id)).flatten();
            ancestors.push(Ancestor { index, id, passed_on, last_element: None });
            self.tree.nodes.push(node);
            if let Some(content) = content.filter(|_| depth < MAX_FRAME_DEPTH) {
                self.add_document(content, Some(id), depth + 1);
            }
        }
    }

    fn content(&self, source: DocumentSource<'a>, index: usize, backend_id: u64) -> Option<DocumentSource<'a>> {
        let owns = |part: &&ProcessSnapshot| {
            part.owner
                .as_ref()
                .is_some_and(|(session, node)| *node == backend_id && *session == source.part.session)
        };
        let (part, document) = match source.raw.nodes.content_document_index.get(index) {
            Some(document) => (source.part, usize::try_from(document).ok()?),
            None => (self.parts.iter().find(owns)?, 0),
        };
        Some(DocumentSource { part, raw: part.snapshot.documents.get(document)? })
    }

    fn read_node(&mut self, source: DocumentSource, index: usize, boxes: &[usize]) -> Option<Node> {
        let columns = &source.raw.nodes;
        let kind = match columns.node_type.get(index)? {
            1 if columns.pseudo_type.get(index).is_some() => NodeKind::Pseudo,
            1 => NodeKind::Element,
            3 => NodeKind::Text,
            9 => NodeKind::Document,
            _ => return None,
        };
        let string = |index: i64| source.string(index).unwrap_or(&self.empty).clone();
        let pairs = columns.attributes.get(index).into_iter().flat_map(|listed| listed.as_chunks().0);
        let attributes = pairs.map(|[name, value]| (string(*name), string(*value))).collect();
        let mut drawn_text = boxes.iter().filter_map(|layout| source.string(*source.raw.layout.text.get(*layout)?));
        let text = match (drawn_text.next(), drawn_text.next()) {
            (Some(only), None) => only.clone(),
            (Some(first), Some(second)) => [first, second]
                .into_iter()
                .chain(drawn_text)
                .map(|part| &**part)
                .collect::<String>()
                .into(),
            _ => string(*columns.node_value.get(index)?),
        };
        let value = columns.input_value.get(index).or_else(|| columns.text_value.get(index)).map(string);
        let name = string(*columns.node_name.get(index)?);
        Some(Node {
            kind,
            parent: None,
            previous_element: None,
            end: 0,
            document: 0,
            backend_id: *columns.backend_node_id.get(index)?,
            tag: self.tags.entry(name).or_insert_with_key(|name| name.to_lowercase().into()).clone(),
            attributes,
            text,
            value,
            is_checked: columns.input_checked.get(index).or_else(|| columns.option_selected.get(index)).is_some(),
            listens: columns.is_clickable.get(index).is_some(),
            bounds: boxes.first().map(|first| source.bounds(*first)).unwrap_or_default(),
            window: None,
            is_drawn: false,
            is_faint: false,
            is_stowed: false,
            has_pointer_cursor: false,
            scrolls: false,
            is_fixed: false,
            flow: Flow::Inline,
            looks: Looks::default(),
        })
    }
}
