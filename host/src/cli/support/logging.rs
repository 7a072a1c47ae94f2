//! The host's own log, on standard error.

use tracing::Level;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::prelude::*;

/// Lines beyond these are dropped, so that a pipe that nobody reads holds nothing up.
const MAX_WAITING_LINES: usize = 10_000;

/// `verbosity` counts `-v`, and overrides RUST_LOG. Dropping the result writes what is still waiting.
pub fn start(verbosity: u8) -> anyhow::Result<WorkerGuard> {
    let from_environment = std::env::var("RUST_LOG").ok().filter(|wanted| !wanted.trim().is_empty());
    let wanted = match (verbosity, from_environment) {
        // The variable may be meant for another program, in a syntax that only that one reads.
        (0, Some(wanted)) => wanted.parse().unwrap_or_else(|_| Targets::new().with_default(Level::INFO)),
        (0, None) => Targets::new().with_default(Level::INFO),
        (1, _) => Targets::new().with_default(Level::DEBUG),
        _ => Targets::new().with_default(Level::TRACE),
    };
    // Libraries log URLs and headers, where keys are. Only Bucle's own lines are masked.
    let own_lines = filter_fn(|metadata| metadata.target().starts_with("bucle"));
    let (writer, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(MAX_WAITING_LINES)
        .finish(std::io::stderr());
    let lines = tracing_subscriber::fmt::layer().with_writer(writer).with_ansi(false);
    // Filters on the layer itself lose the line that follows a library's.
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(wanted).with(own_lines).with(lines))?;
    Ok(guard)
}
