//! Where a context's requests wait for a verdict.

use crate::domain::{Failure, FailureCode, PageRequest};
use tokio::sync::{mpsc, oneshot};

const MAX_WAITING: usize = 2000;

/// Dropping it refuses the request.
pub struct HeldRequest {
    pub request: PageRequest,
    pub verdict: oneshot::Sender<Result<(), Failure>>,
}

#[derive(Clone)]
pub struct Gate(mpsc::Sender<HeldRequest>);

impl Gate {
    /// Also returns the end at which the requests arrive. Once that is dropped, all are refused.
    pub fn new() -> (Self, mpsc::Receiver<HeldRequest>) {
        let (sender, arrivals) = mpsc::channel(MAX_WAITING);
        (Self(sender), arrivals)
    }

    /// Takes its place in the queue at once.
    pub fn submit(&self, request: PageRequest) -> impl Future<Output = Result<(), Failure>> + use<> {
        let (verdict, judged) = oneshot::channel();
        let _ = self.0.try_send(HeldRequest { request, verdict });
        let unjudged = |_| Err(Failure::new(FailureCode::Denied, "the policies could not judge it"));
        async move { judged.await.unwrap_or_else(unjudged) }
    }
}
