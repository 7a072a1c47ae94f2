//! Screenshots.
//!
//! A goal that showed the viewport in one step will likely do so in the next, so that picture is ordered ahead, while
//! the page is still being watched for quiet, just after a snapshot. It is used only if nothing has stirred since and
//! the step's own snapshot is exactly the same, so it shows what the step reads. A large page is read ahead too, and
//! a stamp takes the place of the second snapshot.

use super::picture::{Overlay, Picture, blank_picture};
use super::reader::{Detail, Reader, order_snapshot};
use super::stamp::Timing;
use crate::error::{BrowserError, Result};
use crate::tabs::{State, Tabs};
use bucle_core::{Rect, Shot};
use bucle_page::{ProcessSnapshot, View};
use chromiumoxide::cdp::browser_protocol::page::{
    BringToFrontParams, CaptureScreenshotFormat, CaptureScreenshotParams, Viewport,
};
use futures_util::future::{BoxFuture, FutureExt, Shared};
use std::{sync::Arc, time::Duration};
use tokio::sync::watch;
use tokio::time::Instant;

/// A capture that races a navigation can stall for good, so the first tries are given up early.
const FIRST_PATIENCE: Duration = Duration::from_secs(4);
/// Lets a navigation that an action has caused announce itself first.
const HEAD_START: Duration = Duration::from_millis(4);
const MAX_GUESSES: u32 = 2;

/// A picture that was ordered during the quiet, and the snapshot that tells what it shows.
struct PrefetchedPicture {
    at: Instant,
    session: String,
    snapshot: Shared<BoxFuture<'static, Result<Arc<ProcessSnapshot>>>>,
    picture: Picture,
}

/// A picture of a large page from during the quiet, and the reading that goes with it.
struct EarlyPicture {
    at: Instant,
    view: Arc<View>,
    picture: Picture,
}

fn marks_on_screen(view: &View, screen: Rect) -> Overlay {
    let (area, _) = view.viewport_and_extent(screen);
    Overlay { area, blanks: Vec::new(), marks: view.marks_within(area) }
}

/// For a person who watches. It leaves the run's own reading and marks alone.
pub async fn picture_of_viewport(tabs: &Arc<Tabs>) -> Result<String> {
    let reader = Reader::new(tabs.clone());
    let view = reader.snapshot().await?;
    let (area, _) = view.viewport_and_extent(tabs.screen());
    Camera::new(tabs.clone())
        .take(&reader, &view, Shot { area, marks: false, zoom: None })
        .await
}

pub struct Camera {
    tabs: Arc<Tabs>,
    /// Whether the viewport was asked for in the step before, and in this one.
    was_wanted: bool,
    is_wanted: bool,
    /// Whether it was to be marked, when it was last asked for.
    is_marked: bool,
    /// Whether the page has just drawn what the last action did.
    pub has_fresh_frame: bool,
    /// This step's picture of the viewport.
    ordered: Option<Picture>,
    guess: Option<PrefetchedPicture>,
    early: Option<EarlyPicture>,
    guesses: u32,
}

impl Camera {
    pub fn new(tabs: Arc<Tabs>) -> Self {
        Self {
            tabs,
            was_wanted: false,
            is_wanted: false,
            is_marked: false,
            has_fresh_frame: false,
            ordered: None,
            guess: None,
            early: None,
            guesses: 0,
        }
    }

    pub fn begin_step(&mut self) {
        self.was_wanted = std::mem::take(&mut self.is_wanted);
        self.ordered = None;
        self.guesses = 0;
    }

    /// With secrets, a picture has to lie between two snapshots that say what to blank.
    fn has_secrets(&self) -> bool {
        !self.tabs.options.secrets.masker.is_empty()
    }

    fn order(&self, clip: Option<Shot>, beyond_viewport: bool) -> Result<Picture> {
        let params = CaptureScreenshotParams {
            format: Some(CaptureScreenshotFormat::Png),
            optimize_for_speed: Some(true),
            capture_beyond_viewport: Some(beyond_viewport),
            clip: clip.map(|Shot { area: Rect { x, y, width, height }, zoom, .. }| Viewport {
                x,
                y,
                width,
                height,
                scale: zoom.unwrap_or(1.0),
            }),
            ..Default::default()
        };
        Ok(Picture::new(self.tabs.send(&self.tabs.session()?, params)))
    }

    /// Called while only the quiet is waited for. Returns when to call again, if that could help.
    pub fn use_quiet(
        &mut self,
        reader: &Reader,
        last_view: Option<&View>,
        quiet_since: Instant,
    ) -> Result<Option<Instant>> {
        let has_fresh_guess = self.guess.as_ref().is_some_and(|guess| guess.at > quiet_since);
        if !self.is_wanted || has_fresh_guess || self.guesses >= MAX_GUESSES || self.has_secrets() {
            return Ok(None);
        }
        if !last_view.is_some_and(|view| view.is_still()) {
            return Ok(None);
        }
        let at = Instant::now();
        if at < quiet_since + HEAD_START {
            return Ok(Some(quiet_since + HEAD_START));
        }
        let session = self.tabs.session()?;
        self.tabs.count_elements();
        let call = order_snapshot(&self.tabs, &session, Detail::ForOutline);
        let own_session = session.clone();
        let snapshot =
            async { Ok(Arc::new(ProcessSnapshot { session: own_session, owner: None, snapshot: call.await? })) };
        let snapshot = snapshot.boxed().shared();
        let mut picture = self.order(None, false)?;
        if let Some(view_of) = reader.on_trial().filter(|_| self.is_marked) {
            let snapshot = snapshot.clone();
            let screen = self.tabs.screen();
            picture.draw_ahead(async move { Some(marks_on_screen(&view_of(&*snapshot.await.ok()?), screen)) });
        }
        self.guess = Some(PrefetchedPicture { at, session, snapshot, picture });
        self.guesses += 1;
        Ok(None)
    }

    fn mark_ahead(&self, picture: &mut Picture, view: &View) {
        if self.is_marked {
            picture.draw_ahead(std::future::ready(Some(marks_on_screen(view, self.tabs.screen()))));
        }
    }

    /// Reads a large page whenever a quiet begins, until `quiet_since` is closed.
    pub async fn read_ahead(
        &mut self,
        reader: &Reader,
        mut quiet_since: watch::Receiver<Option<Instant>>,
    ) -> Result<()> {
        let mut read_at = None;
        while self.guesses < MAX_GUESSES
            && quiet_since.wait_for(|since| *since > read_at).await.is_ok()
            && quiet_since.has_changed().is_ok()
        {
            // Whatever this stamp misses, the step's own will show.
            let timing = if std::mem::take(&mut self.has_fresh_frame) { Timing::AtOnce } else { Timing::AtNextFrame };
            if timing == Timing::AtNextFrame {
                tokio::time::sleep(HEAD_START).await;
            }
            self.guesses += 1;
            let Some(stamp) = reader.stamp(timing).await? else { break };
            let at = *read_at.insert(Instant::now());
            let picture = (self.is_wanted && !self.has_secrets()).then(|| self.order(None, false)).transpose()?;
            let view = reader.read_at(Some(stamp)).await?;
            if let Some(mut picture) = picture.filter(|_| view.is_still()) {
                self.mark_ahead(&mut picture, &view);
                let is_outdated = |state: &mut State| (state.last_activity > at || state.is_navigating()).then_some(());
                tokio::select! {
                    arrival = self.tabs.reply_within(picture.arrival(), FIRST_PATIENCE) => arrival?,
                    () = self.tabs.until(is_outdated) => continue,
                };
                self.early = Some(EarlyPicture { at, view, picture });
            }
        }
        Ok(())
    }

    async fn read_large_page(&mut self, reader: &Reader) -> Result<Arc<View>> {
        let last_activity = self.tabs.state().last_activity;
        let Some(early) = self.early.take().filter(|early| early.at > last_activity) else {
            let stamp = reader.stamp(Timing::AtNextFrame).await?;
            return self.with_new_picture(reader.read_at(stamp)).await;
        };
        let stamp = reader.stamp(Timing::AtOnce).await?;
        match reader.kept_at(stamp.as_ref()).await? {
            Some(view) if Arc::ptr_eq(&view, &early.view) => {
                self.ordered = Some(early.picture);
                Ok(view)
            }
            Some(view) => self.with_new_picture(async { Ok(view) }).await,
            None => self.with_new_picture(reader.read_afresh(stamp)).await,
        }
    }

    /// Reads the page, and sees to it that a picture of the same moment is on its way.
    pub async fn read_with_picture(&mut self, reader: &Reader) -> Result<Arc<View>> {
        self.ordered = None;
        if reader.is_page_large() {
            return self.read_large_page(reader).await;
        }
        let session = self.tabs.session()?;
        let last_activity = self.tabs.state().last_activity;
        let Some(guess) = self.guess.take().filter(|guess| guess.at > last_activity && guess.session == session) else {
            return self.with_new_picture(reader.read_at(None)).await;
        };
        let processes = super::snapshot_processes(&self.tabs, Detail::ForOutline).await?;
        let earlier = self.tabs.reply(guess.snapshot).await.ok();
        let is_same = matches!((&processes[..], earlier), ([only], Some(earlier)) if only.snapshot == earlier.snapshot);
        let view = reader.take_in(processes, None);
        if !is_same || !view.is_still() {
            return self.with_new_picture(async { Ok(view) }).await;
        }
        self.ordered = Some(guess.picture);
        Ok(view)
    }

    /// Has the browser draw while the page is being read, if a picture will likely be asked for.
    async fn with_new_picture(&mut self, reading: impl Future<Output = Result<Arc<View>>>) -> Result<Arc<View>> {
        if !self.was_wanted || self.has_secrets() {
            return reading.await;
        }
        let mut picture = self.order(None, false)?;
        let view = reading.await?;
        self.mark_ahead(&mut picture, &view);
        self.ordered = Some(picture);
        Ok(view)
    }

    /// A PNG in base64, with secrets blanked and marks drawn.
    pub async fn take(&mut self, reader: &Reader, view: &View, shot: Shot) -> Result<String> {
        let Shot { area, marks, .. } = shot;
        // Chromium draws no frame of such a page, so a capture would never be answered.
        if view.has_no_body() {
            return blank_picture(shot);
        }
        let (viewport, _) = view.viewport_and_extent(self.tabs.screen());
        let tabs = self.tabs.clone();
        let _turn = tabs.camera_turn.lock().await;
        let before = if self.has_secrets() { Some(reader.snapshot().await?) } else { None };
        let picture = self.capture(shot, viewport).await?;
        let mut blanks = Vec::new();
        // The page may move between a snapshot and the picture, so whatever either side shows is blanked.
        if let Some(before) = before {
            for side in [before, reader.snapshot().await?] {
                let origin = if area == viewport { side.viewport_and_extent(viewport).0 } else { area };
                blanks.extend(side.secret_areas().iter().map(|blank| blank.shifted(-origin.x, -origin.y)));
            }
        }
        let marks = if marks { view.marks_within(area) } else { Vec::new() };
        picture.with(Overlay { area, blanks, marks }).await
    }

    /// Waits until the picture has arrived.
    async fn capture(&mut self, shot: Shot, viewport: Rect) -> Result<Picture> {
        let area = shot.area;
        let clip = (area != viewport || shot.zoom.is_some()).then_some(shot);
        let beyond_viewport = area.intersection(&viewport) != Some(area);
        if clip.is_none() {
            self.is_wanted = true;
            self.is_marked = shot.marks;
        }
        let mut ordered = self.ordered.take_if(|_| clip.is_none());
        let longest = self.tabs.patience();
        let mut last_error = BrowserError::Unresponsive;
        for patience in [FIRST_PATIENCE.min(longest), FIRST_PATIENCE.min(longest), longest] {
            let picture = ordered.take().map_or_else(|| self.order(clip, beyond_viewport), Ok)?;
            last_error = match self.tabs.reply_within(picture.arrival(), patience).await {
                Ok(()) => return Ok(picture),
                Err(error @ (BrowserError::Refused(_) | BrowserError::Unresponsive)) => error,
                Err(error) => return Err(error),
            };
            self.tabs.send_and_forget(&self.tabs.session()?, BringToFrontParams {});
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Err(last_error)
    }
}
