//! Clicking, dragging and scrolling.

use super::aim::Purpose;
use super::geometry::Point;
use super::recheck::target_of;
use super::{Acted, delivered};
use crate::browser::cdp::Call;
use crate::browser::page::View;
use crate::browser::{Context, Trouble};
use crate::domain::Action;
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Button {
    Left,
    Right,
}

/// Pages start a drag only after the pointer has moved some way, and follow it by its moves.
const DRAG_STEPS: u32 = 8;
/// Menus open only once the pointer has rested on them, most within 300 ms.
const HOVER_TIME: std::time::Duration = std::time::Duration::from_millis(350);

impl Context {
    pub(super) fn mouse(&self, kind: &str, (x, y): Point, mut params: Value) -> Result<Call, Trouble> {
        (params["type"], params["x"], params["y"]) = (kind.into(), x.into(), y.into());
        Ok(self.send(&self.tab_session()?, "Input.dispatchMouseEvent", params))
    }

    pub(super) async fn click(&mut self, action: &Action, fixed: Option<Point>, button: Button, times: u32) -> Acted {
        let target = target_of(action)?;
        if target.tag == "option" && target.bounds.area() == 0.0 {
            return Err(Trouble::failed(
                "wrong-kind",
                format!("{target} belongs to a native list; use select on the list"),
            ));
        }
        let (mut point, view) = self.aim(action, Purpose::Press, fixed).await?;
        let (button, held) = match button {
            Button::Left => ("left", 1),
            Button::Right => ("right", 2),
        };
        let may_shift = std::mem::take(&mut self.has_typed) && fixed.is_none();
        let mut sent = Vec::new();
        for count in 1..=times {
            let state = |buttons: u32| json!({"button": button, "buttons": buttons, "clickCount": count});
            sent.push(self.mouse("mousePressed", point, state(held))?);
            if may_shift && count == 1 {
                self.all_delivered(std::mem::take(&mut sent)).await?;
                point = self.follow(&view, action, point).await.ok().flatten().unwrap_or(point);
            }
            sent.push(self.mouse("mouseReleased", point, state(0))?);
        }
        self.all_delivered(sent).await
    }

    /// Leaving a field can show its error message, which moves the button from under the pressed pointer.
    /// Returns where to let go, if not at `point`.
    async fn follow(&self, view: &View, action: &Action, point: Point) -> Result<Option<Point>, Trouble> {
        let node = self.confirm(view, target_of(action)?)?;
        let located = self.locate(view, view.stand_in(node)).await?;
        let is_still_under = located.boxes.iter().any(|area| area.contains(point.0, point.1));
        let Some(&moved) = located.points(self.screen()).first().filter(|_| !is_still_under) else { return Ok(None) };
        let hit = self.hit(view, self.order_hits(view, &located, moved)).await?;
        Ok(hit.filter(|hit| view.reaches(*hit, node)).map(|_| moved))
    }

    pub(super) async fn hover(&mut self, action: &Action) -> Acted {
        self.aim(action, Purpose::Hover, None).await?;
        tokio::time::sleep(HOVER_TIME).await;
        Ok(())
    }

    pub(super) async fn all_delivered(&self, sent: Vec<Call>) -> Acted {
        for call in sent {
            delivered(self.reply::<Value>(call).await)?;
        }
        Ok(())
    }

    pub(super) async fn drag(&mut self, action: &Action, distance: Option<(i32, i32)>) -> Acted {
        let nowhere = || Trouble::failed("no-target", "the drag would end outside the page");
        let destination = action.destination.as_deref().ok_or_else(nowhere)?;
        let (start, view) = self.aim(action, Purpose::Press, None).await?;
        // Part of a secret can be selected and dragged into a field that can be read.
        if !view.secret_areas().is_empty() {
            return Err(Trouble::failed("refused", "nothing may be dragged while the page holds a secret"));
        }
        let onto = self.confirm(&view, destination)?;
        let session = self.tab_session()?;
        // A native drag would otherwise go to the operating system.
        self.send(&session, "Input.setInterceptDrags", json!({"enabled": true}));
        self.reply::<Value>(self.mouse(
            "mousePressed",
            start,
            json!({"button": "left", "buttons": 1, "clickCount": 1}),
        )?)
        .await?;
        let carried = async {
            if distance.is_none() && !self.is_on_screen(&view, onto).await? {
                self.carry(&session, start, (start.0 + 8.0, start.1 + 8.0)).await?;
                self.about_node(&view, onto, "DOM.scrollIntoViewIfNeeded");
            }
            let located = self.locate(&view, onto).await?;
            let end = distance.map(|(dx, dy)| (start.0 + f64::from(dx), start.1 + f64::from(dy)));
            let end =
                end.or(located.points(self.screen()).first().copied()).filter(|(x, y)| self.screen().contains(*x, *y));
            let end = end.ok_or_else(nowhere)?;
            let hit = self.hit(&view, self.order_hits(&view, &located, end)).await?;
            if let Some(hit) =
                hit.filter(|hit| view.document_of(*hit).origin != destination.origin || view.is_frame(*hit))
            {
                return Err(Trouble::failed("covered", format!("{destination} is covered by {}", view.describe(hit))));
            }
            self.carry(&session, start, end).await.map(|()| end)
        };
        let end = carried.await;
        self.let_go(&session, *end.as_ref().unwrap_or(&start), end.is_ok()).await?;
        end.map(drop)
    }

    async fn is_on_screen(&self, view: &View, node: usize) -> Result<bool, Trouble> {
        Ok(!self.locate(view, node).await?.points(self.screen()).is_empty())
    }

    async fn carry(&self, session: &str, from: Point, to: Point) -> Acted {
        for step in 1..=DRAG_STEPS {
            let along = f64::from(step) / f64::from(DRAG_STEPS);
            let point = (from.0 + (to.0 - from.0) * along, from.1 + (to.1 - from.1) * along);
            let moved = match self.native_drag(session, if step == 1 { "dragEnter" } else { "dragOver" }, point) {
                Some(native) => native,
                None => self.mouse("mouseMoved", point, json!({"button": "left", "buttons": 1}))?,
            };
            self.reply::<Value>(moved).await?;
        }
        Ok(())
    }

    /// Sends a drag event, if the page has started a native drag.
    fn native_drag(&self, session: &str, kind: &str, (x, y): Point) -> Option<Call> {
        let data = self.state().drag_data.clone()?;
        Some(self.send(session, "Input.dispatchDragEvent", json!({"type": kind, "x": x, "y": y, "data": data})))
    }

    async fn let_go(&self, session: &str, point: Point, drops: bool) -> Acted {
        let kinds: &[&str] = if drops { &["dragEnter", "dragOver", "drop"] } else { &["dragCancel"] };
        for kind in kinds {
            self.all_delivered(self.native_drag(session, kind, point).into_iter().collect()).await?;
        }
        let released = self.mouse("mouseReleased", point, json!({"button": "left", "buttons": 0, "clickCount": 1}))?;
        self.all_delivered(vec![released, self.send(session, "Input.setInterceptDrags", json!({"enabled": false}))])
            .await
    }

    /// Native panes are scrolled exactly. A wheel event is for what draws its own scrolling, such as a map.
    pub(super) async fn scroll(&mut self, action: &Action, dx: i32, dy: i32) -> Acted {
        let view = self.view().await?;
        let (viewport, _) = view.viewport_and_extent(self.screen());
        let target = action.target.as_deref().map(|target| self.confirm(&view, target)).transpose()?;
        let panes = match target {
            Some(node) => vec![view.content_of(node).unwrap_or(node)],
            None => view.root().into_iter().chain(view.main_panes(viewport)).collect(),
        };
        let mut is_at_end = false;
        for pane in panes {
            match self.run(&self.resolve(&view, pane).await?, "scrollPane", json!([dx, dy])).await?.as_str() {
                Some("moved") => return Ok(()),
                outcome => is_at_end |= outcome == Some("at-end"),
            }
        }
        if !is_at_end {
            let over = match target {
                Some(node) => self.locate(&view, node).await?.points(self.screen()).first().copied(),
                None => None,
            };
            let wheel = json!({"deltaX": dx.clamp(-10_000, 10_000), "deltaY": dy.clamp(-10_000, 10_000)});
            return self
                .all_delivered(vec![self.mouse("mouseWheel", over.unwrap_or(self.screen().centre()), wheel)?])
                .await;
        }
        Err(Trouble::failed("at-end", "it does not scroll any further that way"))
    }
}
