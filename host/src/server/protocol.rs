//! What a server and its workers say to each other.

use crate::domain::{Code, Entry};
use serde::{Deserialize, Serialize};

/// The protocol is internal, so both sides must be built from the same sources.
pub const RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("BUCLE_SOURCES"));
pub const RELEASE_HEADER: &str = "bucle-release";
/// Names one attempt at a run. It keeps a worker that has been given up on from writing; it never expires by itself.
pub const ATTEMPT_HEADER: &str = "bucle-attempt";

/// Journal entries from the `first`-th on. The server skips those that it has, so a batch can be sent again.
#[derive(Serialize, Deserialize)]
pub struct EntryBatch {
    pub first: u64,
    pub entries: Vec<Entry>,
}

/// The server's word that a run must end, sent with status 410.
#[derive(Serialize, Deserialize)]
pub struct Stop {
    pub code: Code,
    pub message: String,
}
