//! The parts of a session that its driver, its policies and its requests all work with.

use super::backends::DecisionBackend;
use super::boundary::Boundary;
use super::config::{PluginSetup, SessionConfig};
use super::log::{EventLog, milliseconds};
use bucle_core::{Caller, Ending, Event, Prompt, Reply, Write, lock};
use bucle_guard::SharedLedger;
use bucle_sandbox::CallRecord;
use std::{sync::Arc, time::Instant};

pub struct SessionParts {
    pub config: Arc<SessionConfig>,
    pub log: Arc<EventLog>,
    pub boundary: Boundary,
    pub decisions: Box<dyn DecisionBackend>,
    /// None in a replay. It is apart from the boundary, which is locked for as long as an action takes.
    pub ledger: Option<SharedLedger>,
}

impl SessionParts {
    /// The reply is not masked for the plugin. The model has seen no secret but those that the plugin wrote, so masking
    /// would only tell it which of its guesses was right.
    pub async fn ask_model(&self, caller: &Caller, prompt: Arc<Prompt>) -> Result<Reply, Ending> {
        let images = self.boundary.pictures_for(&prompt).await?;
        // Of an imposed policy's questions, only the cost is recorded.
        let policy = caller.slot.checked_sub(1).and_then(|place| self.config.policies.get(place));
        let is_private = policy.is_some_and(|policy| policy.imposed.is_some());
        let recorded = if is_private { Arc::default() } else { prompt.clone() };
        self.log.record(Event::Prompt { prompt: recorded, by: caller.clone() }).await?;
        let started = Instant::now();
        let reply = self.decisions.ask_model(caller, &prompt, &images).await?;
        let ms = milliseconds(started.elapsed());
        let recorded = if is_private { Reply { text: String::new(), ..reply.clone() } } else { reply.clone() };
        self.log.record(Event::Reply { reply: recorded, to: caller.clone(), ms }).await?;
        Ok(reply)
    }

    pub async fn record_call(&self, caller: &Caller, setup: &PluginSetup, call: CallRecord) -> Result<(), Ending> {
        if !call.log.is_empty() {
            self.log.record(Event::Log { plugin: setup.name().into(), text: call.log }).await?;
        }
        // A page's hundreds of requests need no line each that a replay has no use for.
        if caller.topic.is_some() && call.clock.is_empty() {
            return Ok(());
        }
        let ms = milliseconds(call.own_time);
        self.log.record(Event::Call { caller: caller.clone(), clock: call.clock, ms }).await
    }

    pub fn writes(&self) -> Vec<Write> {
        self.ledger.as_ref().map(|ledger| lock(ledger).writes()).unwrap_or_default()
    }

    pub fn steps_left(&self) -> u32 {
        let left = self.config.limits.max_steps.0.saturating_sub(self.log.step().into());
        left.try_into().unwrap_or(u32::MAX)
    }
}
