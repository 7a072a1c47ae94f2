//! Reads the page, once per step, and answers questions from that reading.

pub mod backdrops;
mod camera;
pub mod geometry;
mod paint;
mod picture;
mod reader;
mod remarks;
pub mod script;
mod stamp;
mod surroundings;

pub use camera::picture_of_viewport;
pub use reader::{Detail, Reader, snapshot_processes};
pub use surroundings::Surroundings;

use super::error::{BrowserError, Result};
use super::lesson::{self, ShownStep};
use super::tabs::{STUB, Tabs};
use bucle_core::{Action, Answer, FailureCode, Limit, LoadState, Loading, Masker, Message, Overview, Question, Shot};
use bucle_page::{NodeId, View};
use camera::Camera;
use chromiumoxide::cdp::browser_protocol::page::BringToFrontParams;
use remarks::Announcement;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use tokio::time::Instant;

pub struct Observer {
    pub tabs: Arc<Tabs>,
    pub reader: Reader,
    camera: Camera,
    /// The page as this step saw it.
    view: Option<Arc<View>>,
    /// The same for imposed policies, once one has asked.
    unmasked_view: Option<Arc<View>>,
    /// What the page announced before that reading.
    announcements: Vec<Announcement>,
    /// How many of the announcements since then came before the action.
    old_announcements: AtomicUsize,
    /// The document that the last reading found with nothing drawn. It is not waited for twice.
    undrawn: Option<u32>,
    /// How the page stood just before it was read. What arrives later is not in the reading.
    loading: Loading,
    front_tab: u32,
    /// What a person did in this step.
    shown: Option<Action>,
    /// Set if the view is from before that. The browser can then tell nothing more about it.
    past: Option<Surroundings>,
}

impl Observer {
    pub fn new(tabs: Arc<Tabs>) -> Self {
        Self {
            reader: Reader::new(tabs.clone()),
            camera: Camera::new(tabs.clone()),
            tabs,
            view: None,
            unmasked_view: None,
            announcements: Vec::new(),
            old_announcements: AtomicUsize::new(0),
            undrawn: None,
            loading: Loading::default(),
            front_tab: 1,
            shown: None,
            past: None,
        }
    }

    /// Forgets the last step's reading.
    pub fn begin_step(&mut self) {
        self.view = None;
        self.shown = None;
        self.past = None;
        self.unmasked_view = None;
        self.camera.begin_step();
    }

    /// What the page has announced up to now is not the doing of the action that follows.
    pub fn note_old_announcements(&self) {
        self.old_announcements.store(self.tabs.state().announcements.len(), Ordering::Relaxed);
    }

    /// The page that the goal and the policies saw. Before the first step, it is an empty one.
    pub fn seen(&self) -> Arc<View> {
        self.view.clone().unwrap_or_default()
    }

    pub async fn answer(&mut self, question: &Question) -> Result<Answer> {
        let view = self.view().await?;
        self.answer_from(view, &self.tabs.options.secrets.masker, question).await
    }

    pub async fn answer_unmasked(&mut self, question: &Question) -> Result<Answer> {
        let masked = self.view().await?;
        let view = match self.unmasked_view.clone() {
            Some(view) => view,
            None if self.past.is_some() => masked,
            None => match self.reader.read_unmasked(&masked).await {
                Err(BrowserError::Dialog) => masked,
                read => Arc::new(read?),
            },
        };
        self.unmasked_view = Some(view.clone());
        self.answer_from(view, &Masker::default(), question).await
    }

    async fn answer_from(&self, view: Arc<View>, masker: &Masker, question: &Question) -> Result<Answer> {
        let masked = |it: &Announcement| Announcement { text: masker.mask(&it.text).into(), is_old: it.is_old };
        let alerts = || remarks::alerts(&view, &Vec::from_iter(self.announcements.iter().map(masked)));
        let found = match question {
            Question::Overview => return Ok(Answer::Overview(Arc::new(self.overview(&view, masker)))),
            Question::Text => return Ok(Answer::Text(view.text().into())),
            Question::Outline { budget } => return Ok(Answer::Text(self.outline(&view, *budget).await?.into())),
            Question::Search { words, budget } => {
                // Masked first, or the search could test a guess at a secret.
                let outline = masker.mask(&view.whole_outline()).into_owned();
                return Ok(Answer::Text(bucle_page::search(&outline, words, *budget as usize).into()));
            }
            Question::Part { id, budget } => {
                let outline = view.by_id(*id).map(|node| view.outline_of(node, *budget as usize));
                return Ok(Answer::Text(outline.unwrap_or_default().into()));
            }
            Question::Console { all } => return Ok(Answer::Lines(self.tabs.state().page_log.console(*all, masker))),
            Question::Requests { all, with_static } => {
                return Ok(Answer::Lines(self.tabs.state().page_log.requests(*all, *with_static, masker)));
            }
            Question::AlertDetails => return Ok(Answer::Alerts(alerts())),
            Question::Alerts => return Ok(Answer::Lines(alerts().iter().map(ToString::to_string).collect())),
            Question::Downloads => {
                return Ok(Answer::Lines(
                    self.tabs.state().downloads.kept.iter().map(|file| file.name.clone()).collect(),
                ));
            }
            Question::Writes => return Ok(Answer::Writes(self.tabs.ledger().writes())),
            Question::DownloadText { .. } => return Ok(Answer::Refused("a download is no part of the page".into())),
            Question::Shown => return Ok(Answer::Shown(self.shown.clone().map(Box::new))),
            Question::At { x, y } if self.past.is_some() => Ok(Vec::from_iter(view.smallest_at(*x, *y))),
            Question::Focused if self.past.is_some() => Ok(Vec::new()),
            Question::Controls => Ok(view.controls().to_vec()),
            Question::Find { name, kind } => self.foremost(&view, view.find(name, kind)).await,
            Question::Query { css, within } => match view.query(css, *within) {
                Ok(found) => Ok(found),
                Err(why) => return Ok(Answer::Refused(why)),
            },
            Question::ById { id } => Ok(Vec::from_iter(view.by_id(*id))),
            Question::ByMark { mark } => Ok(Vec::from_iter(view.by_mark(*mark))),
            Question::Parent { id } => Ok(Vec::from_iter(view.by_id(*id).and_then(|node| view.parent_element(node)))),
            Question::Receiver { id } => Ok(Vec::from_iter(view.by_id(*id).map(|node| view.receiver(node)))),
            Question::At { x, y } => geometry::node_at(&self.tabs, &view, *x, *y).await.map(Vec::from_iter),
            Question::Focused => script::focused(&self.tabs, &view).await.map(Vec::from_iter),
        };
        match found {
            Ok(nodes) => Ok(view.describe_all(&nodes)),
            Err(BrowserError::Refused(_) | BrowserError::Dialog) => Ok(Answer::Elements(Vec::new())),
            Err(error) => Err(error),
        }
    }

    pub async fn screenshot(&mut self, shot: Shot) -> Result<String> {
        let view = self.view().await?;
        // As behind a dialog, the page that the step sees cannot be pictured.
        if self.past.is_some() {
            return Err(BrowserError::Dialog);
        }
        if shot.marks {
            backdrops::find_cover(&self.tabs, &view).await?;
        }
        self.camera.take(&self.reader, &view, shot).await
    }

    async fn outline(&self, view: &View, budget: Option<u32>) -> Result<String> {
        let remarks = remarks::on_loading(self.loading, view);
        let (viewport, _) = view.viewport_and_extent(self.tabs.screen());
        let closing = remarks::on_fading(view, viewport);
        let Some(budget) = budget else { return Ok(remarks + &view.whole_outline() + closing) };
        if self.past.is_none() {
            backdrops::find_cover(&self.tabs, view).await?;
        }
        let outline = view.outline((budget as usize).saturating_sub(remarks.len() + closing.len()), viewport);
        Ok(remarks + &outline + closing)
    }

    /// Of equal candidates, those behind a backdrop drop out, unless all are.
    async fn foremost(&self, view: &View, ties: Vec<NodeId>) -> Result<Vec<NodeId>> {
        if ties.len() <= 1 || self.past.is_some() {
            return Ok(ties);
        }
        let in_front = backdrops::in_front(&self.tabs, view, &ties).await?;
        Ok(if in_front.is_empty() { ties } else { in_front })
    }

    fn overview(&self, view: &View, masker: &Masker) -> Overview {
        let now = || Surroundings { loading: self.loading, ..Surroundings::of(&self.tabs.state()) };
        self.past.clone().unwrap_or_else(now).overview(view, masker, self.tabs.screen())
    }

    /// With `has_drawn`, the action has waited for a frame that shows what it did.
    pub async fn settle_after_action(&mut self, has_drawn: bool) -> Result<()> {
        script::release_all(&self.tabs)?;
        self.camera.has_fresh_frame = has_drawn;
        self.settle().await?;
        self.tabs.leave_ungranted_page().await?;
        self.wait_for_first_content().await
    }

    async fn settle(&mut self) -> Result<()> {
        let Self { tabs, reader, camera, view, .. } = self;
        if !reader.is_page_large() {
            return tabs.settle(|quiet_since| camera.use_quiet(reader, view.as_deref(), quiet_since)).await;
        }
        let (quiet, quiet_since) = tokio::sync::watch::channel(None);
        let settling = tabs.settle(move |since| {
            quiet.send_replace(Some(since));
            Ok(None)
        });
        let reading = async {
            // What keeps the page from being read ahead is met again when the step reads it.
            let _ = camera.read_ahead(reader, quiet_since).await;
            Ok(())
        };
        tokio::try_join!(settling, reading).map(drop)
    }

    /// A page that is held up by a slow script or server shows nothing, and must not pass for an empty page.
    async fn wait_for_first_content(&mut self) -> Result<()> {
        const LOOK_EVERY: Duration = Duration::from_millis(500);
        let load_timeout = self.tabs.limits().load_timeout;
        let deadline = Instant::now() + load_timeout.0;
        let is_parsing =
            |state: &super::tabs::State| state.tab().is_some_and(|tab| tab.is_parsing && tab.dialog.is_none());
        while is_parsing(&self.tabs.state()) && self.reader.snapshot().await.is_ok_and(|view| view.is_blank()) {
            if Instant::now() >= deadline {
                let why = format!("the page is still loading after {load_timeout}, and shows nothing");
                return Err(BrowserError::failed(FailureCode::LoadFailed, Message::at_limit(why, Limit::LoadTimeout)));
            }
            let parsed = self.tabs.until(|state| (!is_parsing(state)).then_some(()));
            if tokio::time::timeout(LOOK_EVERY, parsed).await.is_ok() {
                self.tabs.start_settling();
                return self.settle().await;
            }
        }
        Ok(())
    }

    /// This step's reading of the page.
    async fn view(&mut self) -> Result<Arc<View>> {
        if let Some(view) = &self.view {
            return Ok(view.clone());
        }
        if let Some(ShownStep { action, page, announcements }) = lesson::next_step(&self.tabs, &self.reader).await? {
            self.shown = Some(action);
            if let Some((view, surroundings)) = page {
                self.loading = surroundings.loading;
                self.past = Some(surroundings);
                self.announcements =
                    announcements.into_iter().map(|text| Announcement { text, is_old: false }).collect();
                return Ok(self.view.insert(view).clone());
            }
        }
        let view = self.read_drawn_page().await?;
        self.tabs.state().end_action();
        let announcements = std::mem::take(&mut self.tabs.state().announcements);
        let old = std::mem::take(self.old_announcements.get_mut());
        let dated = |(place, text): (usize, &String)| Announcement { text: text.clone(), is_old: place < old };
        self.announcements = announcements.iter().enumerate().map(dated).collect();
        Ok(self.view.insert(view).clone())
    }

    /// An application may load whole, and draw only some time after.
    async fn read_drawn_page(&mut self) -> Result<Arc<View>> {
        let undrawn =
            |view: &View| view.root().filter(|_| view.is_yet_to_draw()).map(|top| view.document_of(top).serial);
        let mut view = self.read_settled_page().await?;
        if undrawn(&view).is_some_and(|document| self.undrawn != Some(document)) {
            self.wait_for_drawing().await;
            self.tabs.start_settling();
            self.settle_or_go_on().await?;
            view = self.read_settled_page().await?;
        }
        self.undrawn = undrawn(&view);
        Ok(view)
    }

    /// Waits as long as settling may, and longer while data is on its way. A failure is met again by the next reading.
    async fn wait_for_drawing(&self) {
        const LOOK_EVERY: Duration = Duration::from_millis(100);
        let limits = self.tabs.limits();
        let began = Instant::now();
        loop {
            let is_fetching = self.tabs.state().loading().state == LoadState::Fetching;
            if began.elapsed() >= if is_fetching { limits.load_timeout.0 } else { limits.settle_timeout.0 } {
                return;
            }
            tokio::time::sleep(LOOK_EVERY).await;
            if self.tabs.state().is_navigating()
                || !self.reader.snapshot().await.is_ok_and(|view| view.is_yet_to_draw())
            {
                return;
            }
        }
    }

    /// A page that fails to load is read as it is.
    async fn settle_or_go_on(&mut self) -> Result<()> {
        match self.settle().await {
            Err(BrowserError::Failed(_)) => Ok(()),
            settled => settled,
        }
    }

    async fn read_settled_page(&mut self) -> Result<Arc<View>> {
        const ATTEMPTS: u32 = 5;
        let mut attempt = 0;
        loop {
            attempt += 1;
            if self.tabs.is_unsettled() || attempt > 1 {
                self.settle_or_go_on().await?;
            }
            match self.read_page().await {
                Ok(_) if self.tabs.is_unsettled() && attempt < ATTEMPTS => {}
                Err(BrowserError::Dialog) => return Ok(Arc::default()),
                // It raced a navigation.
                Err(BrowserError::Refused(_)) if attempt < ATTEMPTS => self.tabs.start_settling(),
                read => return read,
            }
        }
    }

    async fn read_page(&mut self) -> Result<Arc<View>> {
        self.tabs.leave_ungranted_page().await?;
        self.bring_to_front()?;
        self.loading = self.tabs.state().loading();
        let view = self.camera.read_with_picture(&self.reader).await?;
        // A new tab's first page can arrive before the tab reports its events.
        if let Some(url) = view
            .url()
            .filter(|url| url.starts_with("http") && !url.ends_with(STUB) && self.tabs.url().is_none())
        {
            if let Some(tab) = self.tabs.state().tab_mut() {
                tab.url = url.into();
            }
            return Err(BrowserError::Refused("the tab has only just loaded".into()));
        }
        Ok(view)
    }

    /// A tab behind its popup draws no frames, so screenshots and pointer events stall there.
    fn bring_to_front(&mut self) -> Result<()> {
        let current = self.tabs.state().current;
        if std::mem::replace(&mut self.front_tab, current) != current {
            self.tabs.send_and_forget(&self.tabs.session()?, BringToFrontParams {});
        }
        Ok(())
    }
}
