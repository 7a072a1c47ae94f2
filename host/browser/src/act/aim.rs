//! Brings the pointer onto an element: in view, at rest, enabled, and at a point that nothing covers.

use super::mouse::Mouse;
use super::target::{RetryDelay, Target, obstacle};
use crate::error::{BrowserError, Result};
use crate::observe::backdrops;
use crate::observe::geometry::{HitTest, Located, Point, locate, scroll_into_view};
use bucle_core::{Element, FailureCode, Rect};
use bucle_page::{NodeId, View};
use serde::de::IgnoredAny;
use serde_json::json;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Press,
    /// Any part of it will do, enabled or not.
    Hover,
}

/// The result of one try.
enum Try {
    Ready(Point),
    Again(BrowserError),
}

impl Try {
    fn covered(why: String) -> Self {
        Self::Again(BrowserError::failed(FailureCode::Covered, why))
    }
}

/// Moves the pointer onto the target, and returns that point and the page as it is then.
/// `fixed` is a point of the page that the goal chose.
pub async fn aim(target: &Target<'_>, purpose: Purpose, fixed: Option<Point>) -> Result<(Point, Arc<View>)> {
    let view = target.seen.clone();
    let node = target.find_again(&view, target.element()?)?;
    let mut aiming = Aiming { target, purpose, fixed, view, node, choice: 0, by_label: false };
    let mut patience = RetryDelay::new(target.tabs.limits().target_timeout.0);
    loop {
        let tried = match aiming.try_once(patience.attempts).await {
            // The browser has no box for it: it has been hidden or removed, which a fresh look tells apart.
            Err(refusal @ BrowserError::Refused(_)) => aiming.explain(refusal).await?,
            tried => tried?,
        };
        match tried {
            Try::Ready(point) => return Ok((point, aiming.view)),
            Try::Again(obstacle) => patience.retry(obstacle).await?,
        }
    }
}

/// Waits until the element that gets the input is visible and enabled, for actions that need no pointer.
pub async fn usable(target: &Target<'_>) -> Result<(Arc<View>, NodeId)> {
    let mut patience = RetryDelay::new(target.tabs.limits().target_timeout.0);
    loop {
        let mut view = target.reader.snapshot().await?;
        let node = view.receiver(target.confirm(&view)?);
        if let Some(obstacle) = obstacle(&view, node, true) {
            patience.retry(obstacle).await?;
            continue;
        }
        // A label or a list of suggestions over a field does not stop typing, but a dialog does.
        if backdrops::in_front(target.tabs, &view, &[node]).await?.is_empty() {
            (_, view) = aim(target, Purpose::Hover, None).await?;
        }
        let node = view.receiver(target.confirm(&view)?);
        return Ok((view, node));
    }
}

struct Aiming<'a> {
    target: &'a Target<'a>,
    purpose: Purpose,
    fixed: Option<Point>,
    /// The latest look at the page, and the target in it.
    view: Arc<View>,
    node: NodeId,
    /// Which of the target's points to try.
    choice: usize,
    /// Whether to go for the label, because the field itself is covered.
    by_label: bool,
}

impl Aiming<'_> {
    fn shown(&self) -> NodeId {
        self.view
            .visible_label(self.node)
            .filter(|_| self.by_label)
            .unwrap_or_else(|| self.view.stand_in(self.node))
    }

    fn accepts(&self, hit: NodeId) -> bool {
        let shown = self.shown();
        // The face of a drawn list may leave the pointer to the frame around it.
        let is_face = |field: &Element| field.role == "textbox" && field.is("readonly");
        let frames_it = self.view.parent_element(self.node) == Some(hit) && self.target.element().is_ok_and(is_face);
        self.view.reaches(hit, self.node)
            || frames_it
            || self.view.is_within(self.node, shown) && self.view.reaches(hit, shown)
            || self.purpose == Purpose::Hover && self.view.is_within(hit, self.node)
    }

    async fn look_again(&mut self) -> Result<()> {
        let view = self.target.reader.snapshot().await?;
        self.node = self.target.confirm(&view)?;
        self.view = view;
        Ok(())
    }

    /// Looks for a better reason than the one at hand.
    async fn explain(&mut self, otherwise: BrowserError) -> Result<Try> {
        self.look_again().await?;
        Ok(Try::Again(obstacle(&self.view, self.node, false).unwrap_or(otherwise)))
    }

    /// Three round trips: scroll and measure; move the pointer; hit-test, measure again and look again.
    async fn try_once(&mut self, attempt: usize) -> Result<Try> {
        let tabs = self.target.tabs;
        let element = self.target.element()?;
        let view = self.view.clone();
        let shown = self.shown();

        self.scroll_to(attempt).await?;
        let located = locate(tabs, &view, shown).await?;
        let points = match self.fixed {
            Some((x, y)) => vec![((x - located.page_scroll().0).floor(), (y - located.page_scroll().1).floor())],
            None => located.points(tabs.screen()),
        };
        let chosen = points.get(self.choice).or(points.first());
        let Some(&point) = chosen.filter(|(x, y)| tabs.screen().contains(*x, *y)) else {
            let why = format!("{element} cannot be scrolled into view");
            return self.explain(BrowserError::failed(FailureCode::NotVisible, why)).await;
        };

        // The browser answers a move with the next frame, so the two measurements are a frame apart.
        tabs.reply(Mouse::new(tabs)?.move_to(point)).await?;

        let test = HitTest::order(tabs, &view, &located, point);
        let (relocated, looked) = tokio::join!(locate(tabs, &view, shown), self.look_again());
        if let Err(error) = looked {
            // What the pointer has changed by arriving is a hover's result.
            let has_hovered = self.purpose == Purpose::Hover
                && test.result(tabs, &view).await?.is_some_and(|hit| view.is_within(hit, shown));
            return if has_hovered { Ok(Try::Ready(point)) } else { Err(error) };
        }
        let hit = test.result(tabs, &self.view).await?;
        if let Some(obstacle) = obstacle(&self.view, self.node, self.purpose == Purpose::Press) {
            return Ok(Try::Again(obstacle));
        }
        if !is_at_rest(&located, &relocated?) {
            return Ok(Try::Again(BrowserError::failed(FailureCode::Moving, format!("{element} keeps moving"))));
        }
        if hit.is_some_and(|hit| self.accepts(hit)) {
            return self.confirm_routing(point).await;
        }
        self.choose_another_point(points.iter().map(|point| HitTest::order(tabs, &view, &located, *point)).collect())
            .await?;
        self.name_cover(hit)
    }

    async fn choose_another_point(&mut self, tests: Vec<HitTest>) -> Result<()> {
        for (choice, test) in tests.into_iter().enumerate() {
            if test.result(self.target.tabs, &self.view).await?.is_some_and(|hit| self.accepts(hit)) {
                self.choice = choice;
                return Ok(());
            }
        }
        self.choice = 0;
        self.by_label ^= matches!(self.target.element()?.role.as_str(), "checkbox" | "radio" | "switch");
        Ok(())
    }

    fn name_cover(&self, hit: Option<NodeId>) -> Result<Try> {
        let element = self.target.element()?;
        Ok(Try::covered(match hit {
            Some(hit) if hit != self.node && self.view.is_within(self.node, hit) => {
                format!("the pointer passes through {element}: it is switched off, clipped, or under a decoration")
            }
            Some(hit) => format!("{element} is covered by {}", self.view.describe(self.view.cover(hit, self.node))),
            None => format!("{element} is covered by something that has just appeared"),
        }))
    }

    /// Later tries vary the alignment, since a sticky header or footer covers only one edge.
    async fn scroll_to(&self, attempt: usize) -> Result<()> {
        let tabs = self.target.tabs;
        let view = &self.view;
        let shown = self.shown();
        if let Some((x, y)) = self.fixed {
            let (viewport, _) = view.viewport_and_extent(tabs.screen());
            if !viewport.contains(x, y) {
                let (middle_x, middle_y) = viewport.centre();
                let document = self.target.handle(view, 0).await?;
                document.run::<IgnoredAny>("scrollPane", json!([x - middle_x, y - middle_y])).await?;
                scroll_into_view(tabs, view, shown);
            }
        } else if attempt >= 2 && self.choice == 0 && view.is_element(shown) {
            let alignment = ["center", "end", "start"][(attempt - 2) % 3];
            self.target
                .handle(view, shown)
                .await?
                .run::<()>("bringIntoView", json!([alignment]))
                .await?;
        } else {
            scroll_into_view(tabs, view, shown);
        }
        Ok(())
    }

    /// The browser routes input between processes by the last frame that it drew, which can lag behind the layout.
    async fn confirm_routing(&self, point: Point) -> Result<Try> {
        if self.view.has_several_processes() {
            let handle = self.target.handle(&self.view, self.node).await?;
            if !handle.run::<bool>("isHovered", json!([])).await? {
                return Ok(Try::covered(format!("the pointer does not reach {}", self.target.element()?)));
            }
        }
        Ok(Try::Ready(point))
    }
}

/// A control that pulses or lifts under the pointer counts as at rest, as long as its middle stays put.
fn is_at_rest(before: &Located, after: &Located) -> bool {
    let stays = |(before, after): (&Rect, &Rect)| {
        let ((x, y), (later_x, later_y)) = (before.centre(), after.centre());
        (x - later_x).abs() < 0.1 && (y - later_y).abs() < 0.1
    };
    before.boxes.len() == after.boxes.len() && before.boxes.iter().zip(&after.boxes).all(stays)
}
