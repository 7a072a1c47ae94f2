//! Follows each of the job's writes to its answer, and tells the run's ledger.

use super::{State, Tabs};
use crate::network::{RequestEnded, RequestPaused, SocketEvent};
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::{Failure, FailureCode, RequestRole, WriteDetails, lock};
use bucle_guard::{Admission, Ledger, WriteAnswer};
use chromiumoxide::cdp::browser_protocol::fetch::{ContinueRequestParams, GetResponseBodyParams};
use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, MutexGuard};
use std::time::Duration;
use tokio::time::{Instant, timeout, timeout_at};

const MAX_OPEN: usize = 1000;
/// A longer answer is no error message, and is not read.
const MAX_ANSWER: usize = 1 << 20;

struct OpenWrite {
    number: u32,
    /// Its ids in the domains `Fetch` and `Network`.
    paused_id: String,
    network_id: String,
    /// Its answer has come whole, or has sent the browser elsewhere.
    is_settled: bool,
    is_sent_on: bool,
}

#[derive(Default)]
pub struct OpenWrites {
    writes: VecDeque<OpenWrite>,
    sockets: HashSet<String>,
}

impl OpenWrites {
    fn paused_as(&mut self, id: &str) -> Option<&mut OpenWrite> {
        self.writes.iter_mut().rfind(|open| open.paused_id == id)
    }

    pub fn has_sockets(&self) -> bool {
        !self.sockets.is_empty()
    }

    pub fn on_socket_opened(&mut self, event: SocketEvent) {
        if self.sockets.len() < MAX_OPEN {
            self.sockets.insert(event.request_id);
        }
    }

    pub fn on_socket_closed(&mut self, event: &SocketEvent) {
        self.sockets.remove(&event.request_id);
    }
}

/// A script's answer may say that it failed. One of unknown length may be a stream, unless it is JSON.
fn is_worth_reading(answer: &RequestPaused) -> bool {
    let kind = answer
        .response_header("content-type")
        .unwrap_or_default()
        .split(';')
        .next()
        .unwrap_or_default();
    let is_short = match answer.response_header("content-length").and_then(|length| length.parse::<usize>().ok()) {
        Some(length) => length <= MAX_ANSWER,
        None => kind.ends_with("/json") || kind.ends_with("+json"),
    };
    is_short && answer.resource_type != "Document" && answer.response_status_code.is_some_and(|status| status < 300)
}

impl Tabs {
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.options.ledger)
    }

    /// Also gives what policies are told of it, if any judges requests.
    pub(super) fn admit(&self, state: &mut State, paused: &RequestPaused) -> (Admission, Option<WriteDetails>) {
        let earlier = paused.redirected_request_id.as_ref().and_then(|id| state.open_writes.paused_as(id));
        let sent_on = earlier.filter(|earlier| earlier.is_sent_on).map(|earlier| earlier.number);
        let request = paused.for_receipts();
        let mut ledger = self.ledger();
        let details = self.checkpoint.as_ref().and_then(|_| ledger.details_of(&request));
        let admission = sent_on.map_or_else(|| ledger.admit(&request), Admission::Noted);
        let (role, number) = match admission {
            Admission::Noted(number) => (RequestRole::Job, Some(number)),
            Admission::SignIn => (RequestRole::SignIn, None),
            _ => (RequestRole::Side, None),
        };
        (admission, details.map(|details| WriteDetails { role, number, is_redirected: sent_on.is_some(), ..details }))
    }

    pub async fn store_write_ahead(&self) -> Result<(), Failure> {
        let is_stored = self.options.write_ahead.clone().store().await;
        is_stored
            .then_some(())
            .ok_or_else(|| Failure::new(FailureCode::Refused, "the write could not be recorded"))
    }

    /// A frame on a WebSocket cannot be held back, and a remote browser sends what it holds once its client is gone.
    pub fn can_write_unheld(&self) -> bool {
        !self.has_proxy || self.state().open_writes.has_sockets()
    }

    pub(super) fn on_socket_frame(&self, event: &SocketEvent) {
        if self.ledger().on_socket_frame(&event.response.payload_data) {
            tokio::spawn(self.options.write_ahead.clone().store());
        }
    }

    pub(super) fn release_write(&self, state: &mut State, session: &str, paused: RequestPaused, number: u32) {
        let RequestPaused { request_id, network_id, .. } = paused;
        let writes = &mut state.open_writes.writes;
        writes.drain(..writes.len().saturating_sub(MAX_OPEN));
        let paused_id = request_id.clone();
        writes.push_back(OpenWrite { number, paused_id, network_id, is_settled: false, is_sent_on: false });
        let sending =
            ContinueRequestParams { intercept_response: Some(true), ..ContinueRequestParams::new(request_id) };
        self.send_and_forget(session, sending);
    }

    pub(super) fn on_answer_paused(self: &Arc<Self>, state: &mut State, session: &str, paused: RequestPaused) {
        let Some(open) = state.open_writes.paused_as(&paused.request_id) else {
            return self.release_answer(state, session, paused);
        };
        let number = open.number;
        let status = paused.response_status_code.unwrap_or_default();
        let location = paused
            .response_header("location")
            .filter(|_| (300..400).contains(&status))
            .map(str::to_owned);
        open.is_sent_on = matches!(status, 307 | 308) && location.is_some();
        open.is_settled = location.is_some() || is_worth_reading(&paused);
        let answer = WriteAnswer { status, location, body: None };
        match status {
            0 => self.ledger().on_unanswered(number),
            _ if open.is_sent_on => self.ledger().on_sent_on(number),
            _ if is_worth_reading(&paused) => {
                return drop(tokio::spawn(self.clone().read_answer(session.into(), paused, number, answer)));
            }
            _ => self.ledger().on_answer(number, &answer),
        }
        self.release_answer(state, session, paused);
    }

    async fn read_answer(self: Arc<Self>, session: String, paused: RequestPaused, number: u32, answer: WriteAnswer) {
        let reading = self.send(&session, GetResponseBodyParams::new(paused.request_id.clone()));
        let body =
            timeout(self.limits().load_timeout.0, reading)
                .await
                .ok()
                .and_then(Result::ok)
                .and_then(|read| {
                    if read.base64_encoded { STANDARD.decode(read.body).ok() } else { Some(read.body.into_bytes()) }
                });
        let text = body
            .as_ref()
            .map(|body| String::from_utf8_lossy(&body[..body.len().min(MAX_ANSWER)]).into_owned());
        let is_compressed = paused.response_header("content-encoding").is_some();
        let promised = paused.response_header("content-length").and_then(|length| length.parse().ok());
        let is_whole =
            body.is_some_and(|body| is_compressed || promised.is_none_or(|length: usize| body.len() >= length));
        self.ledger().on_answer(number, &WriteAnswer { body: text, ..answer });
        if !is_whole {
            self.ledger().on_unanswered(number);
        }
        self.release(&session, paused);
        self.changed.notify_waiters();
    }

    /// The page may drop an answer that it has no use for, which says nothing against that answer.
    pub(super) fn on_write_ended(&self, state: &mut State, event: &RequestEnded) {
        let Some(error) = &event.error_text else { return };
        let is_it = |open: &&OpenWrite| open.network_id == event.request_id;
        let Some(open) = state.open_writes.writes.iter().rfind(is_it).filter(|open| !open.is_settled) else { return };
        let mut ledger = self.ledger();
        let is_broken = ["CONTENT_LENGTH", "INCOMPLETE", "CONNECTION", "PROTOCOL"]
            .iter()
            .any(|sign| error.contains(sign));
        if is_broken || ledger.is_pending(open.number) {
            ledger.on_unanswered(open.number);
        }
    }

    /// Waits for the writes that are under way, and for an autosave of what was typed last.
    pub async fn wait_for_writes(&self, at_most: Duration) {
        let patience = self.limits().load_timeout.0;
        let cap = Instant::now() + at_most;
        loop {
            let changed = self.changed.notified();
            let is_stuck = {
                let state = self.state();
                state.lost.is_some() || state.is_blocked()
            };
            let busy_until = self.ledger().busy_until(patience);
            let Some(until) = busy_until.filter(|_| !is_stuck && Instant::now() < cap) else { break };
            let _ = timeout_at(until.min(cap), changed).await;
        }
        self.ledger().give_up_on_answers(patience);
    }
}
