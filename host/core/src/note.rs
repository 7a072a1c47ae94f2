//! What else happened during an action: as a sentence for a model, and as data for a plugin.

use super::Message;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The WIT describes each kind, and what its subject is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoteKind {
    Alert,
    Download,
    DownloadPending,
    DownloadFailed,
    Tab,
    FileChooser,
    RequestFailed,
    RequestBlocked,
    HttpStatus,
    FormInvalid,
    Reformatted,
    Write,
    /// Also every note of a trace before version 3, and any kind of a newer release.
    #[default]
    #[serde(other)]
    Other,
}

impl NoteKind {
    pub fn note(self, message: impl Into<Message>) -> Note {
        Note { kind: self, subject: String::new(), message: message.into() }
    }
}

impl fmt::Display for NoteKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Note {
    pub kind: NoteKind,
    pub subject: String,
    pub message: Message,
}

impl Note {
    pub fn about(self, subject: impl ToString) -> Self {
        Self { subject: subject.to_string(), ..self }
    }
}

impl<T: Into<Message>> From<T> for Note {
    fn from(message: T) -> Self {
        NoteKind::Other.note(message)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(f)
    }
}

/// A list of notes in traces and events: the sentences in `notes`, and at the same places in `facts` the rest.
pub(super) mod stored {
    use super::{Deserialize, Message, Note, NoteKind, Serialize};

    #[derive(Default, Serialize, Deserialize)]
    struct Fact {
        kind: NoteKind,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        subject: String,
    }

    #[derive(Serialize, Deserialize)]
    struct Stored {
        notes: Vec<Message>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        facts: Vec<Fact>,
    }

    pub fn serialize<S: serde::Serializer>(notes: &[Note], serializer: S) -> Result<S::Ok, S::Error> {
        let split = |Note { kind, subject, message }| (message, Fact { kind, subject });
        let (notes, facts) = notes.iter().cloned().map(split).unzip();
        Stored { notes, facts }.serialize(serializer)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Note>, D::Error> {
        let Stored { notes, facts } = Stored::deserialize(deserializer)?;
        let facts = facts.into_iter().chain(std::iter::repeat_with(Fact::default));
        let join = |(message, Fact { kind, subject })| Note { kind, subject, message };
        Ok(notes.into_iter().zip(facts).map(join).collect())
    }
}
