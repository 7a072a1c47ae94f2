//! A screenshot that is on its way. Marking one takes as long as reading a small page, so that can be begun ahead too.

use super::paint::paint;
use crate::connection::Call;
use crate::error::{BrowserError, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::{Rect, Shot};
use chromiumoxide::cdp::browser_protocol::page::CaptureScreenshotReturns;
use futures_util::future::{BoxFuture, FutureExt, Shared};
use std::sync::Arc;
use tokio_util::task::AbortOnDropHandle;

/// What to draw on a picture of `area`, relative to it.
#[derive(Clone, PartialEq)]
pub struct Overlay {
    pub area: Rect,
    pub blanks: Vec<Rect>,
    pub marks: Vec<(u32, Rect)>,
}

impl Overlay {
    /// Takes and gives a PNG in base64.
    async fn drawn_on(self, png: Arc<str>) -> Result<String> {
        if self.blanks.is_empty() && self.marks.is_empty() {
            return Ok(png.to_string());
        }
        let painting = tokio::task::spawn_blocking(move || {
            let painted = paint(&STANDARD.decode(&*png)?, self.area, &self.blanks, &self.marks)?;
            anyhow::Ok(STANDARD.encode(painted))
        });
        let painted = painting.await.unwrap_or_else(|panic| Err(panic.into()));
        painted.map_err(|error| BrowserError::Refused(error.to_string()))
    }
}

pub struct Picture {
    plain: Shared<BoxFuture<'static, Result<Arc<str>>>>,
    drawn_ahead: Option<AbortOnDropHandle<Option<(Overlay, String)>>>,
}

impl Picture {
    pub fn new(capture: Call<CaptureScreenshotReturns>) -> Self {
        let plain = async {
            match String::from(capture.await?.data) {
                png if png.is_empty() => Err(BrowserError::Refused("it came back empty".into())),
                png => Ok(png.into()),
            }
        };
        Self { plain: plain.boxed().shared(), drawn_ahead: None }
    }

    /// Waits for as long as it takes: callers bring the deadline.
    pub async fn arrival(&self) -> Result<()> {
        self.plain.clone().await.map(drop)
    }

    /// Draws what will likely be asked for, as soon as that is known and the picture is here.
    pub fn draw_ahead(&mut self, expected: impl Future<Output = Option<Overlay>> + Send + 'static) {
        let plain = self.plain.clone();
        let drawing = tokio::spawn(async move {
            let overlay = expected.await?;
            let drawn = overlay.clone().drawn_on(plain.await.ok()?).await.ok()?;
            Some((overlay, drawn))
        });
        self.drawn_ahead = Some(AbortOnDropHandle::new(drawing));
    }

    /// For a picture that has arrived.
    pub async fn with(self, overlay: Overlay) -> Result<String> {
        if let Some(drawing) = self.drawn_ahead
            && let Ok(Some((expected, drawn))) = drawing.await
            && expected == overlay
        {
            return Ok(drawn);
        }
        overlay.drawn_on(self.plain.await?).await
    }
}

/// A white PNG in base64, of the size that a capture would have.
pub fn blank_picture(shot: Shot) -> Result<String> {
    let pixels = |length: f64| (length * shot.zoom.unwrap_or(1.0)).round().max(1.0) as u32;
    let (width, height) = (pixels(shot.area.width), pixels(shot.area.height));
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let white = vec![u8::MAX; 3 * width as usize * height as usize];
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(&white));
    written.map_err(|error| BrowserError::Refused(error.to_string()))?;
    Ok(STANDARD.encode(png))
}
