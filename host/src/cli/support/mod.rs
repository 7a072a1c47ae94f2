//! What several subcommands share.

pub mod access_flags;
pub mod approval;
pub mod briefing;
pub mod browser_flags;
pub mod devices;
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

use tokio::signal::unix::{SignalKind, signal};

/// Resolves on Ctrl-C, SIGTERM or a closed terminal. The signals are caught from this call on.
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()> + Send + use<>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // SAFETY: with no new action, sigaction only reads the current one into `current`.
    let is_under_nohup = unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    };
    let mut hangup = signal(if is_under_nohup { SignalKind::terminate() } else { SignalKind::hangup() })?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}
