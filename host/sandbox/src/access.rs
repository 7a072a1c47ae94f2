//! A guest's only way to the world.

use bucle_core::{Answer, Attempt, Ending, Failure, Prompt, Provided, Question, Reply, Shot};
use serde_json::{Map, Value};
use std::sync::{Arc, Mutex};

/// What a goal is told when it asks a model that the run does not have.
pub const NO_MODEL: &str = "no model is set up";

/// In bytes, for each of a policy's two memories.
pub const MAX_POLICY_MEMORY: usize = 64 << 10;

/// The outer error ends the run. The inner one is a refusal, which the plugin is told of.
pub type Refusable<T> = Result<Result<T, Failure>, Ending>;

/// The run, as a plugin reaches it during one call.
#[async_trait::async_trait]
pub trait RunAccess: Send + Sync {
    async fn answer(&self, question: Question) -> Result<Answer, Ending>;
    /// A PNG in base64.
    async fn picture(&self, shot: Shot) -> Result<Option<Arc<str>>, Ending>;
    fn has_model(&self) -> bool;
    async fn ask_model(&self, prompt: Arc<Prompt>) -> Refusable<Reply>;
    /// Notes why the model's last reply was of no use.
    async fn reject_reply(&self, why: String) -> Result<(), Ending>;
    async fn emit(&self, record: Value) -> Refusable<()>;
    async fn history(&self) -> Vec<Arc<Attempt>>;
    /// None where there is no memory, and empty where nothing has been written to it.
    fn recall(&self) -> Option<String>;
    async fn remember(&self, json: String) -> Refusable<()>;
    /// None unless it is a policy that has declared one.
    fn job_memory(&self) -> Option<Arc<Mutex<String>>> {
        None
    }
    fn origins_read(&self) -> Vec<String>;
    fn steps_left(&self) -> u32;
    fn provided(&self) -> &Provided;
    fn goal_settings(&self) -> &Map<String, Value>;
    fn instruction(&self) -> Option<String>;
}
