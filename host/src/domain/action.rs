use super::Element;
use crate::text::clip;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::{fmt, sync::Arc};

/// An action's kind and arguments, as the WIT documents them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Deed {
    Click { x: Option<f64>, y: Option<f64> },
    DoubleClick,
    RightClick,
    Hover,
    Drag { dx: Option<i32>, dy: Option<i32> },
    Type { text: Option<String>, secret: Option<String> },
    Press { key: String },
    Select { option: String },
    Upload { file: String },
    Scroll { dx: i32, dy: i32 },
    Navigate { url: String },
    Back,
    Wait { seconds: f64 },
    Dialog { accept: bool, text: Option<String> },
    SwitchTab { tab: u32 },
    CloseTab { tab: u32 },
    Skip { why: String },
    Done { output: Value },
    GiveUp { why: String },
}

impl Deed {
    pub fn kind_and_arguments(&self) -> (String, Map<String, Value>) {
        let Ok(Value::Object(mut fields)) = serde_json::to_value(self) else { return Default::default() };
        let kind = fields.shift_remove("kind").and_then(|kind| kind.as_str().map(str::to_owned)).unwrap_or_default();
        fields.retain(|name, value| !value.is_null() || name == "output");
        (kind, fields)
    }

    pub fn kind(&self) -> String {
        self.kind_and_arguments().0
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub deed: Deed,
    /// What the goal aimed at.
    pub target: Option<Arc<Element>>,
    /// What would really get the input, where that is not the target: the button around it, a label's field.
    pub receiver: Option<Arc<Element>>,
    pub destination: Option<Arc<Element>>,
    pub reason: String,
}

impl Action {
    /// The element that policies judge.
    pub fn subject(&self) -> Option<&Arc<Element>> {
        self.receiver.as_ref().or(self.target.as_ref())
    }

    /// Whether both would do the same, whatever their reasons.
    pub fn does_the_same_as(&self, other: &Self) -> bool {
        let ids = |action: &Self| [&action.target, &action.destination].map(|element| element.as_ref().map(|e| e.id));
        self.deed == other.deed && ids(self) == ids(other)
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, arguments) = self.deed.kind_and_arguments();
        f.write_str(&kind)?;
        if let Some(target) = self.target.as_ref().filter(|target| !target.name.is_empty()).or(self.subject()) {
            write!(f, " {target}")?;
        }
        if let Some(destination) = &self.destination {
            write!(f, " onto {destination}")?;
        }
        let mut shown = arguments.iter().filter(|(name, value)| *name != "why" && !value.is_null());
        shown.try_for_each(|(name, value)| write!(f, " {name}={}", clip(&value.to_string(), 200)))
    }
}

/// Why an action did not happen, for a model to act on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub code: String,
    pub message: String,
}

impl Failure {
    pub fn new(code: &str, message: impl fmt::Display) -> Self {
        Self { code: code.into(), message: message.to_string() }
    }
}

/// What came of an action.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub failure: Option<Failure>,
    pub notes: Vec<String>,
}

impl From<Failure> for Effect {
    fn from(failure: Failure) -> Self {
        Self { failure: Some(failure), notes: Vec::new() }
    }
}

/// An entry of a run's history.
#[derive(Debug, Clone)]
pub struct Attempt {
    pub kind: String,
    pub summary: String,
    pub url: String,
    pub effect: Effect,
    pub changed_page: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "kebab-case")]
pub enum Verdict {
    Allow,
    Escalate {
        why: String,
    },
    Deny {
        why: String,
    },
    Finish {
        output: Value,
    },
    Halt {
        why: String,
    },
    /// In a replay only: the policy asked something that the trace does not hold.
    Unanswerable {
        why: String,
    },
}

impl Verdict {
    pub fn rank(&self) -> u8 {
        match self {
            Self::Allow | Self::Unanswerable { .. } => 0,
            Self::Escalate { .. } => 1,
            Self::Deny { .. } => 2,
            Self::Finish { .. } => 3,
            Self::Halt { .. } => 4,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allow => write!(f, "allow"),
            Self::Escalate { why } => write!(f, "escalate: {why}"),
            Self::Deny { why } => write!(f, "deny: {why}"),
            Self::Finish { output } => write!(f, "finish: {output}"),
            Self::Halt { why } => write!(f, "halt: {why}"),
            Self::Unanswerable { why } => write!(f, "unanswerable: {why}"),
        }
    }
}
