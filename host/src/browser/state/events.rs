//! Turns CDP events into state.

use super::{Frame, State, WORLD, Watcher, text};
use crate::browser::cdp::Listener;
use crate::domain::Dialog;
use serde_json::{Value, json, value::RawValue};
use std::time::Duration;
use tokio::time::Instant;
use url::Url;

/// How long an announced navigation or tab may take to show itself.
const ANNOUNCEMENT: Duration = Duration::from_millis(750);
const MAX_VISITED_ORIGINS: usize = 100;

impl Listener for Watcher {
    fn on_event(&self, session: &str, method: &str, params: &RawValue) {
        // The most frequent events say nothing of use, and are not even parsed.
        if method.ends_with("ExtraInfo") || matches!(method, "Runtime.consoleAPICalled" | "Network.dataReceived") {
            return;
        }
        let event: Value = serde_json::from_str(params.get()).unwrap_or_default();
        let state = &mut *self.state();
        match method {
            "Target.attachedToTarget" => self.on_attached(state, session, &event),
            "Target.detachedFromTarget" => state.on_detached(text(&event, "sessionId")),
            "Fetch.requestPaused" => self.on_request_paused(state, session, &event),
            "Page.javascriptDialogOpening" => self.on_dialog(state, session, &event),
            "Page.frameStoppedLoading" => {
                let frame = text(&event, "frameId");
                // A tab's navigation can end without a page, as on an empty answer or a download.
                if let Some(tab) = state.tab_with_top_frame(frame).filter(|tab| tab.navigating) {
                    tab.is_dead_end = tab.url == "about:blank" && tab.load_error.is_some();
                }
                state.end_loading(frame);
            }
            "Browser.downloadWillBegin" => self.on_download(state, &event),
            "Browser.downloadProgress" => {
                if let Some(note) = state.downloads.on_progress(&event, || self.cancel_download(&event)) {
                    state.note(note);
                }
            }
            _ => state.on_event(session, method, &event),
        }
        self.changed.notify_waiters();
    }

    fn on_close(&self, why: &str) {
        self.state().lost = Some(why.to_owned());
        self.changed.notify_waiters();
    }
}

impl Watcher {
    fn on_dialog(&self, state: &mut State, session: &str, event: &Value) {
        let (kind, message) = (text(event, "type"), text(event, "message"));
        match (kind, state.tab_of(session)) {
            ("confirm" | "prompt", Some(tab)) => {
                tab.dialog = Some(Dialog { kind: kind.into(), message: message.into() });
                // It blocks other tabs of the same process too, so it has to be dealt with first.
                state.current = tab.id;
                return;
            }
            ("beforeunload", _) => state.note("the page warned against leaving it, and was left anyway".into()),
            _ => state.note(format!("the page showed an alert: {message}")),
        }
        // Neither of these leaves anything to decide.
        self.connection.send(session, "Page.handleJavaScriptDialog", json!({"accept": true}));
    }

    fn cancel_download(&self, event: &Value) {
        let download = json!({"guid": event["guid"], "browserContextId": self.context_id});
        self.connection.send("", "Browser.cancelDownload", download);
    }

    fn on_download(&self, state: &mut State, event: &Value) {
        let frame = text(event, "frameId");
        // Every context hears of every download.
        if state.frames.contains_key(frame) || state.tab_with_top_frame(frame).is_some() {
            if let Some(note) = state.downloads.on_begin(event, || self.cancel_download(event)) {
                state.note(note);
            }
            self.close_if_blank(state, frame);
        }
    }
}

impl State {
    pub(super) fn expect_navigation(&mut self) {
        self.expecting_until = Some(Instant::now() + ANNOUNCEMENT);
    }

    pub(super) fn begin_navigation(&mut self, frame: &str) {
        if let Some(tab) = self.tab_with_top_frame(frame) {
            (tab.navigating, tab.status, tab.load_error) = (true, None, None);
            if tab.id == self.current {
                self.loading.insert(frame.into());
                self.expecting_until = None;
            }
        }
    }

    fn end_loading(&mut self, frame: &str) {
        if let Some(tab) = self.tab_with_top_frame(frame) {
            tab.navigating = false;
        }
        if self.loading.remove(frame) {
            self.touch();
        }
    }

    fn on_event(&mut self, session: &str, method: &str, event: &Value) {
        let (frame, is_current) = (text(event, "frameId"), self.is_current(session));
        match method {
            "Runtime.bindingCalled" if is_current => match text(event, "payload") {
                "" => self.touch(),
                note => self.note(note.into()),
            },
            "Runtime.executionContextCreated" => self.on_context(session, &event["context"]),
            "Page.windowOpen" => self.expect_navigation(),
            "Page.frameRequestedNavigation" if is_current && text(event, "url").starts_with("http") => {
                self.expect_navigation();
            }
            "Page.frameStartedLoading" if is_current => {
                self.loading.insert(frame.into());
                self.expecting_until = None;
            }
            "Page.frameDetached" if event["reason"] != "swap" => {
                self.frames.remove(frame);
                self.traffic.forget(|request| request.frame == frame);
                self.end_loading(frame);
            }
            "Page.frameNavigated" => self.on_navigated(&event["frame"]),
            "Page.navigatedWithinDocument" => {
                self.tab_with_top_frame(frame).into_iter().for_each(|tab| tab.url = text(event, "url").into());
            }
            "Page.javascriptDialogClosed" => self.tab_of(session).into_iter().for_each(|tab| tab.dialog = None),
            "Page.fileChooserOpened" => {
                self.file_chooser = event["backendNodeId"].as_u64().map(|node| (session.into(), node));
            }
            "Input.dragIntercepted" => self.drag_data = Some(event["data"].clone()),
            "Inspector.targetCrashed" if self.tab().is_some_and(|tab| tab.session == session) => {
                self.lost = Some("the page crashed".into());
            }
            "Network.requestWillBeSent" if is_current => self.traffic.on_request(session, event),
            "Network.responseReceived" => {
                self.traffic.on_response(event);
                if let Some(tab) = self.tab_with_top_frame(frame).filter(|_| event["type"] == "Document") {
                    tab.status = event["response"]["status"].as_u64();
                }
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                if self.traffic.on_end(event) {
                    self.touch();
                }
                let error = event["errorText"].as_str().filter(|_| event["type"] == "Document");
                if let Some((tab, error)) = self.tab_of(session).filter(|tab| tab.navigating).zip(error) {
                    tab.load_error = Some(error.into());
                }
            }
            _ => {}
        }
    }

    fn on_navigated(&mut self, frame: &Value) {
        let id = text(frame, "id");
        self.traffic.forget(|request| request.frame == id && request.loader != text(frame, "loaderId"));
        let Some(tab) = self.tab_with_top_frame(id) else { return };
        tab.navigating = false;
        tab.url = match frame["unreachableUrl"].as_str() {
            Some(wanted) => wanted.into(),
            None => {
                tab.load_error = None;
                format!("{}{}", text(frame, "url"), text(frame, "urlFragment"))
            }
        };
        let origin = Url::parse(&tab.url).ok().filter(|url| url.scheme().starts_with("http")).map(|url| url.origin());
        if tab.id == self.current {
            self.traffic.on_new_page();
            self.touch();
        }
        if self.visited_origins.len() < MAX_VISITED_ORIGINS {
            self.visited_origins.extend(origin.map(|origin| origin.ascii_serialization()));
        }
    }

    /// A frame gets one context for the page's scripts and one for ours, in either order, with each new document.
    fn on_context(&mut self, session: &str, context: &Value) {
        let is_pages = context["auxData"]["isDefault"] == true;
        if !is_pages && context["name"] != WORLD {
            return;
        }
        let frame = self.frames.entry(text(&context["auxData"], "frameId").into()).or_default();
        let is_taken = if is_pages { frame.page_context } else { frame.own_context }.is_some();
        if is_taken || frame.session != session {
            self.documents_seen += 1;
            *frame = Frame { session: session.into(), serial: self.documents_seen, ..Frame::default() };
        }
        if is_pages {
            let origin = Url::parse(text(context, "origin")).map(|url| url.origin().ascii_serialization());
            (frame.page_context, frame.origin) =
                (context["id"].as_i64(), Some(origin.unwrap_or_else(|_| "null".into())));
        } else {
            frame.own_context = context["id"].as_i64();
        }
    }
}
