//! Child processes, their pipes, and signals.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;
use tokio::signal::unix::{SignalKind, signal};

pub use tokio::net::unix::pipe::{Receiver as PipeReader, Sender as PipeWriter};

/// How the names of the variables begin that a browser needs. The rest of the environment holds keys and secrets.
pub const BROWSER_VARIABLES: &[&str] =
    &["PATH", "HOME", "USER", "LANG", "LC_", "TZ", "XDG_", "FONTCONFIG_", "LD_LIBRARY_PATH", "CHROME_"];

pub fn is_root() -> bool {
    super::files::user() == 0
}

/// Gives the work the stack of a main thread on Linux.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    work()
}

/// A browser with all its processes, which end when this is dropped.
pub struct ProcessGroup(Child);

impl ProcessGroup {
    /// Returns the ends of its debugging pipe too, and then its standard error.
    pub fn of_browser(mut command: Command) -> io::Result<(Self, PipeReader, PipeWriter, PipeReader)> {
        let (commands, to_browser) = io::pipe()?;
        let (from_browser, replies) = io::pipe()?;
        let (errors_out, errors_in) = io::pipe()?;
        let ends = [commands.as_raw_fd(), replies.as_raw_fd()];
        // SAFETY: the hook makes only system calls that are safe after a fork.
        unsafe {
            // Its own group keeps Ctrl-C from reaching it, and lets all its processes be ended together.
            command.stderr(errors_in).process_group(0).pre_exec(move || {
                // Downloads are private from their first byte.
                libc::umask(0o077);
                // Chromium expects descriptors 3 and 4. Going by way of copies keeps one end from overwriting the other.
                for (copy, number) in
                    ends.map(|end| libc::fcntl(end, libc::F_DUPFD_CLOEXEC, 10)).into_iter().zip([3, 4])
                {
                    if libc::dup2(copy, number) < 0 {
                        return Err(io::Error::last_os_error());
                    }
                }
                Ok(())
            })
        };
        Ok((
            Self(command.spawn()?),
            PipeReader::from_owned_fd(from_browser.into())?,
            PipeWriter::from_owned_fd(to_browser.into())?,
            PipeReader::from_owned_fd(errors_out.into())?,
        ))
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // SAFETY: the group is the child's own, and its id stays reserved until the wait below.
        unsafe { libc::killpg(self.0.id() as libc::pid_t, libc::SIGKILL) };
        let _ = self.0.wait();
    }
}

pub fn own_program() -> io::Result<PathBuf> {
    // This name survives an upgrade that replaces the file.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Starts it with a low priority and a cap on its memory, which macOS does not enforce. Keep the second value while it runs.
pub fn spawn_confined(
    command: &mut tokio::process::Command,
    time: Duration,
    memory: u64,
) -> io::Result<(tokio::process::Child, impl Sized + use<>)> {
    // SAFETY: the hook makes only system calls that are safe after a fork.
    unsafe {
        command.pre_exec(move || {
            let both = |most: u64| libc::rlimit { rlim_cur: most, rlim_max: most };
            libc::setrlimit(libc::RLIMIT_AS, &both(memory));
            libc::setrlimit(libc::RLIMIT_CPU, &both(2 * time.as_secs()));
            libc::setrlimit(libc::RLIMIT_CORE, &both(0));
            libc::nice(10);
            Ok(())
        })
    };
    Ok((command.spawn()?, ()))
}

/// It outlasts this process, and its terminal.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    // SAFETY: setsid is safe between fork and exec.
    unsafe { command.pre_exec(|| if libc::setsid() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }) }.spawn()
}

/// Closes what was the standard error until now.
pub fn redirect_errors(to: File) {
    // SAFETY: both descriptors are open.
    unsafe { libc::dup2(to.as_raw_fd(), libc::STDERR_FILENO) };
}

/// Resolves on Ctrl-C, SIGTERM or a closed terminal. The signals are caught from this call on.
pub fn stop_signal() -> io::Result<impl Future<Output = ()> + Send + use<>> {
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
