//! The one road for traffic. A request of any tab, frame or worker is paused, and passes these stages in order:
//!
//! 1. the grants;
//! 2. the policies, if any judges requests;
//! 3. the record of writes, if it is one of the job's. `receipts.rs` follows it from there;
//! 4. the release, which sends it.
//!
//! A remote browser pauses a request in its own target, and `remote.rs` guards what interception misses. A launched one pauses it in the browser's session, which
//! alone sees every sender, and has a proxy that holds each connection against the grants. Only its navigations come
//! by twice: in their tab for the first stage, and in the browser's session for the rest.

use super::{State, Tabs};
use crate::connection::BROWSER;
use crate::network::RequestPaused;
use bucle_core::{Failure, FailureCode, Message, NoteKind, PageRequest};
use bucle_guard::Admission;
use chromiumoxide::cdp::browser_protocol::fetch::{
    ContinueRequestParams, FailRequestParams, FulfillRequestParams, HeaderEntry,
};
use chromiumoxide::cdp::browser_protocol::network::ErrorReason;
use std::sync::Arc;
use url::Url;

impl Tabs {
    pub(super) fn on_request_paused(self: &Arc<Self>, state: &mut State, session: &str, paused: RequestPaused) {
        if paused.is_answer() {
            return self.on_answer_paused(state, session, paused);
        }
        let is_navigation = state.is_navigation(&paused);
        let is_in_target = session != BROWSER;
        if state.is_leaving && !is_navigation {
            return self.send_and_forget(session, FailRequestParams::new(paused.request_id, ErrorReason::Aborted));
        }
        if is_navigation && (state.is_stubbing || state.is_leaving) {
            return if is_in_target { self.answer_blank(session, paused) } else { self.release(session, paused) };
        }
        if is_in_target && let Err(refusal) = self.check_grants(state, &paused, is_navigation) {
            return self.refuse(state, session, paused, refusal);
        }
        if is_in_target && self.has_proxy {
            return self.release(session, paused);
        }
        let paused = match &mut state.lesson {
            Some(lesson) => lesson.hold(self, session, paused),
            None => Some(paused),
        };
        paused.into_iter().for_each(|paused| self.judge_and_record(state, session, paused));
    }

    fn check_grants(&self, state: &mut State, paused: &RequestPaused, is_navigation: bool) -> Result<(), Failure> {
        let lead_in = if is_navigation { "" } else { "a request was stopped: " };
        let refusal = |why: Message| Failure::new(FailureCode::NotGranted, why.after(lead_in));
        let url = Url::parse(&paused.request.url).map_err(|_| refusal("its URL is malformed".into()))?;
        if !is_navigation {
            return self.options.grants.check_request(&url).map_err(refusal);
        }
        self.options.grants.check_navigation(&url).map_err(refusal)?;
        state.begin_navigation(&paused.frame_id);
        state.ownership.add_host(url.host_str().unwrap_or_default());
        Ok(())
    }

    pub fn judge_and_record(self: &Arc<Self>, state: &mut State, session: &str, paused: RequestPaused) {
        let (admission, details) = self.admit(state, &paused);
        let write = match admission {
            Admission::Unnoted | Admission::SignIn => None,
            Admission::Noted(number) => Some(number),
            Admission::Refused(refusal) => return self.refuse(state, session, paused, refusal),
        };
        let for_policies = || PageRequest { details, ..paused.for_policies() };
        let verdict = self.checkpoint.as_ref().map(|checkpoint| checkpoint.submit(for_policies()));
        if verdict.is_none() && write.is_none() {
            return self.release(session, paused);
        }
        state.holds.begin();
        let tabs = self.clone();
        let session = session.to_owned();
        tokio::spawn(async move {
            let mut verdict = match verdict {
                Some(verdict) => verdict.await,
                None => Ok(()),
            };
            if write.is_some() && verdict.is_ok() {
                verdict = tabs.store_write_ahead().await;
            }
            let state = &mut *tabs.state();
            match (verdict, write) {
                (Ok(()), None) => tabs.release(&session, paused),
                (Ok(()), Some(number)) => tabs.release_write(state, &session, paused, number),
                (Err(refusal), _) => {
                    write.into_iter().for_each(|number| tabs.ledger().hold(number));
                    tabs.refuse(state, &session, paused, refusal);
                }
            }
            state.holds.end();
            tabs.changed.notify_waiters();
        });
    }

    pub(super) fn release(&self, session: &str, paused: RequestPaused) {
        let intercept_response = (!paused.is_answer() && self.needs_headers(&paused)).then_some(true);
        let sending = ContinueRequestParams { intercept_response, ..ContinueRequestParams::new(paused.request_id) };
        self.send_and_forget(session, sending);
    }

    fn refuse(&self, state: &mut State, session: &str, paused: RequestPaused, refusal: Failure) {
        // An aborted load leaves a tab or frame as it was, where any other reason would show an error page.
        let is_document = paused.resource_type == "Document";
        let reason = if is_document { ErrorReason::Aborted } else { ErrorReason::BlockedByClient };
        self.send_and_forget(session, FailRequestParams::new(paused.request_id.clone(), reason));
        if state.is_navigation(&paused) {
            state.denial = Some(refusal);
            state.expecting_until = None;
            return self.close_if_blank(state, &paused.frame_id);
        }
        state.traffic.fetches.on_refused(&paused.network_id);
        state.note(NoteKind::RequestBlocked.note(refusal.message));
    }

    /// While a login is loaded or saved, no site is asked for a page.
    fn answer_blank(&self, session: &str, paused: RequestPaused) {
        let blank_page = FulfillRequestParams {
            response_headers: Some(vec![HeaderEntry::new("Content-Type", "text/html")]),
            body: Some(String::new().into()),
            ..FulfillRequestParams::new(paused.request_id, 200)
        };
        self.send_and_forget(session, blank_page);
    }
}

impl State {
    pub(super) fn is_navigation(&mut self, paused: &RequestPaused) -> bool {
        paused.resource_type == "Document" && self.tab_with_top_frame(&paused.frame_id).is_some()
    }

    fn begin_navigation(&mut self, frame: &str) {
        let Some(tab) = self.tab_with_top_frame(frame) else { return };
        tab.is_navigating = true;
        tab.status = None;
        tab.load_error = None;
        if tab.id == self.current {
            self.loading.insert(frame.into());
            self.expecting_until = None;
        }
    }
}
