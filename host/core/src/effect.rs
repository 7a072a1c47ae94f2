//! What comes of an action.

use super::{Message, Note, Receipt};
use serde::{Deserialize, Serialize};
use std::fmt;

pub const BLOCKED_BY_DIALOG: &str = "a dialog blocks the page; answer it first";

/// Why an action did not happen. docs/browsers.md explains each.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureCode {
    Covered,
    NotVisible,
    Disabled,
    Moving,
    ReadOnly,
    NotFocusable,
    PageChanged,
    WrongKind,
    Invalid,
    NoOption,
    Ambiguous,
    ValueMismatch,
    NoTarget,
    NoDialog,
    NoTab,
    NoHistory,
    AtEnd,
    DialogOpen,
    LoadFailed,
    Denied,
    NotApproved,
    NotGranted,
    SecretRefused,
    Refused,
    NoAction,
    WriteFailed,
    /// From a newer release. It keeps its name, since a replayed goal must be given that.
    #[serde(untagged)]
    Unknown(String),
}

impl FailureCode {
    /// Whether a grant, a policy or a person said no.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::NotGranted | Self::Denied | Self::NotApproved)
    }
}

impl fmt::Display for FailureCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Why an action did not happen, for a model to act on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub code: FailureCode,
    pub message: Message,
}

impl Failure {
    pub fn new(code: FailureCode, message: impl Into<Message>) -> Self {
        Self { code, message: message.into() }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub failure: Option<Failure>,
    /// What else happened, such as an alert or a download.
    #[serde(flatten, with = "super::note::stored")]
    pub notes: Vec<Note>,
    /// The job's writes that have left or ended since the last effect. Each has a note too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<Receipt>,
}

impl Effect {
    pub fn messages_mut(&mut self) -> impl Iterator<Item = &mut Message> {
        let of_failure = self.failure.iter_mut().map(|failure| &mut failure.message);
        self.notes.iter_mut().map(|note| &mut note.message).chain(of_failure)
    }
}

impl From<Failure> for Effect {
    fn from(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Code, Outcome, Status};
    use serde_json::json;

    #[test]
    fn a_failure_code_from_a_newer_release_keeps_its_name() {
        for (name, code) in
            [("not-granted", FailureCode::NotGranted), ("melted", FailureCode::Unknown("melted".into()))]
        {
            let stored = json!({"code": name, "message": "why"});
            let failure: Failure = serde_json::from_value(stored.clone()).unwrap();
            assert_eq!(failure.code, code);
            assert_eq!(failure.code.to_string(), name);
            assert_eq!(json!(failure), stored);
        }
    }

    #[test]
    fn notes_keep_their_kind_and_older_ones_have_none() {
        let note = crate::NoteKind::Download.note("it came").about("a.pdf");
        let effect = Effect { notes: vec![note], ..Effect::default() };
        assert_eq!(json!(effect)["notes"], json!(["it came"]));
        assert_eq!(serde_json::from_value::<Effect>(json!(effect)).unwrap(), effect);
        let older: Effect = serde_json::from_value(json!({"failure": null, "notes": ["it came"]})).unwrap();
        assert_eq!(older.notes, [Note::from("it came")]);
    }

    #[test]
    fn an_outcome_with_a_newer_code_keeps_its_status() {
        let mut stored = json!(Outcome::from(Code::Model.because("why")));
        stored["code"] = "melted".into();
        let outcome: Outcome = serde_json::from_value(stored).unwrap();
        assert_eq!(outcome.code, Code::Unknown);
        assert_eq!(outcome.status, Status::Failed);
    }
}
