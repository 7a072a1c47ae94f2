//! What a context's pages request: which of it is worth waiting for, and what becomes of downloads.

mod downloads;
mod fetches;
mod gate;
mod traffic;
mod wire;
mod write_ahead;

pub use downloads::{Downloads, Transfer};
pub use fetches::Fetches;
pub use gate::{Checkpoint, Gate, HeldRequest};
pub use traffic::Traffic;
pub use wire::{AuthRequired, HttpResponse, RequestEnded, RequestPaused, RequestSent, ResponseReceived, SocketEvent};
pub use write_ahead::{WriteAhead, WriteAheadRequest};
