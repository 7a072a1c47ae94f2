//! Native panes are scrolled exactly. A wheel event is for what draws its own scrolling, such as a map.

use super::mouse::{Mouse, all_delivered};
use super::target::Target;
use crate::browser::error::{BrowserError, Result};
use crate::browser::observe::geometry::locate;
use crate::domain::FailureCode;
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
pub async fn scroll(target: &Target<'_>, pixels: (i32, i32), screens: Option<(f64, f64)>) -> Result<()> {
    let tabs = target.tabs;
    let view = &target.seen;
    let (viewport, _) = view.viewport_and_extent(tabs.screen());
    let named = target
        .action
        .target
        .as_deref()
        .map(|element| target.find_again(view, element))
        .transpose()?;
    let panes = match named {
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
    let over = match named {
        Some(node) => locate(tabs, view, node).await?.points(tabs.screen()).first().copied(),
        None => None,
    };
    all_delivered(tabs, [Mouse::new(tabs)?.wheel(over.unwrap_or(tabs.screen().centre()), pixels)]).await
}
