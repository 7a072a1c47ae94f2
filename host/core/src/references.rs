//! Marks that are never given twice.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

/// Counts marks over all of a run's pages and browsers, for a driver that may act on a look which is long past.
#[derive(Clone, Default)]
pub struct References(Arc<AtomicU32>);

impl References {
    /// An outline writes this before each.
    pub const PREFIX: &str = "e";

    pub fn next(&self) -> u32 {
        self.0.fetch_add(1, Ordering::Relaxed).wrapping_add(1)
    }
}
