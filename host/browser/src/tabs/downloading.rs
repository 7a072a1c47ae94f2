//! Follows a context's downloads from their first event to their end.

use super::{State, Tabs};
use crate::connection::BROWSER;
use bucle_core::files::blocking;
use bucle_core::{NoteKind, PageRequest};
use chromiumoxide::cdp::browser_protocol::browser::{
    CancelDownloadParams, DownloadProgressState, EventDownloadProgress, EventDownloadWillBegin,
};
use chromiumoxide::cdp::browser_protocol::io::ResolveBlobParams;
use chromiumoxide::cdp::js_protocol::runtime::{EvaluateParams, ExecutionContextId};
use std::sync::Arc;
use tokio::time::{Instant, timeout, timeout_at};

impl Tabs {
    pub(super) fn on_download(self: &Arc<Self>, state: &mut State, event: EventDownloadWillBegin) {
        let frame = event.frame_id.inner();
        // Every context hears of every download.
        if !state.frames.contains_key(frame) && state.tab_with_top_frame(frame).is_none() {
            return;
        }
        let begun = match self.options.may_download {
            true => state.downloads.on_begin(&event),
            false => {
                Err("the page offered a file, which is not kept, since the goal does not declare `downloads`".into())
            }
        };
        match begun {
            Ok(name) if self.has_proxy => self.judge_download(state, &event, name),
            Ok(name) => {
                self.judge_download(state, &event, name);
                tokio::spawn(self.clone().copy_download(event.clone(), state.remote.take_body(&event.url)));
            }
            Err(why) => {
                self.cancel_download(event.guid.clone());
                state.note(NoteKind::DownloadFailed.note(why));
            }
        }
        // A link with `download` is intercepted like a navigation, but no frame loads, so none reports an end.
        if state.tab_with_top_frame(frame).is_some_and(|tab| tab.is_navigating && !tab.is_loading) {
            state.on_stopped_loading(frame);
        }
        self.close_if_blank(state, frame);
    }

    /// The browser does not wait for the verdict, so a file that is refused may have to be removed again.
    fn judge_download(self: &Arc<Self>, state: &mut State, event: &EventDownloadWillBegin, name: String) {
        let Some(gate) = &self.options.gate else { return state.downloads.on_verdict(&event.guid, Ok(())) };
        let verdict = gate.submit(PageRequest::download(&event.url, name));
        let (tabs, guid) = (self.clone(), event.guid.clone());
        state.holds.begin();
        tokio::spawn(async move {
            let verdict = verdict.await.map_err(|refusal| refusal.message);
            if verdict.is_err() {
                tabs.cancel_download(guid.clone());
            }
            let mut state = tabs.state();
            state.downloads.on_verdict(&guid, verdict);
            state.holds.end();
            tabs.changed.notify_waiters();
        });
    }

    /// Brings a remote browser's download here. `answer` is its content, unless the page has made that itself.
    async fn copy_download(self: Arc<Self>, event: EventDownloadWillBegin, answer: Option<Vec<u8>>) {
        let content = match answer {
            Some(content) => Some(content),
            None => timeout(self.limits().load_timeout.0, self.file_of_page(&event)).await.ok().flatten(),
        };
        let bytes = content.as_ref().map_or(0, Vec::len) as f64;
        let file = self.state().downloads.file_of(&event.guid);
        let write = move || {
            let (file, content) = file.zip(content)?;
            std::fs::create_dir_all(file.parent()?).and_then(|()| std::fs::write(file, content)).ok()
        };
        let state = blocking(write)
            .await
            .map_or(DownloadProgressState::Canceled, |()| DownloadProgressState::Completed);
        let end = EventDownloadProgress {
            guid: event.guid,
            total_bytes: bytes,
            received_bytes: bytes,
            state,
            file_path: None,
        };
        self.state().downloads.on_progress(&end);
        self.changed.notify_waiters();
    }

    async fn file_of_page(&self, event: &EventDownloadWillBegin) -> Option<Vec<u8>> {
        let (session, world) = self
            .state()
            .frames
            .get(event.frame_id.inner())
            .map(|it| (it.session.clone(), it.own_context))?;
        let finding = EvaluateParams {
            context_id: Some(ExecutionContextId::new(world?)),
            await_promise: Some(true),
            ..EvaluateParams::new(format!("bucleFileAt({})", serde_json::json!(event.url)))
        };
        let blob = self.send(&session, finding).await.ok()?.result.object_id?;
        let id = self.send(&session, ResolveBlobParams::new(blob)).await.ok()?.uuid;
        self.read_stream(&session, format!("blob:{id}").into()).await.ok()
    }

    pub(super) fn on_download_progress(&self, state: &mut State, event: EventDownloadProgress) {
        if self.has_proxy && state.downloads.on_progress(&event) {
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
