//! The world that a run acts in: a browser and a model, or a trace of them.

use crate::domain::{
    Action, Answer, Attempt, Download, Effect, Ending, Escalation, Failure, Prompt, Question, Reply, Shot, Usage,
};
use std::sync::Arc;

/// What a run learns at its end.
#[derive(Default)]
pub struct Closing {
    pub final_url: Option<String>,
    pub usage: Usage,
    pub downloads: Vec<Download>,
    pub network_guard: Option<String>,
}

#[async_trait::async_trait]
pub trait Stage: Send {
    async fn open_start_page(&mut self) -> Result<Effect, Ending>;
    async fn begin_step(&mut self, step: u32) -> Result<(), Ending>;
    async fn answer(&mut self, question: &Question) -> Result<Answer, Ending>;
    /// A PNG in base64.
    async fn screenshot(&mut self, shot: Shot) -> Result<Option<String>, Ending>;
    async fn ask_model(&mut self, prompt: &Prompt, images: &[Option<Arc<str>>]) -> Result<Reply, Ending>;
    async fn approve(&mut self, escalation: &Escalation) -> Result<bool, Ending>;
    /// The host's own guards.
    fn admit(&self, action: &Action) -> Result<(), Failure>;
    async fn perform(&mut self, action: &Action) -> Result<Effect, Ending>;
    /// Lets go of everything. It may change the ending, if that fails.
    async fn close(&mut self, ending: &mut Ending) -> Closing;

    /// The clock readings for a plugin's call in this step; none for the real clock.
    fn clock(&self, _slot: usize) -> Option<Vec<u64>> {
        None
    }

    /// Lets a replay put the recorded words into the history, so that new wording changes no prompt.
    fn restore_wording(&self, _attempt: &mut Attempt) {}
}
