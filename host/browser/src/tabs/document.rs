//! How a tab's page has come: with which status, and whether whole.

use crate::network::{Fetches, RequestEnded, ResponseReceived};
use bucle_core::{LoadState, Loading};

/// The answer to a navigation. Its request has the id of the loader that shows it.
#[derive(Default)]
struct Delivery {
    request: String,
    status: Option<u16>,
    retry_after: Option<f64>,
    is_broken: bool,
}

#[derive(Default)]
pub struct DocumentLoads {
    shown: Delivery,
    /// It may turn out to be a download, and leave the page as it is.
    latest: Delivery,
}

impl DocumentLoads {
    pub fn on_response(&mut self, event: &ResponseReceived) {
        let delivery = if self.shown.request == event.request_id { &mut self.shown } else { &mut self.latest };
        *delivery = Delivery {
            request: event.request_id.clone(),
            status: Some(event.response.status),
            retry_after: event.response.retry_after(),
            is_broken: false,
        };
    }

    pub fn on_end(&mut self, event: &RequestEnded) {
        let has_failed = event.error_text.as_ref().is_some_and(|error| error != "net::ERR_ABORTED");
        for delivery in [&mut self.shown, &mut self.latest] {
            delivery.is_broken |= has_failed && delivery.request == event.request_id;
        }
    }

    pub fn on_shown(&mut self, loader: &str, is_error_page: bool) {
        self.shown = match std::mem::take(&mut self.latest) {
            latest if latest.request == loader => latest,
            _ => Delivery { request: loader.into(), ..Delivery::default() },
        };
        self.shown.is_broken |= is_error_page;
    }

    pub fn loading(&self, is_arriving: bool, fetches: &Fetches) -> Loading {
        let state = match self.shown.is_broken {
            true => LoadState::Broken,
            false if is_arriving => LoadState::Arriving,
            false if fetches.is_busy() => LoadState::Fetching,
            false => LoadState::Complete,
        };
        Loading {
            state,
            status: self.shown.status,
            failed_request: fetches.failed.map(|failed| failed.status),
            retry_after: self.shown.retry_after.or(fetches.failed.and_then(|failed| failed.retry_after)),
        }
    }
}
