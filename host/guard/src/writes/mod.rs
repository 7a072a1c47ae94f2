//! The record of a job's writes: which requests are the job's, what they carry, and what came of each.

mod answer;
mod details;
mod entered;
mod fields;
mod ledger;
mod required;
mod resends;
mod roles;
#[cfg(test)]
mod tests;
mod values;
mod verdict;

pub use answer::WriteAnswer;
pub use entered::Entered;
pub use ledger::{Admission, Ledger, SharedLedger};
pub(crate) use resends::WatchedStream;
pub use verdict::Unfinished;
