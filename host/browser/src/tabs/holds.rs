//! The accounts of requests that wait for a verdict.

use std::collections::HashSet;
use std::time::Duration;
use tokio::time::Instant;

/// A verdict that takes longer than this waits for a person or a model.
const SLOW_VERDICT: Duration = Duration::from_millis(250);
const MAX_FRAMES: usize = 100_000;

#[derive(Default)]
pub struct Holds {
    pub waiting: usize,
    pub released: u64,
    /// The time that slow verdicts have taken, which is not the page's or the site's fault.
    pub excused: Duration,
    /// Verdicts come one at a time. This is when the next one's turn began.
    turn_began: Option<Instant>,
    /// Every frame and worker that the context has had, since one can still send as it goes.
    senders: HashSet<String>,
}

impl Holds {
    pub fn begin(&mut self) {
        self.waiting += 1;
        self.turn_began.get_or_insert_with(Instant::now);
    }

    pub fn end(&mut self) {
        let took = self.turn_began.map(|began| began.elapsed());
        self.excused += took.filter(|took| *took > SLOW_VERDICT).unwrap_or_default();
        self.waiting -= 1;
        self.released += 1;
        self.turn_began = (self.waiting > 0).then(Instant::now);
    }

    pub fn add_sender(&mut self, frame: &str) {
        if self.senders.len() < MAX_FRAMES {
            self.senders.insert(frame.into());
        }
    }

    pub fn has_sender(&self, frame: &str) -> bool {
        self.senders.contains(frame)
    }
}
