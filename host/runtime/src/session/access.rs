//! The run as its driver reaches it. Whatever the driver sends out passes the policies here.

use super::parts::SessionParts;
use super::policies::PolicyEngine;
use bucle_core::{
    Answer, Attempt, Caller, Code, Ending, Event, Failure, FailureCode, Limit, Message, OutflowKind, Prompt, Provided,
    Question, Reply, Shot, lock,
};
use bucle_sandbox::{Refusable, RunAccess};
use serde_json::{Map, Value};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

pub struct DriverAccess {
    parts: Arc<SessionParts>,
    engine: Arc<PolicyEngine>,
    record_bytes: AtomicU64,
    has_asked_model: AtomicBool,
    recipe: Mutex<Option<String>>,
}

impl DriverAccess {
    pub fn new(parts: Arc<SessionParts>, engine: Arc<PolicyEngine>) -> Self {
        Self {
            recipe: Mutex::new(parts.config.provided.recipe.clone()),
            parts,
            engine,
            record_bytes: AtomicU64::new(0),
            has_asked_model: AtomicBool::new(false),
        }
    }

    pub fn has_asked_model(&self) -> bool {
        self.has_asked_model.load(Ordering::Relaxed)
    }

    /// The recipe to save, if the goal has changed it.
    pub fn changed_recipe(&self) -> Option<String> {
        let config = &self.parts.config;
        let recipe = self.recall().filter(|recipe| Some(recipe) != config.provided.recipe.as_ref())?;
        Some(format!("{}\n", config.masker.mask_distinctive(recipe.trim_end())))
    }
}

#[async_trait::async_trait]
impl RunAccess for DriverAccess {
    async fn answer(&self, question: Question) -> Result<Answer, Ending> {
        self.parts.boundary.answer(question).await
    }

    async fn picture(&self, shot: Shot) -> Result<Option<Arc<str>>, Ending> {
        self.parts.boundary.picture(shot).await
    }

    fn has_model(&self) -> bool {
        self.provided().model.is_some()
    }

    async fn ask_model(&self, prompt: Arc<Prompt>) -> Refusable<Reply> {
        if self.parts.config.judges(OutflowKind::Prompt)
            && let Err(refusal) = self.engine.judge_text(OutflowKind::Prompt, &prompt.all_text()).await?
        {
            return Ok(Err(refusal));
        }
        self.engine.settle_safety_checks(None).await?;
        self.has_asked_model.store(true, Ordering::Relaxed);
        let reply = self.parts.ask_model(&Caller::GOAL, prompt).await?;
        self.engine.note_safety_checks(&reply.calls);
        Ok(Ok(reply))
    }

    async fn reject_reply(&self, why: String) -> Result<(), Ending> {
        self.parts.log.record(Event::Rejection { why }).await
    }

    async fn emit(&self, record: Value) -> Refusable<()> {
        let config = &self.parts.config;
        let json = record.to_string();
        let size = json.len() as u64;
        let most = config.limits.max_records_size;
        if self.record_bytes.fetch_add(size, Ordering::Relaxed) + size > most.0 {
            let why = format!("the goal {} emitted more than {most} of records", config.goal()?.name());
            return Err(Code::Plugin.because(Message::at_limit(why, Limit::MaxRecordsSize)));
        }
        if let Err(refusal) = self.engine.judge_text(OutflowKind::Record, &json).await? {
            return Ok(Err(refusal));
        }
        self.parts.log.record(Event::Record { record }).await.map(Ok)
    }

    async fn history(&self) -> Vec<Arc<Attempt>> {
        self.parts.boundary.history().await
    }

    fn recall(&self) -> Option<String> {
        lock(&self.recipe).clone()
    }

    async fn remember(&self, json: String) -> Refusable<()> {
        let config = &self.parts.config;
        let refuse = |why: String| Ok(Err(Failure::new(FailureCode::Refused, why)));
        let most = config.limits.max_recipe_size;
        if config.provided.recipe.is_none() {
            return refuse("the run has no recipe file".into());
        }
        if json.len() as u64 > most.0 {
            return refuse(
                Message::at_limit(format!("it is larger than {most}"), Limit::MaxRecipeSize).worded(config.wording),
            );
        }
        if let Err(refusal) = self.engine.judge_text(OutflowKind::Memory, &json).await? {
            return Ok(Err(refusal));
        }
        self.parts.log.record(Event::Memory { content: json.clone() }).await?;
        *lock(&self.recipe) = Some(json);
        Ok(Ok(()))
    }

    fn origins_read(&self) -> Vec<String> {
        self.parts.boundary.origins_read()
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
