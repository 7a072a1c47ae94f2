//! Holds a run's first write back until its recorders have stored that it is about to write.

use std::sync::Arc;
use tokio::sync::{Notify, watch};

/// The browser's end.
#[derive(Clone)]
pub struct WriteAhead {
    wanted: Arc<Notify>,
    is_stored: watch::Receiver<bool>,
}

/// The session's end. Once it is dropped unconfirmed, no write leaves.
pub struct WriteAheadRequest {
    wanted: Arc<Notify>,
    is_stored: watch::Sender<bool>,
}

impl WriteAhead {
    pub fn new() -> (Self, WriteAheadRequest) {
        let wanted = Arc::new(Notify::new());
        let (sender, receiver) = watch::channel(false);
        (Self { wanted: wanted.clone(), is_stored: receiver }, WriteAheadRequest { wanted, is_stored: sender })
    }

    /// Returns whether a write may leave.
    pub(crate) async fn store(mut self) -> bool {
        self.wanted.notify_one();
        self.is_stored.wait_for(|is_stored| *is_stored).await.is_ok()
    }
}

impl WriteAheadRequest {
    pub async fn arrived(&self) {
        self.wanted.notified().await;
    }

    pub fn confirm(self) {
        self.is_stored.send_replace(true);
    }
}
