//! Traces: a journal of everything that a run's guests saw and did. docs/traces.md gives the format.

mod journal;
mod reader;
mod report;
mod writer;

pub use journal::{JOURNAL, JournalReader, JournalWriter, TRACE_VERSION};
pub use reader::{RecordedStep, Steps, Trace, open_inside};
pub use report::write_report;
pub use writer::{TraceWriter, plugin_file};
