//! How long a call may take: longer on a huge page, and for as long as a slow verdict holds the page up.

use super::Tabs;
use bucle_core::{Limit, Message, Span, lock};
use chromiumoxide::cdp::js_protocol::runtime::{EvaluateParams, ExecutionContextId};
use std::time::Duration;

/// A snapshot of so many takes one or two seconds. For each, a call gets its usual time once more.
const ELEMENTS_PER_TIMEOUT: u32 = 50_000;
const MAX_TIMEOUTS: u32 = 20;

impl Tabs {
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

    /// Has the current page counted, before it gets any later command. Nothing waits for that.
    pub fn count_elements(&self) {
        let state = self.state();
        let Some(tab) = state.tab() else { return };
        let Some(world) = state.frames.get(&tab.target).and_then(|top| top.own_context) else { return };
        let session = tab.session.clone();
        drop(state);
        let source = "Document.prototype.querySelectorAll.call(document, '*').length";
        let params = EvaluateParams { context_id: Some(ExecutionContextId::new(world)), ..EvaluateParams::new(source) };
        let counting = self.send(&session, params);
        let state = self.state.clone();
        // The call ends with its tab, at the latest.
        tokio::spawn(async move {
            let count = counting.await.ok().and_then(|answer| answer.result.value?.as_u64());
            let mut state = lock(&state);
            let tab = state.tabs.iter_mut().find(|tab| tab.session == session);
            if let Some((tab, count)) = tab.zip(count) {
                tab.elements = count.try_into().unwrap_or(u32::MAX);
            }
        });
    }

    fn elements(&self) -> u32 {
        self.state().tab().map_or(0, |tab| tab.elements)
    }

    /// How long a call may take on the current page.
    pub fn patience(&self) -> Duration {
        let timeouts = (1 + self.elements() / ELEMENTS_PER_TIMEOUT).min(MAX_TIMEOUTS);
        self.limits().browser_timeout.0.saturating_mul(timeouts)
    }

    /// Sleeps for that long, though the count may arrive only meanwhile.
    pub(super) async fn outlast_patience(&self) {
        let mut waited = Duration::ZERO;
        while let Some(left) = self.patience().checked_sub(waited).filter(|left| !left.is_zero()) {
            self.outlast(left).await;
            waited += left;
        }
    }

    /// Explains a call that went unanswered, where the page's size is the likely cause.
    pub fn blame_size(&self) -> Option<Message> {
        let elements = self.elements();
        (elements >= ELEMENTS_PER_TIMEOUT).then(|| {
            let time = Span(self.patience());
            let why =
                format!("the page is huge, with {elements} elements, and the browser gave no answer within {time}");
            Message::at_limit(why, Limit::BrowserTimeout)
        })
    }
}
