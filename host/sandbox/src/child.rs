//! Has another process of this program read a stranger's file, within limits on time and memory.

use anyhow::Context;
use std::ffi::OsStr;
use std::process::{Output, Stdio};
use std::time::Duration;
use tokio::io::AsyncWriteExt;

/// None if it took too long. One that ran out of memory has no exit code.
pub async fn run_confined(
    arguments: &[&OsStr],
    input: &[u8],
    time: Duration,
    memory: u64,
) -> anyhow::Result<Option<Output>> {
    // This name survives an upgrade that replaces the file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).env_clear().env("RAYON_NUM_THREADS", "2").kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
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
    let mut child = command.spawn().context("a child process did not start")?;
    let working = async {
        if let Some(mut pipe) = child.stdin.take() {
            // A child that stops reading has failed, and says why.
            let _ = pipe.write_all(input).await;
        }
        child.wait_with_output().await
    };
    Ok(tokio::time::timeout(time, working).await.ok().transpose()?)
}
