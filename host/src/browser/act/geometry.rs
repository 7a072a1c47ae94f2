//! Points on the screen, and what lies at them, across frames in other processes.

use crate::browser::cdp::Call;
use crate::browser::page::{NodeId, View};
use crate::browser::{Context, Trouble};
use crate::domain::Rect;
use serde_json::{Value, json};

pub type Point = (f64, f64);

/// Four corners, clockwise from the top left. Transforms can turn and scale a box.
#[derive(Clone, Copy, PartialEq)]
pub struct Quad([Point; 4]);

impl Quad {
    fn parse(numbers: &Value) -> Option<Self> {
        let corner = |index: usize| numbers[2 * index].as_f64().zip(numbers[2 * index + 1].as_f64());
        Some(Self([corner(0)?, corner(1)?, corner(2)?, corner(3)?]))
    }

    /// The point at these fractions of its sides.
    fn at(&self, (across, down): Point) -> Point {
        let [start, right, _, below] = self.0;
        (
            start.0 + across * (right.0 - start.0) + down * (below.0 - start.0),
            start.1 + across * (right.1 - start.1) + down * (below.1 - start.1),
        )
    }

    /// The part of it that `part` is of `whole`.
    fn cropped(&self, part: Rect, whole: Rect) -> Self {
        let corners =
            [(part.x, part.y), (part.right(), part.y), (part.right(), part.bottom()), (part.x, part.bottom())];
        Self(corners.map(|(x, y)| self.at(((x - whole.x) / whole.width, (y - whole.y) / whole.height))))
    }

    fn fractions(&self, (x, y): Point) -> Point {
        let [start, right, _, below] = self.0;
        let (a, b, c, d) = (right.0 - start.0, below.0 - start.0, right.1 - start.1, below.1 - start.1);
        let (x, y, determinant) = (x - start.0, y - start.1, a * d - b * c);
        ((x * d - y * b) / determinant, (y * a - x * c) / determinant)
    }

    fn bounds(&self) -> Rect {
        let span = |values: [f64; 4]| {
            values.into_iter().fold((f64::MAX, f64::MIN), |(low, high), it| (low.min(it), high.max(it)))
        };
        let ((x, right), (y, bottom)) = (span(self.0.map(|corner| corner.0)), span(self.0.map(|corner| corner.1)));
        Rect { x, y, width: right - x, height: bottom - y }
    }
}

/// A frame with a process of its own. Each process measures from its own viewport.
struct Window {
    owner: NodeId,
    /// Its content box, in the process around it.
    content: Quad,
    size: Point,
}

impl Window {
    fn outward(&self, (x, y): Point) -> Point {
        self.content.at((x / self.size.0, y / self.size.1))
    }

    fn inward(&self, point: Point) -> Point {
        let (across, down) = self.content.fractions(point);
        (across * self.size.0, down * self.size.1)
    }
}

impl Context {
    pub(in crate::browser) fn screen(&self) -> Rect {
        Rect { x: 0.0, y: 0.0, width: self.options.viewport.0.into(), height: self.options.viewport.1.into() }
    }

    pub(super) fn about_node(&self, view: &View, node: NodeId, method: &str) -> Call {
        let with_box = view.image_of(node).unwrap_or(node);
        self.send(&view.document_of(node).session, method, json!({"backendNodeId": view.backend_id(with_box)}))
    }

    async fn window(&self, view: &View, owner: NodeId, model: Call) -> Result<Window, Trouble> {
        let content = Quad::parse(&self.reply::<Value>(model).await?["model"]["content"]);
        let inner = view.content_of(owner).map(|document| view.bounds(document));
        let (content, inner) = content.zip(inner).ok_or(Trouble::Refused("a frame has no box".into()))?;
        Ok(Window { owner, content, size: (inner.width.max(1.0), inner.height.max(1.0)) })
    }

    /// Where a node is on the screen, a box per line of text, and how far the page is scrolled: one round trip.
    pub(super) async fn locate(&self, view: &View, node: NodeId) -> Result<Located, Trouble> {
        let quads = self.about_node(view, node, "DOM.getContentQuads");
        let owners = view.process_boundaries(node);
        let models: Vec<_> = owners.iter().map(|owner| self.about_node(view, *owner, "DOM.getBoxModel")).collect();
        let metrics = |node: &NodeId| self.send(&view.document_of(*node).session, "Page.getLayoutMetrics", json!({}));
        let metrics: Vec<_> = std::iter::once(&node).chain(&owners).map(metrics).collect();
        let quads: Value = self.reply(quads).await?;
        let mut quads: Vec<_> =
            quads["quads"].as_array().into_iter().flatten().take(50).filter_map(Quad::parse).collect();
        if let Some(image) = view.image_of(node) {
            quads.iter_mut().for_each(|quad| *quad = quad.cropped(view.bounds(node), view.bounds(image)));
        }
        let mut located = Located { boxes: Vec::new(), windows: Vec::new(), scrolls: Vec::new(), node };
        for (owner, model) in owners.into_iter().zip(models) {
            let window = self.window(view, owner, model).await?;
            quads.iter_mut().for_each(|quad| quad.0 = quad.0.map(|corner| window.outward(corner)));
            located.windows.push(window);
        }
        for metrics in metrics {
            // The layout viewport counts from the far left, which is not the origin of a right-to-left page.
            let layout = &self.reply::<Value>(metrics).await?["cssVisualViewport"];
            located.scrolls.push((layout["pageX"].as_f64().unwrap_or(0.0), layout["pageY"].as_f64().unwrap_or(0.0)));
        }
        located.boxes = quads.iter().map(Quad::bounds).collect();
        Ok(located)
    }

    fn order_hit_test(&self, session: &str, (x, y): Point, scroll: Point) -> Call {
        let (x, y) = ((x + scroll.0).floor() as i64, (y + scroll.1).floor() as i64);
        self.send(session, "DOM.getNodeForLocation", json!({"x": x, "y": y}))
    }

    /// Asks each process from the top down to the node's what lies at a point of the screen.
    pub(super) fn order_hits(&self, view: &View, located: &Located, mut point: Point) -> Hits {
        let mut hits = Vec::new();
        for (level, scroll) in located.scrolls.iter().enumerate().rev() {
            let window = level.checked_sub(1).map(|inner| &located.windows[inner]);
            let session = &view.document_of(window.map_or(located.node, |window| window.owner)).session;
            let expected = window.map(|window| view.backend_id(window.owner));
            hits.push((session.clone(), expected, self.order_hit_test(session, point, *scroll)));
            point = window.map_or(point, |window| window.inward(point));
        }
        Hits(hits)
    }

    /// The element that the pointer would land on.
    pub(super) async fn hit(&self, view: &View, Hits(hits): Hits) -> Result<Option<NodeId>, Trouble> {
        for (session, expected, call) in hits {
            let found = match self.reply::<Value>(call).await {
                Ok(found) => found["backendNodeId"].as_u64(),
                Err(Trouble::Refused(_)) => None,
                Err(trouble) => return Err(trouble),
            };
            if found != expected || found.is_none() {
                return Ok(found.and_then(|found| view.by_backend_id(&session, found)));
            }
        }
        Ok(None)
    }

    /// The element at a point of the page.
    pub(in crate::browser) async fn node_at(&self, view: &View, x: f64, y: f64) -> Result<Option<NodeId>, Trouble> {
        let (viewport, extent) = view.viewport_and_extent(self.screen());
        let Some(mut inside) = view.root().filter(|_| extent.contains(x, y) || viewport.contains(x, y)) else {
            return Ok(None);
        };
        if !viewport.contains(x, y) {
            return Ok(view.smallest_at(x, y));
        }
        let mut point = (x - viewport.x, y - viewport.y);
        loop {
            let session = view.document_of(inside).session.clone();
            let call = self.order_hit_test(&session, point, view.process_scroll(inside));
            let Some(node) = self.hit(view, Hits(vec![(session, None, call)])).await? else { return Ok(None) };
            match view.content_of(node).filter(|_| view.is_process_boundary(node)) {
                Some(content) => inside = content,
                // What a frame holds that could not be read is unknown.
                None => return Ok(Some(node).filter(|node| !view.is_frame(*node))),
            }
            point = self.window(view, node, self.about_node(view, node, "DOM.getBoxModel")).await?.inward(point);
        }
    }
}

/// For each process: its session, the frame element that should be hit there, and the pending answer.
pub struct Hits(Vec<(String, Option<u64>, Call)>);

pub struct Located {
    node: NodeId,
    /// On the screen.
    pub boxes: Vec<Rect>,
    /// Innermost first.
    windows: Vec<Window>,
    /// For the node's process, then for each one around it.
    scrolls: Vec<Point>,
}

impl Located {
    pub fn page_scroll(&self) -> Point {
        self.scrolls.last().copied().unwrap_or_default()
    }

    /// Points of the node that are on the screen, from its middle outwards.
    pub fn points(&self, screen: Rect) -> Vec<Point> {
        const FRACTIONS: [f64; 5] = [0.5, 0.25, 0.75, 0.04, 0.96];
        let shown: Vec<_> = self.boxes.iter().filter_map(|area| area.intersection(&screen)).take(3).collect();
        let grid = FRACTIONS.into_iter().flat_map(|down| FRACTIONS.map(|across| (across, down)));
        // Whole pixels, so that the hit test and the click mean the same one.
        let place = |area: &Rect, (across, down): Point| {
            ((area.x + across * area.width).floor(), (area.y + down * area.height).floor())
        };
        grid.flat_map(|fractions| shown.iter().map(move |area| place(area, fractions))).collect()
    }
}
