//! Pauses the requests of a browser. Only its own session sees them all, also those that a page sends as it closes.
//! It does not tell their context, so each goes to the context that knows its frame.

use super::cdp::{BROWSER, Connection, RawEvent};
use crate::error::Result;
use bucle_core::lock;
use chromiumoxide::cdp::browser_protocol::fetch::{
    EnableParams, EventRequestPaused, FailRequestParams, RequestPattern,
};
use chromiumoxide::cdp::browser_protocol::network::{ErrorReason, ResourceType};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::time::Duration;

/// A frame's first request can overtake the news of the frame.
const CLAIM_PAUSE: Duration = Duration::from_millis(10);
const CLAIM_TRIES: u32 = 200;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PausedIn {
    request_id: String,
    frame_id: String,
}

/// How many contexts want which requests.
#[derive(Default)]
pub(super) struct PausingUsers {
    has_begun: bool,
    of_all: usize,
}

/// Requests that can write are always paused. All others are too, for as long as one of these wants them.
pub struct Pausing {
    connection: Connection,
    wants_all: bool,
}

fn pausing(all: bool) -> EnableParams {
    // The browser counts `fetch` as XHR.
    let can_write = [ResourceType::Document, ResourceType::Xhr, ResourceType::Ping, ResourceType::Other];
    let patterns = can_write.map(|kind| RequestPattern { resource_type: Some(kind), ..Default::default() });
    EnableParams { patterns: (!all).then(|| patterns.into()), ..Default::default() }
}

impl Pausing {
    pub async fn start(connection: &Connection, wants_all: bool) -> Result<Self> {
        let enabled = {
            let mut users = lock(&connection.pausing_users);
            users.of_all += usize::from(wants_all);
            let is_first = !std::mem::replace(&mut users.has_begun, true);
            (is_first || wants_all && users.of_all == 1).then(|| connection.send(BROWSER, pausing(users.of_all > 0)))
        };
        let pausing = Self { connection: connection.clone(), wants_all };
        if let Some(enabled) = enabled {
            enabled.await?;
        }
        Ok(pausing)
    }
}

impl Drop for Pausing {
    fn drop(&mut self) {
        let mut users = lock(&self.connection.pausing_users);
        users.of_all -= usize::from(self.wants_all);
        if self.wants_all && users.of_all == 0 {
            self.connection.send_and_forget(BROWSER, pausing(false));
        }
    }
}

impl Connection {
    pub(super) fn on_browser_request(&self, event: &RawEvent) {
        let Some(paused) = event.parse::<PausedIn>() else { return };
        if !self.hand_to_owner(&paused, event.params) {
            tokio::spawn(self.clone().await_owner(paused, event.params.to_owned()));
        }
    }

    fn hand_to_owner(&self, paused: &PausedIn, params: &RawValue) -> bool {
        let listeners = self.listeners();
        let is_alone = listeners.len() == 1;
        let owner = listeners.into_iter().find(|listener| is_alone || listener.has_frame(&paused.frame_id));
        let event = RawEvent { session: BROWSER, method: EventRequestPaused::IDENTIFIER, params };
        owner.map(|owner| owner.on_event(&event)).is_some()
    }

    /// A request that is nobody's is refused.
    async fn await_owner(self, paused: PausedIn, params: Box<RawValue>) {
        for _ in 0..CLAIM_TRIES {
            tokio::time::sleep(CLAIM_PAUSE).await;
            if self.hand_to_owner(&paused, &params) {
                return;
            }
        }
        self.send_and_forget(BROWSER, FailRequestParams::new(paused.request_id, ErrorReason::BlockedByClient));
    }
}
