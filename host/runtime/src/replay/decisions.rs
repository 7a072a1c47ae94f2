//! The model and the person of a replay: they answer from the journal.

use super::cursor::TraceCursor;
use super::likeness::is_alike;
use crate::session::{DecisionBackend, PastRequest, PastTraffic};
use bucle_core::{Caller, Ending, Escalation, Event, JobDocuments, Prompt, Reply, Usage, Verdict, lock};
use serde_json::Value;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

/// How much of one step has been used.
#[derive(Default)]
struct Used {
    step: u32,
    asks: HashMap<Caller, usize>,
    requests: usize,
}

pub struct RecordedDecisions {
    cursor: Arc<TraceCursor>,
    used: Mutex<Used>,
    /// The slots of the policies that the replay has replaced.
    replaced: Vec<usize>,
    /// From here on, a policy may remember something else than it did in the run.
    has_met_redaction: Arc<AtomicBool>,
    job_memory: Mutex<JobDocuments>,
}

fn spelt_out(prompt: &Prompt) -> String {
    let options = (prompt.temperature, prompt.max_reply_tokens, prompt.schema.as_ref().map(Value::to_string));
    format!("{}\n{options:?}", prompt.transcript())
}

impl RecordedDecisions {
    pub fn new(cursor: Arc<TraceCursor>, replaced: Vec<usize>, has_met_redaction: Arc<AtomicBool>) -> Self {
        Self { cursor, used: Mutex::default(), replaced, has_met_redaction, job_memory: Mutex::default() }
    }

    fn with_used<T>(&self, work: impl FnOnce(&mut Used) -> T) -> T {
        let step = self.cursor.step().number;
        let mut used = lock(&self.used);
        if used.step != step {
            *used = Used { step, ..Used::default() };
        }
        work(&mut used)
    }
}

#[async_trait::async_trait]
impl DecisionBackend for RecordedDecisions {
    async fn ask_model(&self, caller: &Caller, prompt: &Prompt, _: &[Option<Arc<str>>]) -> Result<Reply, Ending> {
        let earlier = self.with_used(|used| {
            let asks = used.asks.entry(caller.clone()).or_default();
            std::mem::replace(asks, *asks + 1)
        });
        let step = self.cursor.step();
        let mut prompts = step.events.iter().filter_map(|event| match event {
            Event::Prompt { prompt, by } if by == caller => Some(prompt),
            _ => None,
        });
        let mut replies = step.events.iter().filter_map(|event| match event {
            Event::Reply { reply, to, .. } if to == caller => Some(reply),
            _ => None,
        });
        let recorded = prompts.nth(earlier).ok_or_else(|| self.cursor.missing("the model is asked"))?;
        if !is_alike(recorded, prompt) {
            return Err(self.cursor.differs("the prompt", &spelt_out(recorded), &spelt_out(prompt)));
        }
        replies.nth(earlier).cloned().ok_or_else(|| self.cursor.missing("the model replies"))
    }

    async fn approve(&self, _: &Escalation, wanted: Option<&str>) -> Result<bool, Ending> {
        let approved = self.cursor.find(|event| match event {
            Event::Approval { approved, topic, .. } if topic.as_deref() == wanted => Some(*approved),
            _ => None,
        });
        // A run can end while a request still waits for its answer.
        let unanswered = wanted.is_some_and(|key| key.starts_with("request")).then_some(false);
        approved.or(unanswered).ok_or_else(|| self.cursor.missing("a person is asked"))
    }

    fn usage(&self) -> Usage {
        Usage::default()
    }

    fn clock(&self, wanted: &Caller) -> Option<Vec<u64>> {
        let readings = self.cursor.find(|event| match event {
            Event::Call { caller, clock, .. } if caller == wanted => Some(clock.clone()),
            _ => None,
        });
        Some(readings.unwrap_or_default())
    }

    fn recorded_verdict(&self, caller: &Caller) -> Option<Verdict> {
        self.cursor.verdict(caller)
    }

    fn unrepeatable_verdict(&self, caller: &Caller) -> Option<Verdict> {
        let policy = caller.slot.checked_sub(1).and_then(|place| self.cursor.trace.header.policies.get(place));
        let is_imposed = policy.is_some_and(|policy| policy.imposed.is_some());
        let is_unrepeatable = is_imposed || self.has_met_redaction.load(Ordering::Relaxed);
        (is_unrepeatable && self.replays_unchanged(caller.slot)).then(|| self.cursor.verdict(caller))?
    }

    fn replays_unchanged(&self, slot: usize) -> bool {
        !self.replaced.contains(&slot)
    }

    fn recorded_job_memory(&self, wanted: &str) -> JobDocuments {
        let mut latest = lock(&self.job_memory);
        latest.extend(
            self.cursor
                .find(|event| match event {
                    Event::JobMemory { topic, documents } if topic == wanted => Some(documents.clone()),
                    _ => None,
                })
                .unwrap_or_default(),
        );
        latest.clone()
    }

    fn take_past_requests(&self, until_proposal: bool) -> Vec<PastTraffic> {
        let step = self.cursor.step();
        let due = step
            .events
            .iter()
            .take_while(|event| !until_proposal || !matches!(event, Event::Proposal { .. }));
        let requests = due.filter_map(|event| match event {
            Event::Request { topic, request, origins_read, is_redacted } => {
                self.has_met_redaction.fetch_or(*is_redacted, Ordering::Relaxed);
                let (topic, request, origins_read) = (topic.clone(), request.clone(), origins_read.clone());
                Some(PastTraffic::Request(PastRequest { topic, request, origins_read }))
            }
            Event::Receipt { write } => Some(PastTraffic::Receipt(write.clone())),
            _ => None,
        });
        self.with_used(|used| {
            let fresh: Vec<_> = requests.skip(used.requests).collect();
            used.requests += fresh.len();
            fresh
        })
    }
}
