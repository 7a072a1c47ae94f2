//! The browser backend of a replay: it answers from the journal.

use super::cursor::{RAN_OUT, TraceCursor};
use super::legacy;
use super::likeness::is_alike;
use crate::session::{BrowserBackend, CloseReport};
use bucle_core::text::clip;
use bucle_core::{Action, Answer, Attempt, Code, Effect, Ending, Event, Failure, Question, Shot};
use std::collections::HashMap;
use std::sync::Arc;

pub struct RecordedBrowser {
    cursor: Arc<TraceCursor>,
    answers: HashMap<String, Answer>,
}

fn effect_in(event: &Event) -> Option<Effect> {
    match event {
        Event::Effect { effect, .. } => Some(effect.clone()),
        _ => None,
    }
}

impl RecordedBrowser {
    pub fn new(cursor: Arc<TraceCursor>) -> Self {
        Self { cursor, answers: HashMap::new() }
    }

    fn effect(&self) -> Result<Effect, Ending> {
        self.cursor.find(effect_in).ok_or_else(|| self.cursor.missing("the action is performed"))
    }

    /// A changed goal may aim at another element. What matters then is the comparison that follows.
    fn derived_answer(&self, question: &Question) -> Option<Answer> {
        if *question == Question::Writes && !self.cursor.trace.header.has_receipts {
            return Some(Answer::Writes(Vec::new()));
        }
        if *question == Question::AlertDetails {
            return self.answers.get(&Question::Alerts.key()).cloned().map(legacy::alert_details);
        }
        let (Question::ById { id } | Question::Receiver { id }) = question else { return None };
        let mut met = self.answers.values().flat_map(|answer| answer.clone().into_elements());
        Some(Answer::Elements(vec![met.find(|element| element.id == *id)?]))
    }
}

#[async_trait::async_trait]
impl BrowserBackend for RecordedBrowser {
    async fn open_start_page(&mut self) -> Result<Effect, Ending> {
        self.effect()
    }

    async fn begin_step(&mut self, number: u32) -> Result<(), Ending> {
        self.cursor.wind_to(number).await?;
        let step = self.cursor.step();
        self.answers.clear();
        for event in &step.events {
            if let Event::Answer { question, answer, .. } = event {
                self.answers.insert(question.key(), answer.clone());
            }
        }
        if step.events.is_empty() {
            return Err(self.cursor.missing("another step begins"));
        }
        Ok(())
    }

    async fn answer(&mut self, question: &Question) -> Result<Answer, Ending> {
        let key = question.key();
        let known = self.answers.get(&key).cloned().or_else(|| self.derived_answer(question));
        let known = known.or_else(|| {
            self.cursor.find(|event| match event {
                Event::Answer { question: asked, answer, .. } if is_alike(asked, question) => Some(answer.clone()),
                _ => None,
            })
        });
        known.ok_or_else(|| {
            self.cursor
                .missing(&format!("a question that the trace cannot answer: {}", clip(&key, 300)))
        })
    }

    async fn screenshot(&mut self, _: Shot) -> Result<Option<String>, Ending> {
        Ok(None)
    }

    /// What the guards refused is in the recorded effect.
    fn admit(&self, _: &Action) -> Result<(), Failure> {
        Ok(())
    }

    async fn perform(&mut self, _: &Action) -> Result<Effect, Ending> {
        self.effect()
    }

    async fn finish_work(&mut self) -> Result<Option<Effect>, Ending> {
        match self.cursor.find(effect_in) {
            None if self.cursor.was_cut_short() => Err(RAN_OUT.because("the trace ends here")),
            // The recorded run may have been stopped here, for writes that failed.
            None => match self
                .cursor
                .trace
                .outcome
                .as_ref()
                .filter(|outcome| Code::OF_GOALS.contains(&outcome.code))
            {
                Some(outcome) => Err(outcome.code.because(outcome.message.as_str())),
                None => Ok(None),
            },
            effect => Ok(effect),
        }
    }

    async fn close(&mut self, _: Code, _: Option<String>) -> CloseReport {
        CloseReport::default()
    }

    fn restore_wording(&self, attempt: &mut Attempt) {
        attempt.summary = self.cursor.recorded_action();
        let recorded = self.cursor.find(effect_in).and_then(|effect| effect.failure);
        if let (Some(failure), Some(recorded)) = (&mut attempt.effect.failure, recorded)
            && failure.code == recorded.code
        {
            *failure = recorded;
        }
    }
}
