//! The requests for data that actions have caused: which are still out, and whether one failed.
//!
//! Settling gives up on a request after a few seconds. These are followed to their end, so that a goal can tell a list
//! that has ended from one whose rest is slow or was refused.

use super::wire::{RequestEnded, RequestSent, ResponseReceived};
use bucle_guard::is_same_site;
use std::collections::HashMap;
use url::Url;

const MAX_PENDING: usize = 500;
/// Tells a goal that trying again is of no use.
const FORBIDDEN: u16 = 403;

struct PendingFetch {
    frame: String,
    signature: u64,
    /// Its method and path.
    label: String,
    is_own_site: bool,
    /// One that came with the page, or by itself, may be a long poll. The next action forgets it.
    is_asked_for: bool,
}

#[derive(Clone, Copy)]
pub struct FailedFetch {
    /// 0 for one that got no whole answer.
    pub status: u16,
    pub retry_after: Option<f64>,
}

#[derive(Default)]
pub struct Fetches {
    pending: HashMap<String, PendingFetch>,
    is_prompted: bool,
    pub failed: Option<FailedFetch>,
}

impl Fetches {
    pub fn begin_action(&mut self, is_wait: bool) {
        self.is_prompted = !is_wait;
        if !is_wait {
            self.failed = None;
            self.pending.retain(|_, fetch| fetch.is_asked_for);
        }
    }

    pub fn on_new_page(&mut self) {
        *self = Self::default();
    }

    pub fn is_busy(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn on_request(&mut self, event: &RequestSent, signature: u64) {
        let is_for_data = matches!(event.resource_type.as_str(), "XHR" | "Fetch") && self.pending.len() < MAX_PENDING;
        let Some(url) = Url::parse(&event.request.url).ok().filter(|url| is_for_data && url.has_host()) else { return };
        let fetch = PendingFetch {
            frame: event.frame_id.clone(),
            signature,
            label: format!("{} {}", event.request.method, url.path()),
            is_own_site: Url::parse(&event.document_url).is_ok_and(|document| is_same_site(&document, &url)),
            is_asked_for: self.is_prompted,
        };
        self.pending.insert(event.request_id.clone(), fetch);
    }

    /// Returns a note for the history, if the request has failed.
    pub fn on_response(&mut self, event: &ResponseReceived, is_stream: bool) -> Option<String> {
        let status = event.response.status;
        if status < 400 && !is_stream {
            return None;
        }
        let fetch = self.pending.remove(&event.request_id)?;
        // Pages probe for all sorts of things as they load, and expect not to find them.
        let matters = matches!(status, 429 | 500..) || status >= 400 && fetch.is_own_site && fetch.is_asked_for;
        matters.then(|| {
            self.failed = Some(FailedFetch { status, retry_after: event.response.retry_after() });
            format!("the page's request {} failed with HTTP status {status}", fetch.label)
        })
    }

    /// Returns a note for the history, if the request has failed.
    pub fn on_end(&mut self, event: &RequestEnded) -> Option<String> {
        let fetch = self.pending.remove(&event.request_id).filter(|fetch| fetch.is_own_site)?;
        // The page gave it up, or the guard stopped it.
        let error = event
            .error_text
            .as_ref()
            .filter(|error| !["ABORTED", "BLOCKED", "SOCKS"].iter().any(|cause| error.contains(cause)))?;
        self.failed = Some(FailedFetch { status: 0, retry_after: None });
        Some(format!("the page's request {} failed: {error}", fetch.label))
    }

    /// A list whose next part a policy refused has not ended.
    pub fn on_refused(&mut self, request_id: &str) {
        if self
            .pending
            .remove(request_id)
            .is_some_and(|fetch| fetch.is_own_site && fetch.is_asked_for)
        {
            self.failed = Some(FailedFetch { status: FORBIDDEN, retry_after: None });
        }
    }

    pub fn forget_polling(&mut self, signature: u64) {
        self.pending.retain(|_, fetch| fetch.signature != signature);
    }

    pub fn forget_frame(&mut self, frame: &str) {
        self.pending.retain(|_, fetch| fetch.frame != frame);
    }
}
