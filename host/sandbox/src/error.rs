//! How a call of a plugin can go wrong.

use bucle_core::text::one_line;
use bucle_core::{Ending, Fix, Limit, Message};
use std::fmt::Display;
use wasmtime::Trap;

/// Why a call of a plugin gave no result. Each message reads on from the plugin's name.
#[derive(Debug, thiserror::Error)]
pub enum PluginError {
    #[error("went over the limit on {what} ({value})")]
    OverLimit { what: &'static str, value: String, limit: Limit },
    #[error("used a stale handle: pages, elements and chats expire with their step, so keep an element's id instead")]
    Stale,
    #[error("called the host outside a step, where only `log` works")]
    OutsideStep,
    #[error("failed: {0}")]
    Failed(String),
    #[error("crashed: {0}")]
    Crashed(String),
    /// Not the plugin's doing: the run ended while the host was answering it.
    #[error(transparent)]
    Ended(#[from] Ending),
}

impl PluginError {
    pub fn limit(what: &'static str, value: impl Display, limit: Limit) -> Self {
        Self::OverLimit { what, value: value.to_string(), limit }
    }

    /// The whole sentence, for a `subject` such as "the goal task".
    pub fn said_of(&self, subject: impl Display) -> Message {
        let fix = match self {
            Self::OverLimit { limit, .. } => Some(Fix::RaiseLimit(*limit)),
            _ => None,
        };
        let mut text = format!("{subject} {self}");
        if text.contains("ModuleNotFoundError") {
            text += "; a running plugin has no files, so import that module at the top of the file, and build it again";
        }
        Message { text, fix }
    }

    /// `last_words` is the end of the guest's log, where a panic leaves its message.
    pub(super) fn from_trap(error: wasmtime::Error, limits: &bucle_core::Limits, last_words: &str) -> Self {
        let error = match error.downcast::<Self>() {
            Ok(fault) => return fault,
            Err(error) => error,
        };
        let cause = error.root_cause().to_string();
        match (error.downcast_ref::<Ending>(), error.downcast_ref::<Trap>()) {
            (Some(ending), _) => Self::Ended(ending.clone()),
            (_, Some(Trap::OutOfFuel)) => Self::limit("fuel", limits.max_fuel, Limit::MaxFuel),
            // Wasmtime keeps these two errors' types private. Tests fail if their wording changes.
            _ if cause.contains("hostcalls") => {
                Self::limit("bytes in one call", limits.max_call_size, Limit::MaxCallSize)
            }
            _ if cause.contains("handle") && cause.contains("limit")
                || error.is::<wasmtime_wasi::ResourceTableError>() =>
            {
                Self::limit("live handles", limits.max_handles, Limit::MaxHandles)
            }
            _ if last_words.is_empty() => Self::Crashed(one_line(&cause, 300)),
            _ => Self::Crashed(format!("{} ({})", one_line(last_words, 1000), one_line(&cause, 300))),
        }
    }
}
