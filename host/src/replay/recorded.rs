//! The stage of a replay: it answers from the journal.

use super::tape::Tape;
use crate::domain::{
    Action, Answer, Attempt, Effect, Ending, Escalation, Event, Failure, Prompt, Question, Reply, Shot,
};
use crate::session::{Closing, Stage};
use crate::text::clip;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;

pub struct Recorded {
    tape: Arc<Tape>,
    /// How often the model has been asked in this step.
    asks: usize,
    answers: HashMap<String, Answer>,
}

fn effect_in(event: &Event) -> Option<Effect> {
    match event {
        Event::Effect { effect, .. } => Some(effect.clone()),
        _ => None,
    }
}

fn spelt_out(prompt: &Prompt) -> String {
    let options = (prompt.temperature, prompt.max_reply_tokens, prompt.schema.as_ref().map(Value::to_string));
    format!("{}\n{options:?}", prompt.transcript())
}

impl Recorded {
    pub fn new(tape: Arc<Tape>) -> Self {
        Self { tape, asks: 0, answers: HashMap::new() }
    }

    /// `wanted` says what the replay is about to do.
    fn missing(&self, wanted: &str) -> Ending {
        self.tape
            .lacks(self.tape.differs("what happens next", &self.tape.recorded_action(), wanted))
    }

    fn effect(&self) -> Result<Effect, Ending> {
        self.tape.find(effect_in).ok_or_else(|| self.missing("the action is performed"))
    }

    /// A changed goal may aim at another element. What matters then is the comparison that follows.
    fn derived_answer(&self, question: &Question) -> Option<Answer> {
        let (Question::ById { id } | Question::Receiver { id }) = question else { return None };
        let mut met = self.answers.values().flat_map(|answer| answer.clone().into_elements());
        Some(Answer::Elements(vec![met.find(|element| element.id == *id)?]))
    }
}

#[async_trait::async_trait]
impl Stage for Recorded {
    async fn open_start_page(&mut self) -> Result<Effect, Ending> {
        self.effect()
    }

    async fn begin_step(&mut self, number: u32) -> Result<(), Ending> {
        self.tape.wind_to(number).await?;
        let step = self.tape.step();
        self.asks = 0;
        self.answers.clear();
        for event in &step.events {
            if let Event::Answer { question, answer, .. } = event {
                self.answers.insert(question.key(), answer.clone());
            }
        }
        if step.events.is_empty() {
            return Err(self.missing("another step begins"));
        }
        Ok(())
    }

    async fn answer(&mut self, question: &Question) -> Result<Answer, Ending> {
        let key = question.key();
        let known = self.answers.get(&key).cloned().or_else(|| self.derived_answer(question));
        known.ok_or_else(|| self.missing(&format!("a question that the trace cannot answer: {}", clip(&key, 300))))
    }

    async fn screenshot(&mut self, _: Shot) -> Result<Option<String>, Ending> {
        Ok(None)
    }

    async fn ask_model(&mut self, prompt: &Prompt, _: &[Option<Arc<str>>]) -> Result<Reply, Ending> {
        let step = self.tape.step();
        let mut prompts = step.events.iter().filter_map(|event| match event {
            Event::Prompt { prompt } => Some(prompt),
            _ => None,
        });
        let mut replies = step.events.iter().filter_map(|event| match event {
            Event::Reply { reply, .. } => Some(reply),
            _ => None,
        });
        let recorded = prompts.nth(self.asks).ok_or_else(|| self.missing("the model is asked"))?;
        if **recorded != *prompt {
            return Err(self.tape.differs("the prompt", &spelt_out(recorded), &spelt_out(prompt)));
        }
        let reply = replies.nth(self.asks).ok_or_else(|| self.missing("the model replies"))?;
        self.asks += 1;
        Ok(reply.clone())
    }

    async fn approve(&mut self, _: &Escalation) -> Result<bool, Ending> {
        let approved = self.tape.find(|event| match event {
            Event::Approval { approved } => Some(*approved),
            _ => None,
        });
        approved.ok_or_else(|| self.missing("a person is asked"))
    }

    /// What the guards refused is in the recorded effect.
    fn admit(&self, _: &Action) -> Result<(), Failure> {
        Ok(())
    }

    async fn perform(&mut self, _: &Action) -> Result<Effect, Ending> {
        self.effect()
    }

    async fn close(&mut self, _: &mut Ending) -> Closing {
        Closing::default()
    }

    fn clock(&self, wanted: usize) -> Option<Vec<u64>> {
        let readings = self.tape.find(|event| match event {
            Event::Call { slot, clock, .. } if *slot == wanted => Some(clock.clone()),
            _ => None,
        });
        Some(readings.unwrap_or_default())
    }

    fn restore_wording(&self, attempt: &mut Attempt) {
        attempt.summary = self.tape.recorded_action();
        let recorded = self.tape.find(effect_in).and_then(|effect| effect.failure);
        if let (Some(failure), Some(recorded)) = (&mut attempt.effect.failure, recorded)
            && failure.code == recorded.code
        {
            *failure = recorded;
        }
    }
}
