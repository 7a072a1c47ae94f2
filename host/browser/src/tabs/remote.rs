//! The guard of a browser with no proxy. Interception misses WebSockets, WebRTC and speculation rules, so each page and
//! worker gets response headers that have the browser itself refuse those.
//!
//! Chromium heeds such headers only in an answer that the client supplies whole, so each is read and handed back.

use super::{State, Tabs};
use crate::connection::BROWSER;
use crate::error::{BrowserError, Result};
use crate::network::RequestPaused;
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::{Failure, FailureCode, NoteKind, PageRequest, Purpose};
use chromiumoxide::cdp::browser_protocol::browser::{PermissionDescriptor, PermissionSetting, SetPermissionParams};
use chromiumoxide::cdp::browser_protocol::fetch::{
    FailRequestParams, FulfillRequestParams, HeaderEntry, TakeResponseBodyAsStreamParams,
};
use chromiumoxide::cdp::browser_protocol::network::ErrorReason;
use chromiumoxide::cdp::browser_protocol::page::ReloadParams;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use url::Url;

const REPLACED_HEADERS: &[&str] = &["content-length", "content-encoding", "transfer-encoding", "connection-allowlist"];
/// Chromium has changed what it calls this.
const LOCAL_PERMISSIONS: &[&str] = &["local-network-access", "local-network", "loopback-network"];
const MAX_SOCKET_SERVERS: usize = 100;
const MAX_BODIES: usize = 2;

#[derive(Default)]
pub struct RemoteGuard {
    /// The servers that pages have asked to open a WebSocket to, and whether the policies have allowed each.
    sockets: BTreeMap<String, bool>,
    /// The current page came from a request that only reads.
    is_reloadable: bool,
    /// The latest answers by their addresses, since the browser may yet make a download of one.
    bodies: VecDeque<(String, Vec<u8>)>,
}

impl RemoteGuard {
    pub fn take_body(&mut self, url: &str) -> Option<Vec<u8>> {
        let place = self.bodies.iter().rposition(|(own, _)| Some(own.as_str()) == url.split('#').next())?;
        self.bodies.remove(place).map(|(_, body)| body)
    }
}

impl Tabs {
    /// Whether its answer may become a page or a worker.
    pub(super) fn needs_headers(&self, paused: &RequestPaused) -> bool {
        let may_be_worker =
            paused.resource_type == "Other" || paused.resource_type == "Script" && paused.network_id.is_empty();
        !self.has_proxy && (paused.resource_type == "Document" || may_be_worker)
    }

    pub(super) fn release_answer(self: &Arc<Self>, state: &mut State, session: &str, paused: RequestPaused) {
        let status = paused.response_status_code.unwrap_or_default();
        let is_redirect = matches!(status, 301..=303 | 307 | 308) && paused.response_header("location").is_some();
        if !self.needs_headers(&paused) || is_redirect || matches!(status, 0 | 204 | 205) {
            return self.release(session, paused);
        }
        if state.is_navigation(&paused) && state.is_current(session) {
            state.remote.is_reloadable = paused.for_policies().purpose() == Purpose::Reads;
        }
        tokio::spawn(self.clone().hand_back(session.into(), paused, status));
    }

    async fn hand_back(self: Arc<Self>, session: String, paused: RequestPaused, status: u16) {
        let reading = async {
            let stream = self
                .send(&session, TakeResponseBodyAsStreamParams::new(paused.request_id.clone()))
                .await?;
            self.read_stream(&session, stream.stream).await
        };
        let read = tokio::time::timeout(self.limits().load_timeout.0, reading).await;
        match read.unwrap_or(Err(BrowserError::Refused("it did not end in time".into()))) {
            Ok(body) => self.fulfil(&session, paused, status, body),
            Err(error) => {
                self.send_and_forget(&session, FailRequestParams::new(paused.request_id.clone(), ErrorReason::Aborted));
                let mut state = self.state();
                if let (BrowserError::Refused(why), true) = (error, state.is_navigation(&paused)) {
                    state.denial = Some(Failure::new(FailureCode::LoadFailed, format!("the page did not load: {why}")));
                }
            }
        }
    }

    fn fulfil(&self, session: &str, paused: RequestPaused, status: u16, body: Vec<u8>) {
        self.let_reach_its_own_network(&paused.request.url);
        let is_page = paused.resource_type == "Document";
        let is_kept = |(name, _): &(&str, &str)| !REPLACED_HEADERS.iter().any(|it| name.eq_ignore_ascii_case(it));
        let mut headers: Vec<_> = paused
            .response_headers()
            .filter(is_kept)
            .map(|(name, value)| HeaderEntry::new(name, value))
            .collect();
        headers.push(HeaderEntry::new("Connection-Allowlist", self.options.grants.connection_allowlist()));
        headers.extend(
            self.socket_policy(is_page)
                .map(|policy| HeaderEntry::new("Content-Security-Policy", policy)),
        );
        // The browser would throw a download away.
        let is_attached = paused
            .response_header("content-disposition")
            .is_some_and(|it| it.starts_with("attachment"));
        let encoded = if is_page && is_attached && status == 200 { String::new() } else { STANDARD.encode(&body) };
        if is_page {
            let bodies = &mut self.state().remote.bodies;
            bodies.drain(..bodies.len().saturating_sub(MAX_BODIES - 1));
            bodies.push_back((paused.request.url.clone(), body));
        }
        let answer = FulfillRequestParams {
            response_headers: Some(headers),
            // Chromium refuses a status that it has no words for.
            response_phrase: Some(paused.response_status_text.filter(|it| !it.is_empty()).unwrap_or("-".into())),
            body: Some(encoded.into()),
            ..FulfillRequestParams::new(paused.request_id, status)
        };
        self.send_and_forget(session, answer);
    }

    /// The allowlist cannot tell a WebSocket from a request, and Chromium does not take it from a worker's answer.
    fn socket_policy(&self, is_page: bool) -> Option<String> {
        let sources = match self.options.judges_requests {
            true => {
                let sockets = &self.state().remote.sockets;
                sockets
                    .iter()
                    .filter(|(_, is_allowed)| **is_allowed)
                    .map(|(server, _)| server.clone())
                    .collect()
            }
            false if is_page => return None,
            false => self.options.grants.socket_sources(),
        };
        Some(format!("connect-src http: https: data: blob: {}", sources.join(" ")))
    }

    /// A page that is handed back counts as a public one, and would be kept from the private network that it came from.
    fn let_reach_its_own_network(&self, url: &str) {
        let Some(url) = Url::parse(url).ok().filter(|url| self.options.grants.is_opened(url)) else { return };
        for name in LOCAL_PERMISSIONS {
            let permission = SetPermissionParams {
                origin: Some(url.origin().ascii_serialization()),
                browser_context_id: self.context_id(),
                ..SetPermissionParams::new(PermissionDescriptor::new(*name), PermissionSetting::Granted)
            };
            self.send_and_forget(BROWSER, permission);
        }
    }

    /// Puts a WebSocket before the policies, once for each server. One that they allow works in pages that load later.
    pub(super) fn on_socket_wanted(self: &Arc<Self>, state: &mut State, url: &str) {
        let Some(gate) = self.options.gate.as_ref().filter(|_| !self.has_proxy) else { return };
        let Some(url) = Url::parse(url).ok().filter(|url| self.options.grants.check_request(url).is_ok()) else {
            return;
        };
        let Some((host, port)) = url.host_str().zip(url.port_or_known_default()) else { return };
        let server = format!("{}://{host}:{port}", url.scheme());
        // The name goes into a header.
        let is_plain = host.bytes().all(|letter| letter.is_ascii_alphanumeric() || b".-".contains(&letter));
        let sockets = &mut state.remote.sockets;
        if !is_plain || sockets.contains_key(&server) || sockets.len() >= MAX_SOCKET_SERVERS {
            return;
        }
        sockets.insert(server.clone(), false);
        let verdict = gate.submit(PageRequest::web_socket(host, port));
        let tabs = self.clone();
        state.holds.begin();
        tokio::spawn(async move {
            let verdict = verdict.await;
            let session = tabs.session();
            let state = &mut *tabs.state();
            match verdict {
                Ok(()) if tabs.options.judges_requests => tabs.allow_socket(state, server, session),
                Ok(()) => {}
                Err(refusal) => state.note(NoteKind::RequestBlocked.note(refusal.message)),
            }
            state.holds.end();
            tabs.changed.notify_waiters();
        });
    }

    fn allow_socket(&self, state: &mut State, server: String, session: Result<String>) {
        state.remote.sockets.insert(server.clone(), true);
        match session {
            Ok(session) if state.remote.is_reloadable && !self.ledger().page_has_input() => {
                state.expect_navigation();
                self.send_and_forget(&session, ReloadParams::default());
            }
            _ => state.note(
                NoteKind::RequestBlocked.note(format!("a WebSocket to {server} works once the page is opened again")),
            ),
        }
    }

    /// The allowlist stops a navigation before it is intercepted, and gives no reason.
    pub(super) fn on_navigation_wanted(&self, state: &mut State, frame: &str, url: &str) {
        let is_unintercepted = !self.has_proxy && state.tab_with_top_frame(frame).is_some();
        let url = Url::parse(url).ok().filter(|_| is_unintercepted);
        if let Some(Err(why)) = url.map(|url| self.options.grants.check_navigation(&url)) {
            state.denial = Some(Failure::new(FailureCode::NotGranted, why));
        }
    }
}
