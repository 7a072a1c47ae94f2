//! What happens in a run. Progress, traces, records and live events are all views of this one stream.

use super::{Action, Answer, Effect, Limits, Outcome, Prompt, Question, Reply, Shot, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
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

/// An event, with its place in the run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub at_ms: u64,
    pub step: u32,
    #[serde(flatten)]
    pub event: Event,
}

/// Something that happened in a run, as the library and the server's event stream tell it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RunEvent {
    /// The step that it belongs to. The start page opens in step 0.
    pub step: u32,
    /// An open set, such as `page`, `proposal`, `verdict`, `effect` or `record`.
    pub kind: &'static str,
    /// A JSON object, whose fields depend on the kind.
    pub data: Value,
}

impl Entry {
    /// None for the bulk that only a replay needs.
    pub fn public(&self) -> Option<RunEvent> {
        let (kind, data) = match &self.event {
            Event::Answer { answer: Answer::Overview(page), .. } => {
                ("page", json!({"url": page.url, "title": page.title}))
            }
            Event::Screenshot { file, .. } => ("screenshot", json!({"file": file.trim_start_matches("screenshots/")})),
            Event::Log { plugin, text } => ("log", json!({"plugin": plugin, "text": text})),
            Event::Reply { reply, .. } => ("reply", json!({"text": reply.text, "usage": reply.usage})),
            Event::Record { record } => ("record", json!({"record": record})),
            Event::Proposal { action, summary } => ("proposal", json!({"action": summary, "reason": action.reason})),
            Event::Verdict { policy, monitor, verdict, .. } => {
                ("verdict", json!({"policy": policy, "monitor": monitor, "verdict": verdict.to_string()}))
            }
            Event::Escalation { summary, origin, why } => {
                ("escalation", json!({"action": summary, "origin": origin, "why": why}))
            }
            Event::Approval { approved } => ("approval", json!({"approved": approved})),
            Event::Effect { effect, .. } => ("effect", json!(effect)),
            _ => return None,
        };
        Some(RunEvent { step: self.step, kind, data })
    }
}

/// An action that waits for a person's decision.
#[derive(Debug, Clone, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Escalation {
    /// The step that proposed it. Over the API, name it in the answer, so that a late one approves nothing else.
    pub step: u32,
    /// The action and its element.
    pub action: String,
    /// The origin of the element's frame.
    pub origin: String,
    /// The policy's reason.
    pub why: String,
}
