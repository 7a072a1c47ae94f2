//! The plain data that the parts of the host exchange: actions, questions about a page, events, limits and outcomes.
//! Most of it is also the trace format. [`Masker`] takes secrets out of any of it.
//!
//! `files`, `net` and `text` are helpers that several crates need. This crate knows nothing of browsers or plugins.

pub mod files;
pub mod net;
pub mod text;

mod action;
mod effect;
mod event;
mod identity;
mod limits;
mod mask;
mod mask_events;
mod message;
mod model_api;
mod note;
mod outcome;
mod outflow;
mod page;
mod prompt;
mod purpose;
mod receipt;
mod references;
mod units;
mod verdict;
mod write_details;

pub use action::{Action, LONGEST_WAIT, Verb};
pub use effect::{Attempt, BLOCKED_BY_DIALOG, Effect, Failure, FailureCode};
pub use event::{Entry, Escalation, Event, Header, Imposition, JobDocuments, PluginUse, Provided, RunEvent};
pub use identity::Identity;
pub use limits::{Limit, LimitOverrides, Limits};
pub use mask::{Masker, may_be_chance};
pub use message::{Error, Fix, Message, Wording};
pub use model_api::{ClaudeTool, ModelApi, PictureLimits};
pub use note::{Note, NoteKind};
pub use outcome::{Code, Download, Ending, Outcome, RecipeUse, RefusedOutflow, Status, Usage};
pub use outflow::{Caller, Fate, Outflow, OutflowKind, PageRequest, Topic};
pub use page::{
    Alert, AlertTiming, Answer, Dialog, Element, HIDDEN, LoadState, Loading, Overview, Question, Rect, TabInfo,
};
pub use prompt::{CallAnswer, ComputerCall, ComputerTurn, Prompt, PromptPart, Reply, Shot};
pub use purpose::{METHOD_HEADERS, Purpose};
pub use receipt::{AnswerKind, Carried, Claims, Receipt, RequiredValues, Write, WriteOutcome, Wrote};
pub use references::References;
pub use units::{Allowance, Count, Dollars, Size, Span};
pub use verdict::Verdict;
pub use write_details::{Input, InputKind, RequestField, RequestRole, WriteDetails};

/// The SHA-256 of some bytes, in hex.
pub fn sha256(bytes: &[u8]) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(bytes))
}

/// `N` random bytes from the operating system.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system provides randomness");
    bytes
}

pub fn random_hex<const N: usize>() -> String {
    hex::encode(random_bytes::<N>())
}

/// Locks a mutex even after another thread's panic, so that one run's fault cannot spread to the rest.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// How deeply arrays and objects are nested in a value.
pub fn json_depth(value: &serde_json::Value) -> usize {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    value
        .as_array()
        .into_iter()
        .flatten()
        .chain(fields)
        .map(|inner| json_depth(inner) + 1)
        .max()
        .unwrap_or(0)
}
