//! What several subcommands share.

pub mod access_flags;
pub mod approval;
pub mod briefing;
pub mod browser_flags;
pub mod devices;
pub mod events;
pub mod flags;
pub mod hosting;
pub mod junit;
pub mod limits;
pub mod logging;
pub mod output;
pub mod progress;
pub mod projects;
pub mod record_file;
pub mod records;
pub mod run_file;
pub mod store_flags;
pub mod teacher;
pub mod wording;

pub use bucle_os::stop_signal;
