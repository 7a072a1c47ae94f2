//! Native panes are scrolled exactly. A wheel event is for what draws its own scrolling, such as a map.

use super::mouse::{Mouse, all_delivered};
use super::target::Target;
use crate::error::{BrowserError, Result};
use crate::observe::geometry::locate;
use bucle_core::FailureCode;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Scrolled {
    Moved,
    AtEnd,
    NoPane,
}

/// `screens`, where given, is the distance in the pane's own size.
pub async fn scroll(target: &Target<'_>, pixels: (i32, i32), screens: Option<(f64, f64)>, modifiers: u8) -> Result<()> {
    let tabs = target.tabs;
    let view = &target.seen;
    let (viewport, _) = view.viewport_and_extent(tabs.screen());
    let named = target
        .action
        .target
        .as_deref()
        .map(|element| target.find_again(view, element))
        .transpose()?;
    let point = target.action.verb.point();
    let is_on_drawing = point.is_some() && target.action.target.as_ref().is_some_and(|over| over.tag == "canvas");
    let panes = match named {
        _ if modifiers != 0 || is_on_drawing => Vec::new(),
        Some(node) if point.is_some() => [Some(node), view.root()].into_iter().flatten().collect(),
        Some(node) => vec![view.content_of(node).unwrap_or(node)],
        None => view.root().into_iter().chain(view.main_panes(viewport)).collect(),
    };
    let mut is_at_end = false;
    for pane in panes {
        match target
            .handle(view, pane)
            .await?
            .run("scrollPane", json!([pixels.0, pixels.1, screens]))
            .await?
        {
            Scrolled::Moved => return Ok(()),
            Scrolled::AtEnd => is_at_end = true,
            Scrolled::NoPane => {}
        }
    }
    if is_at_end {
        return Err(BrowserError::failed(FailureCode::AtEnd, "it does not scroll any further that way"));
    }
    let over = match (point, named) {
        (Some((x, y)), _) if viewport.contains(x, y) => Some((x - viewport.x, y - viewport.y)),
        (Some(_), _) => return Err(BrowserError::failed(FailureCode::NotVisible, "that point is not on screen")),
        (None, Some(node)) => locate(tabs, view, node).await?.points(tabs.screen()).first().copied(),
        (None, None) => None,
    };
    let mut mouse = Mouse::new(tabs)?;
    mouse.modifiers = modifiers;
    all_delivered(tabs, [mouse.wheel(over.unwrap_or(tabs.screen().centre()), pixels)]).await
}
