//! A guest's only way to the world.

use crate::domain::{Answer, Attempt, Ending, Prompt, Provided, Question, Reply};
use serde_json::Value;
use std::sync::Arc;

/// What a goal is told when it asks a model that the run does not have.
pub const NO_MODEL: &str = "no model is set up";

/// The run, as a plugin reaches it during one call.
#[async_trait::async_trait]
pub trait RunAccess: Send + Sync {
    async fn answer(&self, question: Question) -> Result<Answer, Ending>;
    async fn ask_model(&self, prompt: Arc<Prompt>) -> Result<Reply, Ending>;
    /// Notes why the model's last reply was of no use.
    async fn reject_reply(&self, why: String) -> Result<(), Ending>;
    async fn emit(&self, record: Value) -> Result<(), Ending>;
    async fn history(&self) -> Vec<Arc<Attempt>>;
    fn steps_left(&self) -> u32;
    fn provided(&self) -> &Provided;
}
