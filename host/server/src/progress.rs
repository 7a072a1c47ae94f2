//! What a run's journal says of it so far.

use super::store::PlaceInBatch;
use bucle_core::{Answer, Code, Entry, Escalation, Event, Outcome, Usage, Wrote};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

/// An action or outflow that a run waits on.
#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct OpenApproval {
    /// The run's id.
    pub id: String,
    /// Name it and `number` in the answer, so that a late one approves nothing else.
    step: u32,
    number: u32,
    action: String,
    origin: String,
    /// The policy's reason.
    why: String,
    /// With no answer by then, it is denied.
    pub seconds_left: u64,
    #[serde(skip)]
    pub deadline: SystemTime,
    /// Only in the list of approvals.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<WaitingRun>,
}

impl OpenApproval {
    pub fn of(self, run: WaitingRun) -> Self {
        Self { run: Some(run), ..self }
    }
}

/// What tells a run from others that wait for the same action. Long texts are cut.
#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct WaitingRun {
    /// Its tenant's name.
    pub tenant: String,
    pub goal: String,
    pub url: String,
    pub instruction: Option<String>,
    pub parameters: BTreeMap<String, String>,
    pub batch: Option<PlaceInBatch>,
}

#[derive(Clone, Copy, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Queued,
    Running,
    Waiting,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub steps: u32,
    pub usage: Usage,
    url: Option<String>,
    may_have_written: bool,
    at_ms: u64,
    escalation: Option<Escalation>,
    pub decision: Option<bool>,
    timeout: Duration,
    approval_timeout: Duration,
    /// When the server got the last entry, and when the open escalation is given up.
    last_heard: Option<SystemTime>,
    approval_deadline: Option<SystemTime>,
}

impl Progress {
    pub fn follow(&mut self, entry: &Entry) {
        self.steps = entry.step;
        self.at_ms = entry.at_ms;
        self.last_heard = Some(SystemTime::now());
        match &entry.event {
            Event::Start(header) => {
                (self.timeout, self.approval_timeout) = (header.limits.timeout.0, header.limits.approval_timeout.0);
                // A run that an earlier release began has not said when it wrote.
                self.may_have_written = !header.has_receipts;
            }
            Event::Reply { reply, .. } => self.usage.add(&reply.usage),
            Event::Answer { answer: Answer::Overview(page), .. } => self.url = Some(page.url.clone()),
            Event::Escalation { summary, origin, why, number, for_operator } => {
                let (action, origin, why) = (summary.clone(), origin.clone(), why.clone());
                self.escalation = Some(Escalation::new(entry.step, *number, action, origin, why, *for_operator));
                self.decision = None;
                let run_time_left = self.timeout.saturating_sub(Duration::from_millis(entry.at_ms));
                self.approval_deadline = Some(SystemTime::now() + self.approval_timeout.min(run_time_left));
            }
            Event::Writing => self.may_have_written = true,
            Event::Approval { .. } => self.escalation = None,
            _ => {}
        }
    }

    pub fn open_escalation(&self) -> Option<&Escalation> {
        self.escalation.as_ref().filter(|_| self.decision.is_none())
    }

    /// Of a run that has begun.
    pub fn phase(&self) -> Phase {
        if self.open_escalation().is_some() { Phase::Waiting } else { Phase::Running }
    }

    /// What waits for the operator, or else for the tenant.
    pub fn open_approval(&self, run: &str, for_operator: bool) -> Option<OpenApproval> {
        let open = self.open_escalation().filter(|open| open.for_operator == for_operator)?;
        let Escalation { step, number, action, origin, why, .. } = open.clone();
        let deadline = self.approval_deadline?;
        let seconds_left = deadline.duration_since(SystemTime::now()).unwrap_or_default().as_secs();
        Some(OpenApproval { id: run.into(), step, number, action, origin, why, seconds_left, deadline, run: None })
    }

    /// The outcome of a run whose performer cannot give one.
    pub fn lost(&self, code: Code, why: &str) -> Outcome {
        let mut outcome = Outcome::from(code.because(why));
        outcome.steps = self.steps;
        outcome.usage = self.usage;
        outcome.final_url = self.url.clone();
        outcome
    }

    /// An outcome may come from someone who has not seen the run's receipts.
    pub fn complete(&self, outcome: &mut Outcome) {
        if self.may_have_written && outcome.writes.is_empty() {
            outcome.wrote = outcome.wrote.max(Wrote::Maybe);
        }
    }

    pub fn last_entry(&self, outcome: &Outcome) -> Entry {
        let since_last = self.last_heard.and_then(|then| then.elapsed().ok()).unwrap_or_default();
        let event = Event::End { outcome: outcome.clone() };
        Entry { at_ms: self.at_ms + since_last.as_millis() as u64, step: self.steps, is_withheld: false, event }
    }
}
