//! Screenshots.

use super::cdp::Call;
use super::{Context, Trouble, paint};
use crate::domain::{Code, Ending, Rect, Shot};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;
use serde_json::json;
use std::time::Duration;

/// A capture that races a navigation can stall for good, so the first try is given up early.
const FIRST_PATIENCE: Duration = Duration::from_secs(4);

#[derive(Deserialize)]
struct Captured {
    data: String,
}

impl Context {
    pub(super) fn order_capture(&self, clip: Option<Rect>, beyond_viewport: bool) -> Result<Call, Trouble> {
        let mut params = json!({"format": "png", "optimizeForSpeed": true, "captureBeyondViewport": beyond_viewport});
        if let Some(Rect { x, y, width, height }) = clip {
            params["clip"] = json!({"x": x, "y": y, "width": width, "height": height, "scale": 1});
        }
        Ok(self.send(&self.tab_session()?, "Page.captureScreenshot", params))
    }

    /// A PNG in base64, as browsers send it and models take it. None while a dialog is open.
    pub async fn screenshot(&mut self, shot: Shot) -> Result<Option<String>, Ending> {
        match self.take_screenshot(shot).await {
            Ok(picture) => Ok(Some(picture)),
            Err(Trouble::Dialog) => Ok(None),
            Err(Trouble::Refused(why)) => Err(Code::Browser.because(format!("no screenshot could be taken: {why}"))),
            Err(trouble) => Err(trouble.ending(&self.limits)),
        }
    }

    async fn take_screenshot(&mut self, Shot { area, marks }: Shot) -> Result<String, Trouble> {
        let view = self.view().await?;
        let (viewport, _) = view.viewport_and_extent(self.screen());
        let has_secrets = !self.secrets.masker.is_empty();
        let before = if has_secrets { Some(self.snapshot().await?) } else { None };
        let picture = self.capture(area, viewport).await?;
        let mut blanks = Vec::new();
        // The page may move between a snapshot and the picture, so whatever either side shows is blanked.
        if let Some(before) = before {
            for side in [before, self.snapshot().await?] {
                let origin = if area == viewport { side.viewport_and_extent(viewport).0 } else { area };
                blanks.extend(side.secret_areas().iter().map(|blank| blank.shifted(-origin.x, -origin.y)));
            }
        }
        let marks = if marks { view.marks_within(area) } else { Vec::new() };
        if blanks.is_empty() && marks.is_empty() {
            return Ok(picture);
        }
        let painting = tokio::task::spawn_blocking(move || {
            anyhow::Ok(STANDARD.encode(paint::paint(&STANDARD.decode(picture)?, area, &blanks, &marks)?))
        });
        painting.await.unwrap_or_else(|panic| Err(panic.into())).map_err(|error| Trouble::Refused(error.to_string()))
    }

    async fn capture(&mut self, area: Rect, viewport: Rect) -> Result<String, Trouble> {
        let clip = (area != viewport).then_some(area);
        let beyond_viewport = area.intersection(&viewport) != Some(area);
        let mut early = clip.is_none().then(|| self.early_capture.take()).flatten();
        let patience = self.limits.browser_timeout.0;
        let mut trouble = Trouble::Unresponsive;
        for patience in [FIRST_PATIENCE.min(patience), FIRST_PATIENCE.min(patience), patience] {
            let call = early.take().map_or_else(|| self.order_capture(clip, beyond_viewport), Ok)?;
            trouble = match self.reply_within::<Captured>(call, patience).await {
                Ok(captured) if captured.data.is_empty() => Trouble::Refused("it came back empty".into()),
                Ok(captured) => return Ok(captured.data),
                Err(trouble @ (Trouble::Refused(_) | Trouble::Unresponsive)) => trouble,
                Err(trouble) => return Err(trouble),
            };
            self.send(&self.tab_session()?, "Page.bringToFront", json!({}));
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Err(trouble)
    }
}
