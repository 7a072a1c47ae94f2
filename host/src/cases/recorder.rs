//! Records what a case's run did, for comparing and for reporting a failure.

use bucle_core::text::one_line;
use bucle_core::{Ending, Entry, Event, Topic, Verdict, lock};
use bucle_runtime::session::Recorder;
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

const STORY_LINES: usize = 30;

#[derive(Default)]
pub struct CaseLog {
    pub actions: Vec<String>,
    pub records: Vec<Value>,
    pub verdicts: Vec<(Option<Topic>, Verdict)>,
    story: VecDeque<String>,
}

#[derive(Clone, Default)]
pub struct CaseRecorder(Arc<Mutex<CaseLog>>);

impl CaseRecorder {
    pub fn seen(&self) -> MutexGuard<'_, CaseLog> {
        lock(&self.0)
    }

    /// Its last lines.
    pub fn story(&self) -> Vec<String> {
        self.seen().story.iter().cloned().collect()
    }
}

#[async_trait::async_trait]
impl Recorder for CaseRecorder {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        let mut seen = self.seen();
        let line = match &entry.event {
            Event::Proposal { summary, .. } => {
                seen.actions.push(summary.clone());
                Some(summary.clone())
            }
            Event::Record { record } => {
                seen.records.push(record.clone());
                None
            }
            Event::Verdict { topic, verdict, .. } => {
                seen.verdicts.push((topic.clone(), verdict.clone()));
                None
            }
            Event::Log { text, .. } => Some(format!("log: {text}")),
            Event::Rejection { why } => Some(format!("to the model: {why}")),
            Event::Effect { effect, .. } => {
                effect.failure.as_ref().map(|failure| format!("failed: {}", failure.message))
            }
            _ => None,
        };
        seen.story
            .extend(line.map(|line| format!("step {}  {}", entry.step, one_line(&line, 400))));
        if seen.story.len() > STORY_LINES {
            seen.story.pop_front();
        }
        Ok(())
    }
}
