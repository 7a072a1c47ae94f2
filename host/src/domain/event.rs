//! What happens in a run. Progress, traces, records and live events are all views of this one stream.

use super::{Action, Answer, Effect, Limits, Outcome, Prompt, Question, Reply, Shot, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::sync::Arc;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PluginUse {
    pub name: String,
    pub version: String,
    pub digest: String,
    pub settings: Map<String, Value>,
    /// For a policy: its verdicts are recorded, and not enforced.
    #[serde(default)]
    pub monitor: bool,
}

/// What the operator has set up, as far as a goal may know it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Provided {
    pub model: Option<String>,
    pub secret_names: Vec<String>,
    pub file_names: Vec<String>,
}

/// All that a replay needs before the first step.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Header {
    pub host_version: String,
    pub started_at: String,
    pub url: String,
    pub goal: PluginUse,
    pub policies: Vec<PluginUse>,
    pub limits: Limits,
    pub provided: Provided,
    /// Every guest's randomness derives from this.
    pub seed: String,
}

/// docs/traces.md describes each of these.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Event {
    Start(Box<Header>),
    Step,
    Answer {
        question: Question,
        answer: Answer,
        ms: f64,
    },
    Screenshot {
        shot: Shot,
        file: String,
        ms: f64,
    },
    Prompt {
        prompt: Arc<Prompt>,
    },
    Reply {
        reply: Reply,
        ms: f64,
    },
    Rejection {
        why: String,
    },
    Record {
        record: Value,
    },
    Log {
        plugin: String,
        text: String,
    },
    /// One call of a plugin. `slot` 0 is the goal; policies follow in order.
    Call {
        slot: usize,
        clock: Vec<u64>,
        ms: f64,
    },
    Proposal {
        action: Action,
        summary: String,
    },
    Verdict {
        policy: String,
        slot: usize,
        monitor: bool,
        verdict: Verdict,
    },
    Escalation {
        summary: String,
        origin: String,
        why: String,
    },
    Approval {
        approved: bool,
    },
    /// Stored before the action is sent to the browser.
    Intent,
    Effect {
        effect: Effect,
        ms: f64,
    },
    End {
        outcome: Outcome,
    },
}
