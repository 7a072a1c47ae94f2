//! Dragging, whether the page follows the mouse itself or starts a native drag.

use super::aim::{Purpose, aim};
use super::mouse::{Mouse, Sent, all_delivered};
use super::target::Target;
use crate::error::{BrowserError, Result};
use crate::observe::geometry::{HitTest, Point, locate, scroll_into_view};
use crate::tabs::Tabs;
use bucle_core::FailureCode;
use bucle_page::{NodeId, View};
use chromiumoxide::cdp::browser_protocol::input::{
    DispatchDragEventParams, DispatchDragEventType as DragPhase, SetInterceptDragsParams,
};
use chromiumoxide::types::{Command, Method, MethodId};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

/// Pages start a drag only after the pointer has moved some way, and follow it by its moves.
const STEPS: u32 = 8;
const MAX_PATH: usize = 200;
const NUDGE: f64 = 8.0;

fn nowhere() -> BrowserError {
    BrowserError::failed(FailureCode::NoTarget, "the drag would end outside the page")
}

pub async fn drag(
    target: &Target<'_>,
    distance: Option<(i32, i32)>,
    path: Option<&[Point]>,
    modifiers: u8,
) -> Result<()> {
    if path.is_some_and(|path| !(2..=MAX_PATH).contains(&path.len())) {
        return Err(BrowserError::failed(FailureCode::Invalid, format!("a path takes 2 to {MAX_PATH} points")));
    }
    let destination = target.action.destination.as_deref().ok_or_else(nowhere)?;
    let (start, view) = aim(target, Purpose::Press, target.action.verb.point()).await?;
    // Part of a secret can be selected and dragged into a field that can be read.
    if !view.secret_areas().is_empty() {
        return Err(BrowserError::failed(FailureCode::Refused, "nothing may be dragged while the page holds a secret"));
    }
    let onto = target.find_again(&view, destination)?;
    // From the page's coordinates to the screen's.
    let shifted =
        |path: &[Point]| path.iter().map(|(x, y)| (start.0 + x - path[0].0, start.1 + y - path[0].1)).collect();
    let mut waypoints: Vec<Point> = path.map(shifted).unwrap_or_default();
    let last = waypoints
        .pop()
        .or(distance.map(|(dx, dy)| (start.0 + f64::from(dx), start.1 + f64::from(dy))));
    let mut grip = HeldPointer::take(target.tabs, start, modifiers).await?;
    let carried = async {
        let end = match last {
            Some(end) => end,
            None => grip.bring_into_reach(&view, onto).await?,
        };
        check_landing(target.tabs, &view, onto, end).await?;
        let moves = (STEPS / waypoints.len().max(1) as u32).max(2);
        for waypoint in waypoints.into_iter().skip(1) {
            grip.carry_to(waypoint, moves).await?;
        }
        grip.carry_to(end, moves).await
    };
    let carried = carried.await;
    grip.let_go(carried.is_ok()).await?;
    carried
}

/// A drop must not land in another frame than the one that the policies were shown.
async fn check_landing(tabs: &Tabs, view: &View, onto: NodeId, end: Point) -> Result<()> {
    if !tabs.screen().contains(end.0, end.1) {
        return Err(nowhere());
    }
    let located = locate(tabs, view, onto).await?;
    match HitTest::order(tabs, view, &located, end).result(tabs, view).await? {
        Some(hit) if view.document_of(hit).origin != view.document_of(onto).origin || view.is_frame(hit) => {
            let why = format!("{} is covered by {}", view.describe(onto), view.describe(hit));
            Err(BrowserError::failed(FailureCode::Covered, why))
        }
        _ => Ok(()),
    }
}

/// The generated type leaves an empty list of items out, and the browser then refuses a drag that carries no data.
#[derive(serde::Serialize)]
pub(super) struct DragEvent(Value);

impl From<DispatchDragEventParams> for DragEvent {
    fn from(event: DispatchDragEventParams) -> Self {
        let mut params = json!(event);
        params["data"]["items"] = json!(event.data.items);
        Self(params)
    }
}

impl Method for DragEvent {
    fn identifier(&self) -> MethodId {
        DispatchDragEventParams::IDENTIFIER.into()
    }
}

impl Command for DragEvent {
    type Response = IgnoredAny;
}

/// The pressed pointer.
struct HeldPointer<'a> {
    tabs: &'a Tabs,
    session: String,
    mouse: Mouse<'a>,
    start: Point,
    at: Point,
}

impl<'a> HeldPointer<'a> {
    async fn take(tabs: &'a Tabs, start: Point, modifiers: u8) -> Result<Self> {
        let mut grip = Self { tabs, session: tabs.session()?, mouse: Mouse::new(tabs)?, start, at: start };
        grip.mouse.modifiers = modifiers;
        // A native drag would otherwise go to the operating system.
        tabs.call(&grip.session, SetInterceptDragsParams::new(true)).await?;
        tabs.reply(grip.mouse.press(start, 1)).await?;
        Ok(grip)
    }

    /// A point of the node, which is scrolled into view once the drag has begun.
    async fn bring_into_reach(&mut self, view: &View, node: NodeId) -> Result<Point> {
        let screen = self.tabs.screen();
        if let Some(point) = locate(self.tabs, view, node).await?.points(screen).first() {
            return Ok(*point);
        }
        self.carry_to((self.at.0 + NUDGE, self.at.1 + NUDGE), STEPS).await?;
        scroll_into_view(self.tabs, view, node);
        locate(self.tabs, view, node).await?.points(screen).first().copied().ok_or_else(nowhere)
    }

    async fn carry_to(&mut self, to: Point, moves: u32) -> Result<()> {
        let from = self.at;
        for step in 1..=moves {
            let along = f64::from(step) / f64::from(moves);
            self.at = (from.0 + (to.0 - from.0) * along, from.1 + (to.1 - from.1) * along);
            let phase = if step == 1 { DragPhase::DragEnter } else { DragPhase::DragOver };
            let moved = self.native_event(phase).unwrap_or_else(|| self.mouse.move_pressed(self.at));
            self.tabs.reply(moved).await?;
        }
        Ok(())
    }

    /// Sends a drag event, if the page has started a native drag.
    fn native_event(&self, phase: DragPhase) -> Option<Sent> {
        let data = self.tabs.state().drag_data.clone()?;
        let mut event = DispatchDragEventParams::new(phase, self.at.0, self.at.1, data);
        event.modifiers = Some(self.mouse.modifiers.into());
        Some(self.tabs.send(&self.session, DragEvent::from(event)).into_receipt())
    }

    async fn let_go(mut self, drops: bool) -> Result<()> {
        let mut phases = vec![DragPhase::DragEnter, DragPhase::DragOver, DragPhase::Drop];
        if !drops {
            phases = vec![DragPhase::DragCancel];
            self.at = self.start;
        }
        for phase in phases {
            all_delivered(self.tabs, self.native_event(phase)).await?;
        }
        let released = self.mouse.release(self.at, 1);
        let restored = self.tabs.send(&self.session, SetInterceptDragsParams::new(false)).into_receipt();
        all_delivered(self.tabs, [released, restored]).await
    }
}
