//! Traces: a journal of everything that a run's guests saw and did. docs/traces.md gives the format.

mod journal;
mod junit;
mod reader;
mod replay;
mod report;
mod writer;

pub use journal::{JOURNAL, JournalReader, JournalWriter};
pub use junit::junit;
pub use reader::{Trace, open_inside};
pub use replay::{Changes, Replayed, replay};
pub use report::report;
pub use writer::{TraceWriter, plugin_file, write_new};
