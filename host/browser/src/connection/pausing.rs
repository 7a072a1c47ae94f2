//! Pauses every request of a browser. Only its own session sees them all, also those that a page sends as it closes.
//! It does not tell their context, so each goes to the context that knows its frame.

use super::cdp::{BROWSER, Connection, RawEvent};
use crate::error::Result;
use bucle_core::lock;
use chromiumoxide::cdp::browser_protocol::fetch::{DisableParams, EnableParams, EventRequestPaused, FailRequestParams};
use chromiumoxide::cdp::browser_protocol::network::ErrorReason;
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

/// Requests are paused for as long as one of these lives.
pub struct Pausing(Connection);

impl Pausing {
    pub async fn start(connection: &Connection) -> Result<Self> {
        let enabled = {
            let mut users = lock(&connection.pausing_users);
            *users += 1;
            (*users == 1).then(|| connection.send(BROWSER, EnableParams::default()))
        };
        let pausing = Self(connection.clone());
        if let Some(enabled) = enabled {
            enabled.await?;
        }
        Ok(pausing)
    }
}

impl Drop for Pausing {
    fn drop(&mut self) {
        let mut users = lock(&self.0.pausing_users);
        *users -= 1;
        if *users == 0 {
            self.0.send_and_forget(BROWSER, DisableParams {});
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
