//! Holds each request until the policies have judged it, and lets none slip out at the end.

use super::state::State;
use super::{BLANK, Tabs};
use crate::browser::network::RequestPaused;
use crate::domain::Failure;
use chromiumoxide::cdp::browser_protocol::emulation::SetScriptExecutionDisabledParams;
use chromiumoxide::cdp::browser_protocol::fetch::{ContinueRequestParams, FailRequestParams};
use chromiumoxide::cdp::browser_protocol::network::ErrorReason;
use chromiumoxide::cdp::browser_protocol::page::{HandleJavaScriptDialogParams, NavigateParams};
use std::{sync::Arc, time::Duration};

/// How long a closing context waits for its pages to leave, and for their last requests to be refused.
const LEAVING_TIME: Duration = Duration::from_secs(2);

impl Tabs {
    pub(super) fn send_or_hold(self: &Arc<Self>, state: &mut State, session: &str, paused: RequestPaused) {
        // A page that is being stubbed is answered by the host.
        let is_stubbed = state.is_stubbing && self.is_navigation(state, &paused);
        let Some(checkpoint) = self.checkpoint.clone().filter(|_| !is_stubbed) else {
            return self.send_and_forget(session, ContinueRequestParams::new(paused.request_id));
        };
        state.holds.begin();
        let verdict = checkpoint.submit(paused.for_policies());
        let tabs = self.clone();
        let session = session.to_owned();
        tokio::spawn(async move {
            let verdict = verdict.await;
            let state = &mut *tabs.state();
            match verdict {
                Ok(()) => tabs.send_and_forget(&session, ContinueRequestParams::new(paused.request_id)),
                Err(refusal) => tabs.refuse(state, &session, paused, refusal),
            }
            state.holds.end();
            tabs.changed.notify_waiters();
        });
    }

    fn refuse(&self, state: &mut State, session: &str, paused: RequestPaused, refusal: Failure) {
        if self.is_navigation(state, &paused) {
            return self.stop_navigation(state, session, paused, refusal);
        }
        // An aborted load leaves a frame as it was.
        let reason =
            if paused.resource_type == "Document" { ErrorReason::Aborted } else { ErrorReason::BlockedByClient };
        self.send_and_forget(session, FailRequestParams::new(paused.request_id, reason));
        state.traffic.fetches.on_refused(&paused.network_id);
        state.note(refusal.message);
    }

    /// Sleeps for `patience`, and for as long again as slow verdicts took meanwhile.
    pub(super) async fn outlast(&self, patience: Duration) {
        let mut counted = self.state().holds.excused;
        let mut left = patience;
        loop {
            tokio::time::sleep(left).await;
            left = self.excused_since(&mut counted).await;
            if left.is_zero() {
                return;
            }
        }
    }

    /// Waits for the verdict that is under way, if one is. Returns the time excused beyond `counted`, and counts it.
    pub(super) async fn excused_since(&self, counted: &mut Duration) -> Duration {
        let released = self.state().holds.released;
        let excused = self.until(|state| {
            let is_over = state.holds.waiting == 0 || state.holds.released > released || state.lost.is_some();
            is_over.then_some(state.holds.excused)
        });
        let excused = excused.await;
        excused - std::mem::replace(counted, excused)
    }

    /// A browser sends what is held once its client lets go. With no proxy to cut, the pages have to leave while their
    /// requests are still being refused.
    pub async fn leave_pages(&self) {
        let leaving = async {
            // What a page sends while its frame is being replaced is not intercepted.
            let with_scripts: Vec<_> = self.state().sessions.keys().cloned().collect();
            let silenced = with_scripts
                .iter()
                .map(|session| self.send(session, SetScriptExecutionDisabledParams::new(true)));
            let _ = tokio::time::timeout(LEAVING_TIME / 2, futures_util::future::join_all(silenced)).await;
            let sessions: Vec<_> = self.state().tabs.iter().map(|tab| tab.session.clone()).collect();
            for session in sessions {
                self.send_and_forget(&session, HandleJavaScriptDialogParams::new(false));
                let _ = self.send(&session, NavigateParams::new(BLANK)).await;
            }
            self.until(|state| state.tabs.iter().all(|tab| tab.url == BLANK).then_some(())).await;
            tokio::time::sleep(self.limits().settle_quiet.0).await;
            self.until(|state| (state.holds.waiting == 0).then_some(())).await;
        };
        let _ = tokio::time::timeout(LEAVING_TIME, leaving).await;
    }
}
