//! Follows a context's downloads from their first event to their end.

use super::{State, Tabs};
use crate::connection::BROWSER;
use bucle_core::NoteKind;
use chromiumoxide::cdp::browser_protocol::browser::{
    CancelDownloadParams, EventDownloadProgress, EventDownloadWillBegin,
};
use tokio::time::{Instant, timeout_at};

impl Tabs {
    pub(super) fn on_download(&self, state: &mut State, event: EventDownloadWillBegin) {
        let frame = event.frame_id.inner();
        // Every context hears of every download.
        if !state.frames.contains_key(frame) && state.tab_with_top_frame(frame).is_none() {
            return;
        }
        if let Err(why) = state.downloads.on_begin(&event) {
            self.cancel_download(event.guid.clone());
            state.note(NoteKind::DownloadFailed.note(why));
        }
        // A link with `download` is intercepted like a navigation, but no frame loads, so none reports an end.
        if state.tab_with_top_frame(frame).is_some_and(|tab| tab.is_navigating && !tab.is_loading) {
            state.on_stopped_loading(frame);
        }
        self.close_if_blank(state, frame);
    }

    pub(super) fn on_download_progress(&self, state: &mut State, event: EventDownloadProgress) {
        if state.downloads.on_progress(&event) {
            self.cancel_download(event.guid);
        }
    }

    fn cancel_download(&self, guid: String) {
        self.send_and_forget(BROWSER, CancelDownloadParams { guid, browser_context_id: self.context_id() });
    }

    /// Waits for as long as bytes keep arriving; the run's timeout is the deadline. Stalled downloads are cancelled.
    pub async fn finish_downloads(&self) {
        let stall = self.limits().load_timeout.0;
        let deadline = || self.state().downloads.last_received().map(|received| received + stall);
        while let Some(deadline) = deadline().filter(|deadline| *deadline > Instant::now()) {
            let ended = self.until(|state| (!state.downloads.is_busy() || state.lost.is_some()).then_some(()));
            if timeout_at(deadline, ended).await.is_ok() {
                break;
            }
        }
        let stalled = self.state().downloads.abandon();
        for guid in stalled {
            self.cancel_download(guid);
        }
    }
}
