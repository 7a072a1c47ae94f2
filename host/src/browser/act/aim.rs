//! Brings the pointer onto an element: in view, at rest, enabled, and at a point that nothing covers.

use super::geometry::{Located, Point};
use super::recheck::{Patience, obstacle, target_of};
use crate::browser::page::{NodeId, View};
use crate::browser::{Context, Trouble};
use crate::domain::Action;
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
    Again(Trouble),
}

struct Aiming<'a> {
    action: &'a Action,
    purpose: Purpose,
    /// A point of the page that the goal chose.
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
        self.view.visible_label(self.node).filter(|_| self.by_label).unwrap_or_else(|| self.view.stand_in(self.node))
    }

    fn accepts(&self, hit: NodeId) -> bool {
        let shown = self.shown();
        self.view.reaches(hit, self.node)
            || self.view.is_within(self.node, shown) && self.view.reaches(hit, shown)
            || self.purpose == Purpose::Hover && self.view.is_within(hit, self.node)
    }
}

impl Context {
    /// Moves the pointer onto the action's target, and returns that point and the page as it is then.
    pub(super) async fn aim(
        &mut self,
        action: &Action,
        purpose: Purpose,
        fixed: Option<Point>,
    ) -> Result<(Point, Arc<View>), Trouble> {
        let view = self.view().await?;
        let node = self.confirm(&view, target_of(action)?)?;
        let mut aiming = Aiming { action, purpose, fixed, view, node, choice: 0, by_label: false };
        let mut patience = Patience::new(self.limits.target_timeout.0);
        loop {
            let tried = match self.try_to_aim(&mut aiming, patience.attempts).await {
                // The browser has no box for it: it has been hidden or removed, which a fresh look tells apart.
                Err(Trouble::Refused(why)) => {
                    self.look_again(&mut aiming).await?;
                    Try::Again(obstacle(&aiming.view, aiming.node, false).unwrap_or(Trouble::Refused(why)))
                }
                tried => tried?,
            };
            match tried {
                Try::Ready(point) => return Ok((point, aiming.view)),
                Try::Again(obstacle) => patience.retry(obstacle).await?,
            }
        }
    }

    async fn look_again(&self, aiming: &mut Aiming<'_>) -> Result<(), Trouble> {
        aiming.view = self.snapshot().await?;
        aiming.node = self.confirm_action(&aiming.view, aiming.action)?;
        Ok(())
    }

    /// Three round trips: scroll and measure; move the pointer; hit-test, measure again and look again.
    async fn try_to_aim(&self, aiming: &mut Aiming<'_>, attempt: usize) -> Result<Try, Trouble> {
        let (view, shown) = (aiming.view.clone(), aiming.shown());
        let target = target_of(aiming.action)?;
        self.scroll_to(aiming, attempt).await?;
        let located = self.locate(&view, shown).await?;
        let points = match aiming.fixed {
            Some((x, y)) => vec![((x - located.page_scroll().0).floor(), (y - located.page_scroll().1).floor())],
            None => located.points(self.screen()),
        };
        let Some(&point) = points.get(aiming.choice).or(points.first()).filter(|(x, y)| self.screen().contains(*x, *y))
        else {
            self.look_again(aiming).await?;
            let off_screen = Trouble::failed("not-visible", format!("{target} cannot be scrolled into view"));
            return Ok(Try::Again(obstacle(&aiming.view, aiming.node, false).unwrap_or(off_screen)));
        };
        // The browser answers a move with the next frame, so the two measurements are a frame apart.
        self.reply::<serde_json::Value>(self.mouse("mouseMoved", point, json!({}))?).await?;
        let hits = self.order_hits(&view, &located, point);
        let (relocated, looked) = tokio::join!(self.locate(&view, shown), self.look_again(aiming));
        if let Err(trouble) = looked {
            // What the pointer has changed by arriving is a hover's result.
            let has_hovered = aiming.purpose == Purpose::Hover
                && self.hit(&view, hits).await?.is_some_and(|hit| view.is_within(hit, shown));
            return if has_hovered { Ok(Try::Ready(point)) } else { Err(trouble) };
        }
        let hit = self.hit(&aiming.view, hits).await?;
        if let Some(obstacle) = obstacle(&aiming.view, aiming.node, aiming.purpose == Purpose::Press) {
            return Ok(Try::Again(obstacle));
        }
        if !is_at_rest(&located, &relocated?) {
            return Ok(Try::Again(Trouble::failed("moving", format!("{target} keeps moving"))));
        }
        if hit.is_some_and(|hit| aiming.accepts(hit)) {
            return self.confirm_routing(aiming, point).await;
        }
        let tests: Vec<_> = points.iter().map(|point| self.order_hits(&view, &located, *point)).collect();
        let mut uncovered = None;
        for (choice, test) in tests.into_iter().enumerate() {
            uncovered =
                uncovered.or(self.hit(&aiming.view, test).await?.filter(|hit| aiming.accepts(*hit)).map(|_| choice));
        }
        aiming.by_label ^= uncovered.is_none() && matches!(target.role.as_str(), "checkbox" | "radio" | "switch");
        aiming.choice = uncovered.unwrap_or(0);
        if hit.is_some_and(|hit| hit != aiming.node && aiming.view.is_within(aiming.node, hit)) {
            let why =
                format!("the pointer passes through {target}: it is switched off, clipped, or under a decoration");
            return Ok(Try::Again(Trouble::failed("covered", why)));
        }
        let cover = hit.map(|hit| aiming.view.describe(aiming.view.cover(hit, aiming.node)).to_string());
        let cover = cover.unwrap_or_else(|| "something that has just appeared".into());
        Ok(Try::Again(Trouble::failed("covered", format!("{target} is covered by {cover}"))))
    }

    /// Later tries vary the alignment, since a sticky header or footer covers only one edge.
    async fn scroll_to(&self, aiming: &Aiming<'_>, attempt: usize) -> Result<(), Trouble> {
        let (view, shown) = (&aiming.view, aiming.shown());
        if let Some((x, y)) = aiming.fixed {
            let (viewport, _) = view.viewport_and_extent(self.screen());
            if !viewport.contains(x, y) {
                let (middle_x, middle_y) = viewport.centre();
                self.run(&self.resolve(view, 0).await?, "scrollPane", json!([x - middle_x, y - middle_y])).await?;
                self.about_node(view, shown, "DOM.scrollIntoViewIfNeeded");
            }
        } else if attempt >= 2 && aiming.choice == 0 && view.is_element(shown) {
            let alignment = ["center", "end", "start"][(attempt - 2) % 3];
            self.run(&self.resolve(view, shown).await?, "bringIntoView", json!([alignment])).await?;
        } else {
            self.about_node(view, shown, "DOM.scrollIntoViewIfNeeded");
        }
        Ok(())
    }

    /// The browser routes input between processes by the last frame that it drew, which can lag behind the layout.
    async fn confirm_routing(&self, aiming: &Aiming<'_>, point: Point) -> Result<Try, Trouble> {
        if !aiming.view.has_several_processes() {
            return Ok(Try::Ready(point));
        }
        let object = self.resolve(&aiming.view, aiming.node).await?;
        Ok(match self.run(&object, "isHovered", json!([])).await? == true {
            true => Try::Ready(point),
            false => Try::Again(Trouble::failed(
                "covered",
                format!("the pointer does not reach {}", target_of(aiming.action)?),
            )),
        })
    }
}

/// A control that pulses or lifts under the pointer counts as at rest, as long as its middle stays put.
fn is_at_rest(before: &Located, after: &Located) -> bool {
    let stays = |(before, after): (&crate::domain::Rect, &crate::domain::Rect)| {
        let ((x, y), (later_x, later_y)) = (before.centre(), after.centre());
        (x - later_x).abs() < 0.1 && (y - later_y).abs() < 0.1
    };
    before.boxes.len() == after.boxes.len() && before.boxes.iter().zip(&after.boxes).all(stays)
}
