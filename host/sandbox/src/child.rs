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
    let mut command = tokio::process::Command::new(bucle_os::own_program()?);
    command.args(arguments).env_clear().env("RAYON_NUM_THREADS", "2").kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let spawned = bucle_os::spawn_confined(&mut command, time, memory);
    let (mut child, _limits) = spawned.context("a child process did not start")?;
    let working = async {
        if let Some(mut pipe) = child.stdin.take() {
            // A child that stops reading has failed, and says why.
            let _ = pipe.write_all(input).await;
        }
        child.wait_with_output().await
    };
    Ok(tokio::time::timeout(time, working).await.ok().transpose()?)
}
