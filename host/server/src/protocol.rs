//! What a run says to its server, in one process or from a worker.

use super::store::NewEntries;
use bucle_browser::PersonInput;
use bucle_core::{Entry, Event, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// Raise it with any change to the workers' routes, or to a type in them. A server goes on taking the version before
/// its own, so that an upgrade can roll. Release 0.2 had none.
#[cfg(feature = "temporal")]
pub const VERSIONS: std::ops::RangeInclusive<u32> = 1..=1;
#[cfg(feature = "temporal")]
pub const VERSION_HEADER: &str = "bucle-protocol";
/// The fencing token of one attempt at a run.
#[cfg(feature = "temporal")]
pub const ATTEMPT_HEADER: &str = "bucle-attempt";

const MAX_UNSENT: usize = 500;
const MAX_UNSENT_BYTES: usize = 2 << 20;

/// Journal entries from the `first`-th on. The server skips those that it has, so a batch can be sent again.
#[derive(Default, Serialize, Deserialize)]
pub struct EntryBatch {
    pub first: u64,
    pub entries: Vec<Box<RawValue>>,
}

/// Whether the server must have it before the run goes on.
pub fn is_gate(event: &Event) -> bool {
    use Event::{Escalation, Intent, Prompt, Reply, Start, Step, Writing};
    matches!(event, Start(_) | Step | Prompt { .. } | Reply { .. } | Escalation { .. } | Intent | Writing)
}

impl EntryBatch {
    pub fn is_full(&self) -> bool {
        let bytes: usize = self.entries.iter().map(|entry| entry.get().len()).sum();
        self.entries.len() >= MAX_UNSENT || bytes >= MAX_UNSENT_BYTES
    }

    pub fn parsed(&self) -> serde_json::Result<NewEntries> {
        let parse = |json: &str| Ok((serde_json::from_str::<Entry>(json)?, json.to_owned()));
        let entries = self.entries.iter().map(|entry| parse(entry.get())).collect::<serde_json::Result<_>>()?;
        Ok(NewEntries { first: self.first, entries })
    }
}

/// What a run knows of those who watch it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Viewers {
    pub is_watched: bool,
    /// The number of the last input that it has got.
    pub taken: u64,
}

/// What has changed since, with the input that came.
#[derive(Serialize, Deserialize)]
pub struct ViewerNews {
    pub viewers: Viewers,
    pub inputs: Vec<PersonInput>,
}

/// A run's ending, with its last entries.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub last: EntryBatch,
    pub outcome: Outcome,
}

/// The server's word that a run must end, sent with status 410.
#[cfg(feature = "temporal")]
#[derive(Serialize, Deserialize)]
pub struct Stop {
    pub code: bucle_core::Code,
    pub message: String,
}
