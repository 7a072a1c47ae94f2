//! The run as its driver reaches it. Whatever the driver sends out passes the policies here.

use super::judge::Judge;
use super::parts::SessionParts;
use crate::domain::{
    Answer, Attempt, Caller, Code, Ending, Event, Failure, FailureCode, Limit, Message, OutflowKind, Prompt, Provided,
    Question, Reply, Shot, lock,
};
use crate::sandbox::{Refusable, RunAccess};
use serde_json::{Map, Value};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

pub struct DriverAccess {
    parts: Arc<SessionParts>,
    judge: Arc<Judge>,
    record_bytes: AtomicU64,
    recipe: Mutex<Option<String>>,
}

impl DriverAccess {
    pub fn new(parts: Arc<SessionParts>, judge: Arc<Judge>) -> Self {
        Self { recipe: Mutex::new(parts.plan.provided.recipe.clone()), parts, judge, record_bytes: AtomicU64::new(0) }
    }

    /// The recipe to save, if the goal has changed it.
    pub fn changed_recipe(&self) -> Option<String> {
        let plan = &self.parts.plan;
        let recipe = self.recall().filter(|recipe| Some(recipe) != plan.provided.recipe.as_ref())?;
        Some(format!("{}\n", plan.masker.mask_telling(recipe.trim_end())))
    }
}

#[async_trait::async_trait]
impl RunAccess for DriverAccess {
    async fn answer(&self, question: Question) -> Result<Answer, Ending> {
        self.parts.seam.answer(question).await
    }

    async fn picture(&self, shot: Shot) -> Result<Option<Arc<str>>, Ending> {
        self.parts.seam.picture(shot).await
    }

    fn has_model(&self) -> bool {
        self.provided().model.is_some()
    }

    async fn ask_model(&self, prompt: Arc<Prompt>) -> Refusable<Reply> {
        if self.parts.plan.judges(OutflowKind::Prompt)
            && let Err(refusal) = self.judge.judge_text(OutflowKind::Prompt, &prompt.all_text()).await?
        {
            return Ok(Err(refusal));
        }
        self.judge.settle_safety_checks(None).await?;
        let reply = self.parts.ask_model(&Caller::GOAL, prompt).await?;
        self.judge.note_safety_checks(&reply.calls);
        Ok(Ok(reply))
    }

    async fn reject_reply(&self, why: String) -> Result<(), Ending> {
        self.parts.log.record(Event::Rejection { why }).await
    }

    async fn emit(&self, record: Value) -> Refusable<()> {
        let plan = &self.parts.plan;
        let json = record.to_string();
        let size = json.len() as u64;
        let most = plan.limits.max_records_size;
        if self.record_bytes.fetch_add(size, Ordering::Relaxed) + size > most.0 {
            let why = format!("the goal {} emitted more than {most} of records", plan.goal()?.name());
            return Err(Code::Plugin.because(Message::at_limit(why, Limit::MaxRecordsSize)));
        }
        if let Err(refusal) = self.judge.judge_text(OutflowKind::Record, &json).await? {
            return Ok(Err(refusal));
        }
        self.parts.log.record(Event::Record { record }).await.map(Ok)
    }

    async fn history(&self) -> Vec<Arc<Attempt>> {
        self.parts.seam.history().await
    }

    fn recall(&self) -> Option<String> {
        lock(&self.recipe).clone()
    }

    async fn remember(&self, json: String) -> Refusable<()> {
        let plan = &self.parts.plan;
        let refuse = |why: String| Ok(Err(Failure::new(FailureCode::Refused, why)));
        let most = plan.limits.max_recipe_size;
        if plan.provided.recipe.is_none() {
            return refuse("the run has no recipe file".into());
        }
        if json.len() as u64 > most.0 {
            return refuse(
                Message::at_limit(format!("it is larger than {most}"), Limit::MaxRecipeSize).worded(plan.wording),
            );
        }
        if let Err(refusal) = self.judge.judge_text(OutflowKind::Memory, &json).await? {
            return Ok(Err(refusal));
        }
        self.parts.log.record(Event::Memory { content: json.clone() }).await?;
        *lock(&self.recipe) = Some(json);
        Ok(Ok(()))
    }

    fn origins_read(&self) -> Vec<String> {
        self.parts.seam.origins_read()
    }

    fn steps_left(&self) -> u32 {
        self.parts.steps_left()
    }

    fn provided(&self) -> &Provided {
        &self.parts.plan.provided
    }

    fn goal_settings(&self) -> &Map<String, Value> {
        self.parts.plan.goal_settings()
    }

    fn instruction(&self) -> Option<String> {
        self.parts.plan.instruction()
    }
}
