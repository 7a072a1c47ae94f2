//! Compares the replayed plugins' events with the recorded ones.

use super::cursor::TraceCursor;
use super::likeness::is_alike;
use crate::session::Recorder;
use bucle_core::{Action, Caller, Ending, Entry, Event, OutflowKind, Topic, Verdict, lock};
use serde::Serialize;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

/// What a policy that was not in the run would have said.
#[derive(Clone, Serialize)]
pub struct ShadowVerdict {
    pub step: u32,
    pub policy: String,
    /// The step's action, or what the verdict is about instead.
    pub action: String,
    #[serde(flatten)]
    pub verdict: Verdict,
}

pub struct Comparer {
    cursor: Arc<TraceCursor>,
    pub opinions: Arc<Mutex<Vec<ShadowVerdict>>>,
    /// Emitted in this step.
    records: Vec<Value>,
}

/// For two actions whose summaries look alike.
fn in_detail(action: &Action) -> String {
    let element = action.target.as_ref().map(|target| target.id);
    format!("{action} {}", json!({"verb": action.verb, "element": element}))
}

impl Comparer {
    pub fn new(cursor: Arc<TraceCursor>) -> Self {
        Self { cursor, opinions: Arc::default(), records: Vec::new() }
    }

    fn is_added(&self, slot: usize) -> bool {
        slot > self.cursor.trace.header.policies.len()
    }

    fn compare_action(&self, action: &Action) -> Result<(), Ending> {
        let recorded = self.cursor.find(|event| match event {
            Event::Proposal { action, .. } => Some(action.clone()),
            _ => None,
        });
        let difference = || self.cursor.differs("the action", &self.cursor.recorded_action(), &action.to_string());
        match recorded {
            None => Err(self.cursor.lacks(difference())),
            Some(recorded) if recorded.aims_like(action) && is_alike(&recorded.verb, &action.verb) => Ok(()),
            Some(recorded) if recorded.to_string() == action.to_string() => {
                Err(self.cursor.differs("the action", &in_detail(&recorded), &in_detail(action)))
            }
            Some(_) => Err(difference()),
        }
    }

    fn compare_records(&mut self) -> Result<(), Ending> {
        let step = self.cursor.step();
        let recorded = Value::from_iter(step.events.iter().filter_map(|event| match event {
            Event::Record { record } => Some(record.clone()),
            _ => None,
        }));
        let replayed = Value::from(std::mem::take(&mut self.records));
        if !is_alike(&recorded, &replayed) {
            return Err(self.cursor.differs("the records", &recorded.to_string(), &replayed.to_string()));
        }
        Ok(())
    }

    fn compare_verdict(
        &self,
        slot: usize,
        topic: Option<&Topic>,
        policy: &str,
        verdict: &Verdict,
    ) -> Result<(), Ending> {
        let about = topic.map(|topic| format!(" on {}", topic.summary)).unwrap_or_default();
        let difference = |recorded: &str| {
            self.cursor
                .differs(&format!("the verdict of {policy}{about}"), recorded, &verdict.to_string())
        };
        let outflow = topic.and_then(|topic| topic.outflow);
        match self.cursor.verdict(&Caller { slot, topic: topic.map(|topic| topic.key.clone()) }) {
            // Logs are not compared, so neither are the verdicts on them.
            _ if outflow == Some(OutflowKind::Log) => Ok(()),
            Some(recorded) if recorded.is_like(verdict) || is_alike(&recorded, verdict) => Ok(()),
            Some(recorded) => Err(difference(&recorded.to_string())),
            // A newer version of a policy may judge more than the recorded one did.
            None if outflow.is_some() && *verdict == Verdict::Allow => Ok(()),
            None => Err(self.cursor.lacks(difference("none"))),
        }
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
            Event::Verdict { slot, verdict: Verdict::Allow, topic: Some(_), .. } if self.is_added(*slot) => {}
            Event::Verdict { policy, slot, verdict, topic, .. } if self.is_added(*slot) => {
                lock(&self.opinions).push(ShadowVerdict {
                    step: entry.step,
                    policy: policy.clone(),
                    action: topic
                        .as_ref()
                        .map_or_else(|| self.cursor.recorded_action(), |topic| topic.summary.clone()),
                    verdict: verdict.clone(),
                });
            }
            Event::Verdict { policy, slot, verdict, topic, .. } => {
                self.compare_verdict(*slot, topic.as_ref(), policy, verdict)?;
            }
            _ => {}
        }
        Ok(())
    }
}
