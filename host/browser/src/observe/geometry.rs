//! Points on the screen, and what lies at them, across frames in other processes.

use crate::connection::Call;
use crate::error::{BrowserError, Result, unless_refused};
use crate::tabs::Tabs;
use bucle_core::Rect;
use bucle_page::{NodeId, View};
use chromiumoxide::cdp::browser_protocol::dom::{
    self, BackendNodeId, GetBoxModelParams, GetBoxModelReturns, GetContentQuadsParams, GetNodeForLocationParams,
    GetNodeForLocationReturns, ScrollIntoViewIfNeededParams,
};
use chromiumoxide::cdp::browser_protocol::page::GetLayoutMetricsParams;

pub type Point = (f64, f64);

/// Four corners, clockwise from the top left. Transforms can turn and scale a box.
#[derive(Clone, Copy, PartialEq)]
pub struct Quad([Point; 4]);

impl Quad {
    fn parse(quad: &dom::Quad) -> Option<Self> {
        let corners: &[[f64; 2]; 4] = quad.inner().as_chunks().0.try_into().ok()?;
        Some(Self(corners.map(|[x, y]| (x, y))))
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
        let a = right.0 - start.0;
        let b = below.0 - start.0;
        let c = right.1 - start.1;
        let d = below.1 - start.1;
        let x = x - start.0;
        let y = y - start.1;
        let determinant = a * d - b * c;
        ((x * d - y * b) / determinant, (y * a - x * c) / determinant)
    }

    fn bounds(&self) -> Rect {
        let span = |values: [f64; 4]| {
            values
                .into_iter()
                .fold((f64::MAX, f64::MIN), |(low, high), it| (low.min(it), high.max(it)))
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

/// The node that has the box: for a link of an image map, its image.
fn boxed(view: &View, node: NodeId) -> Option<BackendNodeId> {
    Some(BackendNodeId::new(view.backend_id(view.image_of(node).unwrap_or(node)) as i64))
}

/// Whether that worked shows in the measurement that follows it.
pub fn scroll_into_view(tabs: &Tabs, view: &View, node: NodeId) {
    let params = ScrollIntoViewIfNeededParams { backend_node_id: boxed(view, node), ..Default::default() };
    tabs.send_and_forget(&view.document_of(node).session, params);
}

fn order_box_model(tabs: &Tabs, view: &View, node: NodeId) -> Call<GetBoxModelReturns> {
    tabs.send(
        &view.document_of(node).session,
        GetBoxModelParams { backend_node_id: boxed(view, node), ..Default::default() },
    )
}

/// The border box of each of these nodes on its process's screen, in one round trip. None if one has no box.
pub async fn measure_all(
    tabs: &Tabs,
    session: &str,
    backend_ids: impl Iterator<Item = u64>,
) -> Result<Option<Vec<Rect>>> {
    let order = |id: u64| {
        tabs.send(
            session,
            GetBoxModelParams { backend_node_id: Some(BackendNodeId::new(id as i64)), ..Default::default() },
        )
    };
    let mut boxes = Vec::new();
    for call in backend_ids.map(order).collect::<Vec<_>>() {
        let answer = unless_refused(tabs.reply(call).await)?;
        boxes.push(answer.and_then(|answer| Quad::parse(&answer.model.border)).map(|quad| quad.bounds()));
    }
    Ok(boxes.into_iter().collect())
}

async fn window(tabs: &Tabs, view: &View, owner: NodeId, model: Call<GetBoxModelReturns>) -> Result<Window> {
    let content = Quad::parse(&tabs.reply(model).await?.model.content);
    let inner = view.content_of(owner).map(|document| view.bounds(document));
    let (content, inner) = content.zip(inner).ok_or(BrowserError::Refused("a frame has no box".into()))?;
    Ok(Window { owner, content, size: (inner.width.max(1.0), inner.height.max(1.0)) })
}

/// Where a node is on the screen, a box per line of text, and how far the page is scrolled: one round trip.
pub async fn locate(tabs: &Tabs, view: &View, node: NodeId) -> Result<Located> {
    const MAX_BOXES: usize = 50;
    let session_of = |node: NodeId| view.document_of(node).session.as_str();
    let owners = view.process_boundaries(node);
    let quads =
        tabs.send(session_of(node), GetContentQuadsParams { backend_node_id: boxed(view, node), ..Default::default() });
    let models: Vec<_> = owners.iter().map(|owner| order_box_model(tabs, view, *owner)).collect();
    let processes = std::iter::once(node).chain(owners.iter().copied());
    let metrics: Vec<_> = processes.map(|node| tabs.send(session_of(node), GetLayoutMetricsParams {})).collect();

    let mut quads: Vec<_> = tabs.reply(quads).await?.quads.iter().take(MAX_BOXES).filter_map(Quad::parse).collect();
    if let Some(image) = view.image_of(node) {
        for quad in &mut quads {
            *quad = quad.cropped(view.bounds(node), view.bounds(image));
        }
    }
    let mut windows = Vec::new();
    for (owner, model) in owners.into_iter().zip(models) {
        let window = window(tabs, view, owner, model).await?;
        for quad in &mut quads {
            quad.0 = quad.0.map(|corner| window.outward(corner));
        }
        windows.push(window);
    }
    let mut scrolls = Vec::new();
    for metrics in metrics {
        // The layout viewport counts from the far left, which is not the origin of a right-to-left page.
        let visual = tabs.reply(metrics).await?.css_visual_viewport;
        scrolls.push((visual.page_x, visual.page_y));
    }
    Ok(Located { node, boxes: quads.iter().map(Quad::bounds).collect(), windows, scrolls })
}

/// The question to one process of what lies at a point.
struct Probe {
    session: String,
    /// The frame element that has to be there, for the pointer to reach the next process.
    expected: Option<u64>,
    answer: Call<GetNodeForLocationReturns>,
}

impl Probe {
    fn send(tabs: &Tabs, session: &str, (x, y): Point, scroll: Point, expected: Option<u64>) -> Self {
        let params = GetNodeForLocationParams::new((x + scroll.0).floor() as i64, (y + scroll.1).floor() as i64);
        Self { session: session.into(), expected, answer: tabs.send(session, params) }
    }
}

/// What the pointer would land on, once the browser has said.
pub struct HitTest(Vec<Probe>);

impl HitTest {
    /// Asks each process, from the top down to the located node's, what lies at a point of the screen.
    pub fn order(tabs: &Tabs, view: &View, located: &Located, mut point: Point) -> Self {
        let mut probes = Vec::new();
        for (level, scroll) in located.scrolls.iter().enumerate().rev() {
            let window = level.checked_sub(1).map(|inner| &located.windows[inner]);
            let session = &view.document_of(window.map_or(located.node, |window| window.owner)).session;
            probes.push(Probe::send(tabs, session, point, *scroll, window.map(|window| view.backend_id(window.owner))));
            point = window.map_or(point, |window| window.inward(point));
        }
        Self(probes)
    }

    pub async fn result(self, tabs: &Tabs, view: &View) -> Result<Option<NodeId>> {
        for Probe { session, expected, answer } in self.0 {
            let found = match tabs.reply(answer).await {
                Ok(found) => *found.backend_node_id.inner() as u64,
                Err(BrowserError::Refused(_)) => return Ok(None),
                Err(error) => return Err(error),
            };
            if Some(found) != expected {
                return Ok(view.by_backend_id(&session, found));
            }
        }
        Ok(None)
    }
}

/// The element at a point of the page.
pub async fn node_at(tabs: &Tabs, view: &View, x: f64, y: f64) -> Result<Option<NodeId>> {
    let (viewport, extent) = view.viewport_and_extent(tabs.screen());
    let Some(mut inside) = view.root().filter(|_| extent.contains(x, y) || viewport.contains(x, y)) else {
        return Ok(None);
    };
    if !viewport.contains(x, y) {
        return Ok(view.smallest_at(x, y));
    }
    let mut point = (x - viewport.x, y - viewport.y);
    loop {
        let probe = Probe::send(tabs, &view.document_of(inside).session, point, view.process_scroll(inside), None);
        let Some(node) = HitTest(vec![probe]).result(tabs, view).await? else { return Ok(None) };
        match view.content_of(node).filter(|_| view.is_process_boundary(node)) {
            Some(content) => inside = content,
            // What a frame holds that could not be read is unknown.
            None => return Ok(Some(node).filter(|node| !view.is_frame(*node))),
        }
        point = window(tabs, view, node, order_box_model(tabs, view, node)).await?.inward(point);
    }
}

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
