//! What happens in a run. Progress, traces, records and live events are all views of this one stream.

use super::{
    Action, Answer, Caller, Effect, Limits, ModelApi, Outcome, PageRequest, PictureLimits, Prompt, Question, Reply,
    Shot, Topic, Verdict, Write,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::ops::Not;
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
    #[serde(default)]
    pub may_ask_model: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imposed: Option<Imposition>,
    /// The digests of a goal's delegates, by its names for them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub delegates: BTreeMap<String, String>,
}

/// How a server's operator has put a policy on a tenant's run.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Imposition {
    /// Otherwise the operator answers its escalations.
    pub tenant_approves: bool,
}

/// What each policy keeps for a whole job, by a key of the policy's own.
pub type JobDocuments = BTreeMap<String, String>;

impl PluginUse {
    /// Stands for the goal, in the trace of a session that an MCP client drove.
    pub fn client() -> Self {
        Self {
            name: "MCP client".into(),
            version: String::new(),
            digest: String::new(),
            settings: Map::new(),
            monitor: false,
            may_ask_model: false,
            imposed: None,
            delegates: BTreeMap::new(),
        }
    }

    pub fn is_client(&self) -> bool {
        self.digest.is_empty()
    }
}

/// What the operator has set up, as far as a goal may know it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Provided {
    pub model: Option<String>,
    #[serde(default)]
    pub model_api: ModelApi,
    pub secret_names: Vec<String>,
    pub file_names: Vec<String>,
    /// The browser is visible, and a person can be asked.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub can_hand_over: bool,
    /// A person is ready to show the job.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub has_teacher: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub locale: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<(String, String)>,
    /// Each row's own parameters, where the run stands for a group.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<Vec<(String, String)>>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub clears_blanks: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_rehearsal: bool,
    /// The header has it too, so it is not stored here.
    #[serde(skip)]
    pub start_url: String,
    /// The goal's settings before the parameters were filled in, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfilled_settings: Option<Map<String, Value>>,
    /// What the recipe file held: nothing if it is yet to be written, and none if the run has no such file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<String>,
}

impl Provided {
    /// The size at which the model gets a picture.
    pub fn picture_size(&self, shot: &Shot) -> (u32, u32) {
        let limits = PictureLimits::of(self.model_api, self.model.as_deref().unwrap_or_default());
        limits.map_or(shot.size(), |limits| limits.fit(shot.size()))
    }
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
    /// Requests are recorded only where a policy asked for them.
    #[serde(default)]
    pub has_requests: bool,
    /// False before version 3.
    #[serde(default)]
    pub has_receipts: bool,
}

impl Header {
    /// Those of all the run's plugins.
    pub fn digests(&self) -> impl Iterator<Item = &String> {
        self.policies
            .iter()
            .chain([&self.goal])
            .map(|used| &used.digest)
            .chain(self.goal.delegates.values())
    }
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
        #[serde(default, skip_serializing_if = "Caller::is_goal")]
        by: Caller,
    },
    Reply {
        reply: Reply,
        #[serde(default, skip_serializing_if = "Caller::is_goal")]
        to: Caller,
        ms: f64,
    },
    Rejection {
        why: String,
    },
    Record {
        record: Value,
    },
    /// The goal replaced its memory.
    Memory {
        content: String,
    },
    /// The job's memory as the verdicts on `topic` found it, where that differs from the last such event.
    JobMemory {
        topic: String,
        documents: JobDocuments,
    },
    /// A request, before the verdicts on it.
    Request {
        topic: String,
        request: Arc<PageRequest>,
        origins_read: Vec<String>,
        /// The policies saw values that are hidden here.
        #[serde(default, skip_serializing_if = "Not::not")]
        is_redacted: bool,
    },
    /// What came of a write, as it was told to the policies that observe.
    Receipt {
        write: Box<Write>,
    },
    Log {
        plugin: String,
        text: String,
    },
    /// One call of a plugin.
    Call {
        #[serde(flatten)]
        caller: Caller,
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
        #[serde(default, skip_serializing_if = "Option::is_none")]
        topic: Option<Topic>,
    },
    Escalation {
        summary: String,
        origin: String,
        why: String,
        #[serde(default)]
        number: u32,
        #[serde(default, skip_serializing_if = "Not::not")]
        for_operator: bool,
    },
    Approval {
        approved: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        topic: Option<String>,
        /// Nobody answered in time.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        timed_out: bool,
    },
    /// Stored before the action is sent to the browser.
    Intent,
    /// Stored before the first of the job's writes leaves, so that a run that is lost counts as having written.
    Writing,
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
    /// A policy refused its text as a log entry. It is in the trace, and in no progress line or live event.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_withheld: bool,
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
        let (kind, data) = match self.event.public()? {
            (kind, _) if self.is_withheld => ("withheld", json!({"kind": kind})),
            told => told,
        };
        Some(RunEvent { step: self.step, kind, data })
    }
}

impl Event {
    /// The words of page, model or plugin that it would bring into a log. Records have checks of their own, and a
    /// person has to see what they are asked.
    pub fn narration(&self) -> Option<String> {
        let lines = match self {
            Self::Answer { answer: Answer::Overview(page), .. } => vec![page.url.clone(), page.title.clone()],
            Self::Log { text, .. } | Self::Rejection { why: text } => vec![text.clone()],
            Self::Reply { reply, .. } => vec![reply.transcript()],
            Self::Proposal { action, .. } => vec![action.in_full(), action.to_string(), action.reason.clone()],
            Self::Verdict { verdict, topic, .. } if *verdict != Verdict::Allow => {
                topic.iter().map(|topic| topic.summary.clone()).chain([verdict.to_string()]).collect()
            }
            Self::Effect { effect, .. } => {
                let carried = effect.writes.iter().flat_map(|write| write.carries.values().cloned());
                effect.clone().messages_mut().map(|told| told.text.clone()).chain(carried).collect()
            }
            _ => Vec::new(),
        };
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    fn public(&self) -> Option<(&'static str, Value)> {
        Some(match self {
            Event::Answer { answer: Answer::Overview(page), .. } => {
                ("page", json!({"url": page.url, "title": page.title}))
            }
            Event::Screenshot { file, .. } => ("screenshot", json!({"file": file.trim_start_matches("screenshots/")})),
            Event::Log { plugin, text } => ("log", json!({"plugin": plugin, "text": text})),
            Event::Reply { reply, .. } => ("reply", json!({"text": reply.transcript(), "usage": reply.usage})),
            Event::Record { record } => ("record", json!({"record": record})),
            Event::Proposal { action, summary } => ("proposal", json!({"action": summary, "reason": action.reason})),
            // A page makes hundreds of requests, and an objection is what is worth telling.
            Event::Verdict { verdict: Verdict::Allow, topic: Some(_), .. } => return None,
            Event::Verdict { policy, monitor, verdict, topic, .. } => {
                let mut data = json!({"policy": policy, "monitor": monitor, "verdict": verdict.to_string()});
                if let Some(topic) = topic {
                    data["about"] = json!(topic.summary);
                    data["outflow"] = json!(topic.outflow);
                }
                ("verdict", data)
            }
            Event::Escalation { summary, origin, why, number, for_operator } => {
                let mut data = json!({"action": summary, "origin": origin, "why": why, "number": number});
                if *for_operator {
                    data["for_operator"] = json!(true);
                }
                ("escalation", data)
            }
            Event::Approval { timed_out: true, .. } => ("approval", json!({"approved": false, "timed_out": true})),
            Event::Approval { approved, .. } => ("approval", json!({"approved": approved})),
            Event::Effect { effect, .. } => ("effect", json!(effect)),
            _ => return None,
        })
    }
}

/// An action or outflow that waits for a person's decision.
#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Escalation {
    /// The step that proposed it. Over the API, name it in the answer, so that a late one approves nothing else.
    pub step: u32,
    /// Counts the run's escalations from 1, since a step can have several. Over the API, name it in the answer too.
    pub number: u32,
    /// The action and its element, or the outflow, with nothing cut.
    pub action: String,
    /// The origin of the element's frame, or of the request.
    pub origin: String,
    /// The policy's reason.
    pub why: String,
    /// On a server: it comes from an imposed policy, and only the operator can answer it.
    pub for_operator: bool,
}

#[doc(hidden)]
impl Escalation {
    pub fn new(step: u32, number: u32, action: String, origin: String, why: String, for_operator: bool) -> Self {
        Self { step, number, action, origin, why, for_operator }
    }
}
