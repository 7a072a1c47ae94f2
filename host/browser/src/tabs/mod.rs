//! One context's tabs: what their events have told, and commands to them that cannot hang.

mod auth;
mod closing;
mod creation;
mod debounce;
mod document;
mod downloading;
mod emulation;
mod events;
mod holds;
mod identity;
mod idle;
mod ownership;
mod page_log;
mod pipeline;
mod receipts;
mod remote;
mod reuse;
mod settle;
mod size;
mod state;
mod streams;
mod targets;

pub use emulation::Emulation;
pub use reuse::SpareContexts;
pub use state::State;

use super::connection::{BROWSER, BrowserVersion, Call, Connection};
use super::error::{BrowserError, Result};
use super::network::Checkpoint;
use super::options::ContextOptions;
use bucle_core::{Limits, Rect, lock};
use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::browser::BrowserContextId;
use chromiumoxide::cdp::browser_protocol::page::{NavigateParams, ResetNavigationHistoryParams};
use chromiumoxide::cdp::browser_protocol::target::CloseTargetParams;
use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use tokio::sync::Notify;

pub const BLANK: &str = "about:blank";
/// The path of a blank page that the host serves itself, to reach an origin's storage. No start page has it.
pub const STUB: &str = "/.bucle";
/// Our scripts run in a world of their own, where the page's changes to built-ins do not reach.
const WORLD: &str = "bucle";

pub struct Tabs {
    pub options: ContextOptions,
    connection: Connection,
    make: BrowserVersion,
    context_id: String,
    /// With a proxy on every connection, only navigations need intercepting.
    pub has_proxy: bool,
    /// Set if policies judge requests.
    checkpoint: Option<Checkpoint>,
    state: Arc<Mutex<State>>,
    emulation: Mutex<Emulation>,
    /// Fields that have held a secret, by element id. They are never read again.
    pub tainted: Mutex<HashSet<u64>>,
    /// Held while a picture is taken, since one of the whole page would move the secrets that another is to blank.
    pub camera_turn: tokio::sync::Mutex<()>,
    changed: Notify,
}

impl Tabs {
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Whether a remote browser heeds `Connection-Allowlist`.
    pub fn has_allowlist(&self) -> bool {
        self.make.has_allowlist()
    }

    pub fn limits(&self) -> &Limits {
        &self.options.limits
    }

    pub fn screen(&self) -> Rect {
        let (width, height) = self.viewport();
        Rect { x: 0.0, y: 0.0, width: width.into(), height: height.into() }
    }

    /// The current tab's address, unless no page has been opened.
    pub fn url(&self) -> Option<String> {
        self.state().tab().map(|tab| tab.url.clone()).filter(|url| url != BLANK)
    }

    /// For commands that are about the whole context. The default one goes without an id.
    pub fn context_id(&self) -> Option<BrowserContextId> {
        (!self.options.use_default_context).then(|| self.context_id.clone().into())
    }

    /// The current tab's session.
    pub fn session(&self) -> Result<String> {
        let state = self.state();
        match (&state.lost, state.tab()) {
            (None, Some(tab)) => Ok(tab.session.clone()),
            (lost, _) => Err(BrowserError::Lost(lost.clone().unwrap_or_else(|| "no tab is open".into()))),
        }
    }

    /// Waits for as long as it takes: callers bring the deadline.
    pub async fn until<T>(&self, mut found: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = found(&mut self.state()) {
                return found;
            }
            changed.await;
        }
    }

    /// For a change to the state that no event has brought.
    pub fn wake(&self) {
        self.changed.notify_waiters();
    }

    pub fn send<C: Command>(&self, session: &str, command: C) -> Call<C::Response> {
        self.connection.send(session, command)
    }

    pub fn send_and_forget(&self, session: &str, command: impl Command) {
        self.connection.send_and_forget(session, command);
    }

    pub async fn call<C: Command>(&self, session: &str, command: C) -> Result<C::Response> {
        self.reply(self.send(session, command)).await
    }

    pub async fn reply<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.reply_before(call, self.outlast_patience()).await
    }

    pub async fn reply_within<T>(&self, call: impl Future<Output = Result<T>>, patience: Duration) -> Result<T> {
        self.reply_before(call, self.outlast(patience)).await
    }

    /// A dialog ends the wait, since the page answers nothing until it is closed.
    async fn reply_before<T>(
        &self,
        call: impl Future<Output = Result<T>>,
        deadline: impl Future<Output = ()>,
    ) -> Result<T> {
        let interruption = self.until(|state| match &state.lost {
            Some(why) => Some(BrowserError::Lost(why.clone())),
            None => state.is_blocked().then_some(BrowserError::Dialog),
        });
        tokio::select! {
            biased;
            reply = call => reply.map_err(|error| self.state().lost.clone().map_or(error, BrowserError::Lost)),
            error = interruption => Err(error),
            () = deadline => Err(BrowserError::Unresponsive),
        }
    }

    pub async fn show_blank_page(&self) -> Result<()> {
        self.state().stub_origin = None;
        self.call(&self.session()?, NavigateParams::new(BLANK)).await.map(drop)
    }

    /// Shows a blank page of an origin, which no site is asked for.
    pub async fn show_stub(&self, origin: &str) -> Result<()> {
        let url = bucle_guard::parse_start_url(origin).ok().and_then(|origin| origin.join(STUB).ok());
        let url = url.ok_or(BrowserError::Refused("it is no URL".into()))?;
        if self.state().stub_origin.as_deref() == Some(origin) {
            return Ok(());
        }
        self.state().is_stubbing = true;
        let opened = self.call(&self.session()?, NavigateParams::new(url)).await;
        let mut state = self.state();
        state.is_stubbing = false;
        state.stub_origin = opened?.error_text.is_none().then(|| origin.into());
        Ok(())
    }

    pub fn forget_history(&self) {
        if let Ok(session) = self.session() {
            self.send_and_forget(&session, ResetNavigationHistoryParams {});
        }
    }

    fn close_target(&self, target: &str) {
        self.send_and_forget(BROWSER, CloseTargetParams::new(target.to_owned()));
    }
}
