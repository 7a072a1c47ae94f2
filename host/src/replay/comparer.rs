//! Holds what the plugins do against what they did.

use super::tape::Tape;
use crate::domain::{Action, Ending, Entry, Event, Verdict, lock};
use crate::session::Recorder;
use serde::Serialize;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

/// What a policy that was not in the run would have said.
#[derive(Clone, Serialize)]
pub struct Opinion {
    pub step: u32,
    pub policy: String,
    pub action: String,
    #[serde(flatten)]
    pub verdict: Verdict,
}

pub struct Comparer {
    tape: Arc<Tape>,
    pub opinions: Arc<Mutex<Vec<Opinion>>>,
    /// Emitted in this step.
    records: Vec<Value>,
}

/// For two actions whose summaries look alike.
fn in_detail(action: &Action) -> String {
    let element = action.target.as_ref().map(|target| target.id);
    format!("{action} {}", json!({"verb": action.verb, "element": element}))
}

impl Comparer {
    pub fn new(tape: Arc<Tape>) -> Self {
        Self { tape, opinions: Arc::default(), records: Vec::new() }
    }

    fn compare_action(&self, action: &Action) -> Result<(), Ending> {
        let recorded = self.tape.find(|event| match event {
            Event::Proposal { action, .. } => Some(action.clone()),
            _ => None,
        });
        let difference = || self.tape.differs("the action", &self.tape.recorded_action(), &action.to_string());
        match recorded {
            None => Err(self.tape.lacks(difference())),
            Some(recorded) if recorded.does_the_same_as(action) => Ok(()),
            Some(recorded) if recorded.to_string() == action.to_string() => {
                Err(self.tape.differs("the action", &in_detail(&recorded), &in_detail(action)))
            }
            Some(_) => Err(difference()),
        }
    }

    fn compare_records(&mut self) -> Result<(), Ending> {
        let step = self.tape.step();
        let recorded = Value::from_iter(step.events.iter().filter_map(|event| match event {
            Event::Record { record } => Some(record.clone()),
            _ => None,
        }));
        let replayed = Value::from(std::mem::take(&mut self.records));
        if recorded != replayed {
            return Err(self.tape.differs("the records", &recorded.to_string(), &replayed.to_string()));
        }
        Ok(())
    }

    fn compare_verdict(&self, wanted: usize, policy: &str, verdict: &Verdict) -> Result<(), Ending> {
        let recorded = self.tape.find(|event| match event {
            Event::Verdict { slot, verdict, .. } if *slot == wanted => Some(verdict.clone()),
            _ => None,
        });
        let difference =
            |recorded: &str| self.tape.differs(&format!("the verdict of {policy}"), recorded, &verdict.to_string());
        let Some(recorded) = recorded else { return Err(self.tape.lacks(difference("none"))) };
        // The wording of a reason may change, between plugins and between hosts. A result may not.
        let is_same_kind = recorded.rank() == verdict.rank() && !matches!(verdict, Verdict::Finish { .. });
        if recorded == *verdict || is_same_kind { Ok(()) } else { Err(difference(&recorded.to_string())) }
    }
}

#[async_trait::async_trait]
impl Recorder for Comparer {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        match &entry.event {
            Event::Record { record } => self.records.push(record.clone()),
            Event::Proposal { action, .. } => {
                self.compare_action(action)?;
                self.compare_records()?;
            }
            Event::Verdict { policy, slot, verdict, .. } if *slot > self.tape.trace.header.policies.len() => {
                lock(&self.opinions).push(Opinion {
                    step: entry.step,
                    policy: policy.clone(),
                    action: self.tape.recorded_action(),
                    verdict: verdict.clone(),
                });
            }
            Event::Verdict { policy, slot, verdict, .. } => self.compare_verdict(*slot, policy, verdict)?,
            _ => {}
        }
        Ok(())
    }
}
