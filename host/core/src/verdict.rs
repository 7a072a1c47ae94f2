//! What a policy says of an action or an outflow.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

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
    /// Whether both decide the same. The wording of a reason may change, between plugins and between hosts.
    pub fn is_like(&self, other: &Self) -> bool {
        match self {
            Self::Finish { .. } => self == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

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
