//! What a context's pages request: which of it is worth waiting for, and what becomes of downloads.

mod downloads;
mod traffic;
mod wire;

pub use downloads::Downloads;
pub use traffic::Traffic;
pub use wire::{RequestEnded, RequestPaused, ResponseReceived};
