//! Closes tabs that have nothing to show, and leaves pages so that no request slips out at the end.

use super::{BLANK, State, Tabs};
use chromiumoxide::cdp::browser_protocol::emulation::SetScriptExecutionDisabledParams;
use chromiumoxide::cdp::browser_protocol::page::{HandleJavaScriptDialogParams, NavigateParams};
use std::time::Duration;

/// How long a closing context waits for its pages to leave, and for their last requests to be refused.
const LEAVING_TIME: Duration = Duration::from_secs(2);

impl Tabs {
    /// A new tab whose first page was stopped, or turned out to be a download, has nothing to show.
    pub(super) fn close_if_blank(&self, state: &mut State, frame: &str) {
        let blank = state.tab_with_top_frame(frame).filter(|tab| tab.url == BLANK).map(|tab| tab.id);
        if let Some(tab) = blank.filter(|_| state.tabs.len() > 1) {
            self.close_target(frame);
            state.loading.remove(frame);
            state.remove_tab(tab);
        }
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
