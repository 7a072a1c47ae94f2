//! What a server and its workers say to each other.

use bucle_core::{Code, Entry};
use serde::{Deserialize, Serialize};

/// Both sides must have the same one. Raise the last number with any change to the protocol, or to a type in it.
pub const RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), "+protocol.6");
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
