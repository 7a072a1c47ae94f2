//! Hands a context and its tab from one row of a batch to the next, so that the site's scripts and styles stay loaded.
//!
//! Cookies, storage, history and connections do not go along, and the next row's guards take over. A context that
//! might hold more of a row than that, such as a cached answer, is not handed on.

use super::{State, Tabs};
use crate::connection::{BROWSER, Browser, Connection};
use crate::error::{BrowserError, Result};
use crate::network::HttpResponse;
use bucle_core::lock;
use bucle_guard::{Proxy, ProxyPort};
use chromiumoxide::cdp::browser_protocol::emulation::SetScriptExecutionDisabledParams;
use chromiumoxide::cdp::browser_protocol::network::SetBypassServiceWorkerParams;
use chromiumoxide::cdp::browser_protocol::page::ResetNavigationHistoryParams;
use chromiumoxide::cdp::browser_protocol::storage::{ClearCookiesParams, ClearDataForOriginParams};
use chromiumoxide::cdp::browser_protocol::target::DisposeBrowserContextParams;
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

const EMPTYING_TIME: Duration = Duration::from_secs(2);
/// Each takes a navigation to empty.
const MAX_ORIGINS: usize = 3;

/// It stays attached and set up: emulating its screen anew would empty the renderer's cache.
#[derive(Default)]
pub struct SpareTab {
    target: String,
    session: String,
}

pub struct SpareContext {
    browser: Weak<Browser>,
    connection: Connection,
    /// Empty once a run has taken it.
    pub context_id: String,
    pub tab: SpareTab,
    pub ports: Vec<ProxyPort>,
    pub stub_origin: Option<String>,
}

impl Drop for SpareContext {
    fn drop(&mut self) {
        if !self.context_id.is_empty() {
            self.connection
                .send_and_forget(BROWSER, DisposeBrowserContextParams::new(self.context_id.clone()));
        }
    }
}

/// Clones share them. There are never more than have been in use at once.
#[derive(Clone, Default)]
pub struct SpareContexts(Arc<Mutex<Vec<SpareContext>>>);

impl SpareContexts {
    pub(super) fn take(&self, browser: &Arc<Browser>) -> Option<SpareContext> {
        let mut spares = lock(&self.0);
        spares.retain(|spare| spare.browser.ptr_eq(&Arc::downgrade(browser)));
        spares.pop()
    }
}

impl State {
    pub(super) fn note_for_reuse(&mut self, resource_type: &str, answer: &HttpResponse) {
        if answer.may_be_reused() {
            self.has_residue |= matches!(resource_type, "Document" | "XHR" | "Fetch") || answer.varies_by_cookie();
            self.has_private_files |= answer.is_private();
        }
    }
}

impl Tabs {
    /// The browser remembers a password that it has answered a challenge with.
    pub fn can_be_reused(&self) -> bool {
        let state = self.state();
        let is_simple = state.tabs_opened == 1 && (1..=MAX_ORIGINS).contains(&state.visited_origins.len());
        let is_sound = state.lost.is_none() && !state.is_blocked() && !state.downloads.is_busy();
        let has_password = self.options.secrets.http_credentials().next().is_some();
        let has_own_session = !state.has_given_login || self.ledger().sign_in_texts().is_some();
        let has_residue = state.has_residue || has_password || state.has_private_files && has_own_session;
        // A person's turn changes how the tab is set up.
        self.has_proxy && !self.options.expects_person() && is_simple && is_sound && !has_residue
    }

    /// Returns whether the context has become a spare. If not, it is still to be disposed of.
    pub async fn hand_on(&self, browser: &Arc<Browser>, proxies: Vec<Proxy>, spares: &SpareContexts) -> bool {
        self.state().is_leaving = true;
        let ports = futures_util::future::join_all(proxies.into_iter().map(Proxy::stop)).await;
        let Ok(Ok(session)) = tokio::time::timeout(EMPTYING_TIME, self.empty()).await else { return false };
        // The page may have opened a tab meanwhile.
        if !self.can_be_reused() {
            return false;
        }
        let (target, stub_origin) = {
            let state = self.state();
            (state.tab().map(|tab| tab.target.clone()).unwrap_or_default(), state.stub_origin.clone())
        };
        self.connection.stop_listening(&self.context_id);
        let tab = SpareTab { target, session };
        let (connection, context_id) = (self.connection.clone(), self.context_id.clone());
        let spare = SpareContext { browser: Arc::downgrade(browser), connection, context_id, tab, ports, stub_origin };
        lock(&spares.0).push(spare);
        true
    }

    /// Makes a spare context's tab the first one of this run. Returns its target.
    pub(super) fn take_over(&self, SpareTab { target, session }: SpareTab) -> String {
        self.connection.listen_to_session(&self.context_id, &session);
        let mut state = self.state();
        state.holds.add_sender(&target);
        state.add_tab(&session, target.clone());
        state.tab_mut().into_iter().for_each(|tab| tab.is_guarded = true);
        target
    }

    /// Returns the tab's session.
    async fn empty(&self) -> Result<String> {
        let session = self.session()?;
        // A page could store something as it is left.
        self.call(&session, SetScriptExecutionDisabledParams::new(true)).await?;
        let visited = self.state().visited_origins.clone();
        for origin in visited {
            self.show_stub(&origin).await?;
            let forgetting = "sessionStorage.clear(); localStorage.clear(); name = ''; origin";
            let forgotten = self.send(&session, EvaluateParams::new(forgetting));
            let cleared = self.send(&session, ClearDataForOriginParams::new(origin.clone(), "all"));
            if self.reply(forgotten).await?.result.value != Some(origin.into()) {
                return Err(BrowserError::Refused("its storage is closed".into()));
            }
            self.reply(cleared).await?;
        }
        // Saving a login has turned that on.
        self.send_and_forget(&session, SetBypassServiceWorkerParams::new(false));
        self.call(&session, ResetNavigationHistoryParams {}).await?;
        self.call(BROWSER, ClearCookiesParams { browser_context_id: self.context_id() }).await?;
        self.call(&session, SetScriptExecutionDisabledParams::new(false)).await?;
        Ok(session)
    }
}
