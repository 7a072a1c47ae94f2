//! A run's browser for a person who is not at its machine: pictures with the secrets blanked, and the person's input
//! while the run has lent them the browser.

use crate::act::{PersonInput, give_input};
use crate::lesson::{self, Rows, Teacher};
use crate::observe::picture_of_viewport;
use crate::tabs::Tabs;
use bucle_core::text::clip;
use bucle_core::{Dialog, lock};
use chromiumoxide::cdp::browser_protocol::page::BringToFrontParams;
use futures_util::future::BoxFuture;
use serde::Serialize;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep, timeout};

/// A tab answers nothing while its navigation is held, and the person must still be able to give up.
const PATIENCE: Duration = Duration::from_secs(3);
/// For the page to report the last keystroke.
const LAST_REPORT_TIME: Duration = Duration::from_millis(200);
const MAX_TEXT: usize = 2000;

/// What the run asks of the person.
#[derive(Clone, PartialEq, Serialize)]
pub struct Request {
    why: String,
    /// The values to enter, in a lesson.
    rows: Option<Rows>,
}

#[derive(PartialEq, Serialize)]
struct TabTitle {
    id: u32,
    url: String,
    is_current: bool,
}

/// What the person sees, with what a browser would draw outside the page.
#[derive(Default, PartialEq, Serialize)]
pub struct Frame {
    /// A PNG in base64. None while the page cannot be drawn.
    picture: Option<String>,
    tabs: Vec<TabTitle>,
    /// Set while input counts.
    request: Option<Request>,
    dialog: Option<Dialog>,
    alert: Option<String>,
    /// Those of the list that is open.
    options: Vec<String>,
    /// Set while a file field asks: the files that the run may upload.
    files: Option<Vec<String>>,
}

#[derive(Default)]
struct Shared {
    tabs: Weak<Tabs>,
    loan: Option<(Request, oneshot::Sender<bool>)>,
}

/// Clones are the same screen.
#[derive(Clone)]
pub struct Screen {
    /// Whether the run may ask for the person's help.
    pub takes_input: bool,
    shared: Arc<Mutex<Shared>>,
    stirred: Arc<Notify>,
}

/// Ends a loan, however the wait for the person ends.
struct Loan(Screen);

impl Drop for Loan {
    fn drop(&mut self) {
        lock(&self.0.shared).loan = None;
        if let Some(tabs) = self.0.tabs() {
            lesson::end_overhearing(&tabs);
        }
        self.0.stirred.notify_one();
    }
}

impl Screen {
    pub fn new(takes_input: bool) -> Self {
        Self { takes_input, shared: Arc::default(), stirred: Arc::default() }
    }

    pub(crate) fn attach(&self, tabs: &Arc<Tabs>) {
        lock(&self.shared).tabs = Arc::downgrade(tabs);
    }

    /// For a context that closes, or leaves its page to read its login.
    pub(crate) fn detach(&self) {
        lock(&self.shared).tabs = Weak::new();
    }

    fn tabs(&self) -> Option<Arc<Tabs>> {
        lock(&self.shared).tabs.upgrade()
    }

    /// Lets the person work the browser. Resolves to whether they say that they have done their part.
    pub async fn hand_over(&self, why: &str) -> bool {
        let Some(tabs) = self.tabs() else { return false };
        lesson::overhear(&tabs);
        self.clone().lend(Request { why: why.into(), rows: None }).await
    }

    async fn lend(self, request: Request) -> bool {
        let (sender, verdict) = oneshot::channel();
        lock(&self.shared).loan = Some((request, sender));
        self.stirred.notify_one();
        let _loan = Loan(self);
        verdict.await.unwrap_or(false)
    }

    /// Input counts only while the browser is lent. What the page cannot take is dropped, as a real click would be.
    pub async fn take(&self, input: PersonInput) {
        let is_lent = lock(&self.shared).loan.is_some();
        let Some(tabs) = self.tabs().filter(|_| is_lent) else { return };
        if let PersonInput::Finish { done } = input {
            sleep(LAST_REPORT_TIME).await;
            let loan = lock(&self.shared).loan.take();
            let _ = loan.map(|(_, verdict)| verdict.send(done));
        } else {
            let _ = timeout(PATIENCE, give_input(&tabs, input)).await;
        }
        self.stirred.notify_one();
    }

    /// Waits until the page may look different than it did at `since`. A fade changes no markup, so not for long.
    pub async fn wait_for_change(&self, since: Instant) {
        let activity = async {
            let Some(tabs) = self.tabs() else { return std::future::pending().await };
            tabs.until(|state| (state.last_activity > since).then_some(())).await;
        };
        tokio::select! {
            () = self.stirred.notified() => {}
            _ = timeout(Duration::from_secs(1), activity) => {}
        }
    }

    pub async fn frame(&self) -> Frame {
        let Some(tabs) = self.tabs() else { return Frame::default() };
        let request = lock(&self.shared).loan.as_ref().map(|(request, _)| request.clone());
        // A tab behind its popup draws nothing.
        if let (Some(_), Ok(session)) = (&request, tabs.session()) {
            tabs.send_and_forget(&session, BringToFrontParams {});
        }
        let picture = timeout(PATIENCE, picture_of_viewport(&tabs)).await.ok().and_then(Result::ok);
        let masker = &tabs.options.secrets.masker;
        let shown = |text: &String| clip(&masker.mask(text), MAX_TEXT);
        let state = tabs.state();
        let title = |id, url: &str| {
            let url = clip(&masker.mask_url(&bucle_guard::without_userinfo(url)), MAX_TEXT);
            TabTitle { id, url, is_current: id == state.current }
        };
        let dialog = state.tab().and_then(|tab| tab.dialog.as_ref());
        let lesson = state.lesson.as_ref();
        let may_choose_files = state.file_chooser.is_some() && lesson.is_some();
        Frame {
            picture,
            tabs: state.tabs.iter().map(|tab| title(tab.id, &tab.url)).collect(),
            request: request.map(|Request { why, rows }| Request { why: shown(&why), rows }),
            dialog: dialog.map(|Dialog { kind, message }| Dialog { kind: kind.clone(), message: shown(message) }),
            alert: lesson.and_then(|lesson| lesson.alert.as_ref()).map(shown),
            options: lesson.iter().flat_map(|lesson| &lesson.open_list).map(shown).collect(),
            files: may_choose_files.then(|| tabs.options.uploads.keys().cloned().collect()),
        }
    }
}

impl Teacher for Screen {
    fn teach(&self, why: &str, rows: &Rows) -> BoxFuture<'static, bool> {
        Box::pin(self.clone().lend(Request { why: why.into(), rows: Some(rows.clone()) }))
    }
}
