//! Turns CDP events into state.

use super::state::Tab;
use super::state::{FileChooser, State};
use super::{BLANK, STUB, Tabs, WORLD};
use crate::connection::{Listener, RawEvent};
use crate::network::{RequestEnded, RequestSent, ResponseReceived, SocketEvent};
use bucle_core::{Dialog, Message, NoteKind};
use bucle_page::Frame;
use chromiumoxide::cdp::browser_protocol::{browser, fetch, input, inspector, network, page, target};
use chromiumoxide::cdp::js_protocol::runtime;
use serde::Deserialize;
use std::sync::Arc;
use url::Url;

const MAX_VISITED_ORIGINS: usize = 100;
const TOO_MANY_REQUESTS: u16 = 429;

/// `Page.frameNavigated`. The generated type refuses an event over a new value in fields that Bucle does not read, and
/// the guards must know where a tab is.
#[derive(Deserialize)]
struct FrameNavigated {
    frame: NavigatedFrame,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NavigatedFrame {
    id: String,
    loader_id: String,
    url: String,
    url_fragment: String,
    unreachable_url: Option<String>,
}

/// `Page.frameAttached`, without its call stack.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FrameAttached {
    frame_id: String,
}

impl Listener for Tabs {
    fn on_event(self: Arc<Self>, event: &RawEvent) {
        let is_news = {
            let state = &mut *self.state();
            // Only a client has references, and only a client can ask for the log.
            if self.options.references.is_some() {
                state.page_log.listen(event, |frame| state.tabs.iter().any(|tab| tab.target == frame));
            }
            let mut lesson = state.lesson.take();
            let is_of_person = lesson.as_mut().and_then(|lesson| lesson.listen(&self, state, event));
            state.lesson = lesson;
            self.handle(state, event).or(is_of_person).is_some()
        };
        if is_news {
            self.changed.notify_waiters();
        }
    }

    fn claims(&self, target: &target::TargetInfo) -> bool {
        self.owns(&mut self.state(), target)
    }

    fn has_frame(&self, frame: &str) -> bool {
        self.state().holds.has_sender(frame)
    }

    fn on_close(&self, why: &Message) {
        self.state().lost = Some(why.clone());
        self.changed.notify_waiters();
    }
}

impl Tabs {
    /// None for an event that is of no use, or that cannot be read.
    fn handle(self: &Arc<Self>, state: &mut State, event: &RawEvent) -> Option<()> {
        let session = event.session;
        let is_current = state.is_current(session);
        match event.method {
            target::EventAttachedToTarget::IDENTIFIER => self.on_attached(state, session, event.parse()?),
            target::EventDetachedFromTarget::IDENTIFIER => {
                state.on_detached(event.parse::<target::EventDetachedFromTarget>()?.session_id.inner());
            }
            inspector::EventTargetCrashed::IDENTIFIER if state.tab()?.session == session => {
                state.lost = Some("the page crashed".into());
            }

            fetch::EventRequestPaused::IDENTIFIER => self.on_request_paused(state, session, event.parse()?),
            fetch::EventAuthRequired::IDENTIFIER => self.on_auth_required(state, session, event.parse()?),
            network::EventRequestWillBeSent::IDENTIFIER => {
                let sent: RequestSent = event.parse()?;
                sent.redirect_response
                    .iter()
                    .for_each(|answer| state.note_for_reuse(&sent.resource_type, answer));
                if !is_current {
                    return None;
                }
                self.ledger().see_sent(&sent.request.url);
                if state.traffic.on_request(session, sent) {
                    state.suggesting_until = None;
                }
            }
            network::EventResponseReceived::IDENTIFIER => {
                let received: ResponseReceived = event.parse()?;
                if received.response.status == TOO_MANY_REQUESTS {
                    self.ledger().on_slow_down(&received.response.url, received.response.retry_after());
                }
                state.on_response(received);
            }
            network::EventLoadingFinished::IDENTIFIER | network::EventLoadingFailed::IDENTIFIER => {
                let ended = event.parse()?;
                self.on_write_ended(state, &ended);
                state.on_request_ended(session, ended);
            }
            network::EventWebSocketCreated::IDENTIFIER => {
                let socket: SocketEvent = event.parse()?;
                self.on_socket_wanted(state, &socket.url);
                state.open_writes.on_socket_opened(socket);
            }
            network::EventWebSocketClosed::IDENTIFIER => state.open_writes.on_socket_closed(&event.parse()?),
            network::EventWebSocketFrameSent::IDENTIFIER => self.on_socket_frame(&event.parse()?),
            browser::EventDownloadWillBegin::IDENTIFIER => self.on_download(state, event.parse()?),
            browser::EventDownloadProgress::IDENTIFIER => self.on_download_progress(state, event.parse()?),

            page::EventWindowOpen::IDENTIFIER => state.expect_navigation(),
            page::EventFrameRequestedNavigation::IDENTIFIER if is_current => {
                let wanted: page::EventFrameRequestedNavigation = event.parse()?;
                if wanted.url.starts_with("http") {
                    self.on_navigation_wanted(state, wanted.frame_id.inner(), &wanted.url);
                    state.expect_navigation();
                }
            }
            page::EventFrameStartedLoading::IDENTIFIER => {
                let frame = String::from(event.parse::<page::EventFrameStartedLoading>()?.frame_id);
                if let Some(tab) = state.tab_with_top_frame(&frame) {
                    tab.is_loading = true;
                }
                if is_current {
                    state.loading.insert(frame);
                    state.expecting_until = None;
                }
            }
            page::EventFrameNavigated::IDENTIFIER => {
                let frame = event.parse::<FrameNavigated>()?.frame;
                if is_current && state.tab_with_top_frame(&frame.id).is_some() {
                    self.ledger().on_new_page();
                }
                state.on_navigated(frame);
            }
            page::EventNavigatedWithinDocument::IDENTIFIER => {
                let moved: page::EventNavigatedWithinDocument = event.parse()?;
                state.tab_with_top_frame(moved.frame_id.inner())?.url = moved.url;
            }
            page::EventDomContentEventFired::IDENTIFIER => {
                state.tab_of(session).filter(|tab| tab.session == session)?.is_parsing = false;
            }
            page::EventFrameStoppedLoading::IDENTIFIER => {
                state.on_stopped_loading(event.parse::<page::EventFrameStoppedLoading>()?.frame_id.inner());
            }
            page::EventFrameAttached::IDENTIFIER => state.holds.add_sender(&event.parse::<FrameAttached>()?.frame_id),
            page::EventFrameDetached::IDENTIFIER => state.on_frame_detached(event.parse()?),
            runtime::EventExecutionContextCreated::IDENTIFIER => {
                state.on_context(session, event.parse::<runtime::EventExecutionContextCreated>()?.context);
            }

            runtime::EventBindingCalled::IDENTIFIER if is_current => {
                let payload = event.parse::<runtime::EventBindingCalled>()?.payload;
                match payload.strip_prefix("socket:") {
                    Some(url) => self.on_socket_wanted(state, url),
                    None => state.on_activity(&payload),
                }
            }
            page::EventJavascriptDialogOpening::IDENTIFIER => self.on_dialog(state, session, event.parse()?),
            page::EventJavascriptDialogClosed::IDENTIFIER => state.tab_of(session)?.dialog = None,
            page::EventFileChooserOpened::IDENTIFIER => {
                let field = event.parse::<page::EventFileChooserOpened>()?.backend_node_id?;
                state.file_chooser = Some(FileChooser { session: session.into(), backend_id: *field.inner() as u64 });
            }
            input::EventDragIntercepted::IDENTIFIER => {
                state.drag_data = Some(event.parse::<input::EventDragIntercepted>()?.data);
            }
            _ => return None,
        }
        Some(())
    }

    fn on_dialog(&self, state: &mut State, session: &str, event: DialogOpening) {
        let DialogOpening { r#type: kind, message } = event;
        match (kind, state.tab_of(session)) {
            (kind @ (page::DialogType::Confirm | page::DialogType::Prompt), Some(tab)) => {
                tab.dialog = Some(Dialog { kind: kind.as_ref().into(), message });
                // It blocks other tabs of the same process too, so it has to be dealt with first.
                state.current = tab.id;
                return;
            }
            (page::DialogType::Beforeunload, _) => {
                state.note("the page warned against leaving it, and was left anyway")
            }
            _ => {
                state.lesson.iter_mut().for_each(|lesson| lesson.alert = Some(message.clone()));
                state.note(NoteKind::Alert.note(format!("the page showed an alert: {message}")).about(message));
            }
        }
        // Neither of these leaves anything to decide, but a person wants to read it.
        if !self.is_window_in_use(state) {
            self.send_and_forget(session, page::HandleJavaScriptDialogParams::new(true));
        }
    }
}

/// `Page.javascriptDialogOpening`, without the fields that the generated type requires and older browsers do not send.
#[derive(Deserialize)]
struct DialogOpening {
    r#type: page::DialogType,
    message: String,
}

impl State {
    fn on_response(&mut self, event: ResponseReceived) {
        self.note_for_reuse(&event.resource_type, &event.response);
        if let Some(note) = self.traffic.on_response(&event) {
            self.note(NoteKind::RequestFailed.note(note));
        }
        if event.resource_type == "Document"
            && let Some(tab) = self.tab_with_top_frame(&event.frame_id)
        {
            tab.status = Some(event.response.status);
            tab.deliveries.on_response(&event);
        }
    }

    fn on_request_ended(&mut self, session: &str, event: RequestEnded) {
        if let Some(note) = self.traffic.fetches.on_end(&event) {
            self.note(NoteKind::RequestFailed.note(note));
        }
        if let Some(tab) = self.tab_of(session) {
            tab.deliveries.on_end(&event);
        }
        if self.traffic.on_end(&event.request_id) {
            self.touch();
        }
        if event.resource_type == "Document"
            && let Some(tab) = self.tab_of(session).filter(|tab| tab.is_navigating)
        {
            tab.load_error = event.error_text;
        }
    }

    pub(super) fn on_stopped_loading(&mut self, frame: &str) {
        if let Some(tab) = self.tab_with_top_frame(frame) {
            // A navigation can end without a page, as on an empty answer or a download.
            if tab.is_navigating {
                tab.is_dead_end = tab.url == BLANK && tab.load_error.is_some();
            }
            tab.is_navigating = false;
            tab.is_loading = false;
            tab.is_parsing = false;
        }
        if self.loading.remove(frame) {
            self.touch();
        }
    }

    fn on_frame_detached(&mut self, event: page::EventFrameDetached) {
        // A frame that moves to another process lives on.
        if event.reason == page::FrameDetachedReason::Swap {
            return;
        }
        let frame = event.frame_id.inner();
        self.frames.remove(frame);
        self.traffic.fetches.forget_frame(frame);
        self.traffic.forget(|request| request.frame == *frame);
        self.on_stopped_loading(frame);
    }

    fn on_navigated(&mut self, frame: NavigatedFrame) {
        self.traffic
            .forget(|request| request.frame == frame.id && request.loader != frame.loader_id);
        self.traffic.fetches.forget_frame(&frame.id);
        let Some(tab) = self.tab_with_top_frame(&frame.id) else { return };
        tab.deliveries.on_shown(&frame.loader_id, frame.unreachable_url.is_some());
        tab.is_navigating = false;
        tab.is_parsing = true;
        if frame.unreachable_url.is_none() {
            tab.load_error = None;
        }
        tab.url = frame.unreachable_url.unwrap_or(frame.url + &frame.url_fragment);
        let url = Url::parse(&tab.url).ok().filter(|url| url.scheme().starts_with("http"));
        // To a run, a tab that shows a stub has no page yet.
        let is_stub = url.as_ref().is_some_and(|url| url.path() == STUB);
        if is_stub {
            tab.url = BLANK.into();
        }
        let origin = url.map(|url| url.origin());
        if tab.id == self.current {
            self.traffic.on_new_page();
            self.touch();
        }
        self.stub_origin.take_if(|_| !is_stub);
        if self.visited_origins.len() < MAX_VISITED_ORIGINS {
            self.visited_origins.extend(origin.map(|origin| origin.ascii_serialization()));
        }
    }

    /// A frame gets one context for the page's scripts and one for ours, in either order, with each new document.
    fn on_context(&mut self, session: &str, context: runtime::ExecutionContextDescription) {
        let details = context.aux_data.unwrap_or_default();
        let is_the_pages = details["isDefault"] == true;
        let Some(frame_id) = details["frameId"].as_str().filter(|_| is_the_pages || context.name == WORLD) else {
            return;
        };
        // A frame of another origin keeps its storage apart, under each page that embeds it.
        let is_top = self.tabs.iter().any(|tab| tab.target == frame_id);
        let is_own =
            |tab: &Tab| Url::parse(&tab.url).is_ok_and(|url| url.origin().ascii_serialization() == context.origin);
        self.has_residue |=
            is_the_pages && !is_top && context.origin.starts_with("http") && !self.tab().is_some_and(is_own);
        let frame = self.frames.entry(frame_id.into()).or_default();
        let earlier = if is_the_pages { frame.page_context } else { frame.own_context };
        if earlier.is_some() || frame.session != session {
            self.documents_seen += 1;
            *frame = Frame { session: session.into(), serial: self.documents_seen, ..Frame::default() };
        }
        let id = Some(*context.id.inner());
        if is_the_pages {
            frame.page_context = id;
            frame.origin =
                Some(Url::parse(&context.origin).map_or("null".into(), |url| url.origin().ascii_serialization()));
        } else {
            frame.own_context = id;
        }
    }
}
