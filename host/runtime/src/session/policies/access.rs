//! The run as a policy reaches it during one call.

use super::input::PageCredentials;
use crate::session::parts::SessionParts;
use bucle_core::{
    Answer, Attempt, Caller, Ending, Event, Failure, FailureCode, Prompt, PromptPart, Provided, Question, Reply, Shot,
    lock,
};
use bucle_sandbox::{MAX_POLICY_MEMORY, Refusable, RunAccess};
use serde_json::{Map, Value};
use std::sync::{Arc, Mutex};

pub struct PolicyAccess {
    pub parts: Arc<SessionParts>,
    pub caller: Caller,
    pub memory: Arc<Mutex<String>>,
    pub job_memory: Option<Arc<Mutex<String>>>,
    pub is_imposed: bool,
    pub origins_read: Vec<String>,
    /// An outflow can be judged while the browser is in the middle of an action, and answers nothing.
    pub sees_page: bool,
    pub may_ask_model: bool,
    pub credentials: PageCredentials,
}

#[async_trait::async_trait]
impl RunAccess for PolicyAccess {
    async fn answer(&self, question: Question) -> Result<Answer, Ending> {
        match (self.sees_page, self.is_imposed) {
            (false, _) => Ok(Answer::Overview(Arc::default())),
            (true, false) => self.parts.boundary.answer(question).await,
            (true, true) => self.parts.boundary.answer_unmasked(question).await,
        }
    }

    async fn picture(&self, _: Shot) -> Result<Option<Arc<str>>, Ending> {
        Ok(None)
    }

    fn has_model(&self) -> bool {
        self.may_ask_model && self.provided().model.is_some()
    }

    async fn ask_model(&self, mut prompt: Arc<Prompt>) -> Refusable<Reply> {
        self.credentials.masker().mask_prompt(Arc::make_mut(&mut prompt));
        if self.is_imposed {
            // The goal never meets a short secret on the page, and this policy may have.
            let Prompt { instructions, parts, .. } = Arc::make_mut(&mut prompt);
            let texts = parts.iter_mut().filter_map(|part| match part {
                PromptPart::Text(text) => Some(text),
                _ => None,
            });
            texts
                .chain([instructions])
                .for_each(|text| self.parts.config.given_secrets.mask_in_place(text));
        }
        self.parts.ask_model(&self.caller, prompt).await.map(Ok)
    }

    async fn reject_reply(&self, why: String) -> Result<(), Ending> {
        if self.is_imposed { Ok(()) } else { self.parts.log.record(Event::Rejection { why }).await }
    }

    async fn emit(&self, _: Value) -> Refusable<()> {
        Ok(Err(Failure::new(FailureCode::Refused, "a policy has no records")))
    }

    async fn history(&self) -> Vec<Arc<Attempt>> {
        if self.sees_page { self.parts.boundary.history().await } else { Vec::new() }
    }

    fn recall(&self) -> Option<String> {
        Some(lock(&self.memory).clone())
    }

    async fn remember(&self, json: String) -> Refusable<()> {
        if json.len() > MAX_POLICY_MEMORY {
            return Ok(Err(Failure::new(
                FailureCode::Refused,
                format!("a policy's memory holds {MAX_POLICY_MEMORY} bytes"),
            )));
        }
        *lock(&self.memory) = json;
        Ok(Ok(()))
    }

    fn job_memory(&self) -> Option<Arc<Mutex<String>>> {
        self.job_memory.clone()
    }

    fn origins_read(&self) -> Vec<String> {
        let unmasked = self.is_imposed.then(|| self.parts.boundary.unmasked_origins_read());
        unmasked.flatten().unwrap_or_else(|| self.origins_read.clone())
    }

    fn steps_left(&self) -> u32 {
        self.parts.steps_left()
    }

    fn provided(&self) -> &Provided {
        &self.parts.config.provided
    }

    fn goal_settings(&self) -> &Map<String, Value> {
        self.parts.config.goal_settings()
    }

    fn instruction(&self) -> Option<String> {
        self.parts.config.instruction()
    }
}
