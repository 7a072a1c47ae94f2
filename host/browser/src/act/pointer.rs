//! Clicking and hovering.

use super::aim::{Purpose, aim};
use super::mouse::{Button, Mouse, all_delivered};
use super::target::Target;
use crate::error::{BrowserError, Result};
use crate::observe::geometry::{HitTest, Point, locate};
use crate::observe::script;
use bucle_core::FailureCode;
use bucle_page::View;
use std::time::Duration;

/// Menus open only once the pointer has rested on them, most within 300 ms.
const HOVER_TIME: Duration = Duration::from_millis(350);

#[derive(Default)]
pub struct Click {
    /// A point of the page that the goal chose.
    pub point: Option<Point>,
    pub button: Button,
    pub modifiers: u8,
    /// The clicks that follow the first.
    pub repeats: i64,
    /// It takes the focus from a field that was typed into.
    pub leaves_field: bool,
}

pub async fn click(target: &Target<'_>, click: Click) -> Result<()> {
    let tabs = target.tabs;
    let element = target.element()?;
    if element.tag == "option" && element.bounds.area() == 0.0 {
        let why = format!("{element} belongs to a native list; use select on the list");
        return Err(BrowserError::failed(FailureCode::WrongKind, why));
    }
    let (mut point, view) = aim(target, Purpose::Press, click.point).await?;
    if click.button == Button::Middle {
        refuse_paste(target, &view).await?;
    }
    let mut mouse = Mouse::new(tabs)?;
    mouse.button = click.button;
    mouse.modifiers = click.modifiers;
    let mut sent = vec![mouse.press(point, 1)];
    if click.leaves_field && click.point.is_none() {
        all_delivered(tabs, std::mem::take(&mut sent)).await?;
        point = follow(target, &view, point).await.ok().flatten().unwrap_or(point);
    }
    sent.push(mouse.release(point, 1));
    for count in 2..=click.repeats + 1 {
        sent.extend([mouse.press(point, count), mouse.release(point, count)]);
    }
    all_delivered(tabs, sent).await
}

/// On Linux the middle button pastes what was last selected anywhere in the browser, which could be a secret.
async fn refuse_paste(target: &Target<'_>, view: &View) -> Result<()> {
    let subject = target.subject()?;
    let focused = script::focused(target.tabs, view).await?;
    let is_in_field = focused.is_some_and(|node| view.describe(node).is("editable"));
    if subject.is("editable") || is_in_field && subject.link.is_none() {
        let why = "the middle button would paste into a field, which is never allowed";
        return Err(BrowserError::failed(FailureCode::Refused, why));
    }
    Ok(())
}

/// Leaving a field can show its error message, which moves the button from under the pressed pointer.
/// Returns where to let go, if not at `point`.
async fn follow(target: &Target<'_>, view: &View, (x, y): Point) -> Result<Option<Point>> {
    let tabs = target.tabs;
    let node = target.find_again(view, target.element()?)?;
    let located = locate(tabs, view, view.stand_in(node)).await?;
    if located.boxes.iter().any(|area| area.contains(x, y)) {
        return Ok(None);
    }
    let Some(&moved) = located.points(tabs.screen()).first() else { return Ok(None) };
    let hit = HitTest::order(tabs, view, &located, moved).result(tabs, view).await?;
    Ok(hit.is_some_and(|hit| view.reaches(hit, node)).then_some(moved))
}

pub async fn hover(target: &Target<'_>) -> Result<()> {
    aim(target, Purpose::Hover, target.action.verb.point()).await?;
    tokio::time::sleep(HOVER_TIME).await;
    Ok(())
}
