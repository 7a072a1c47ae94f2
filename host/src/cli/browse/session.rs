//! The process that outlasts a command, and holds its browser.

use super::Open;
use super::place::Place;
use crate::cli::support::{output::note, stop_signal};
use crate::cli::{Exit, mcp};
use anyhow::Context;
use bucle_mcp::McpSpec;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

/// Marks the command that has been started again, to be the session.
pub const VARIABLE: &str = "BUCLE_BROWSE_SESSION_PROCESS";

/// Passes on what it prints until it listens. Returns its exit status if it does not get that far.
pub fn start(place: &Place) -> anyhow::Result<Option<u8>> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).env(VARIABLE, "1");
    let mut child =
        bucle_os::spawn_detached(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()))?;
    BufReader::new(child.stderr.take().context("the session has no output")?)
        .lines()
        .map_while(Result::ok)
        .for_each(note);
    if bucle_os::connect_locally(&place.socket()).is_ok() {
        return Ok(None);
    }
    Ok(Some(child.wait()?.code().map_or(1, |code| code.max(1) as u8)))
}

pub async fn serve(open: Open, place: Place) -> Exit {
    let stopped = stop_signal()?;
    let _lock = place.claim()?;
    let config = mcp::prepare(McpSpec { first_page: Some(open.page), ..mcp::spec_of(open.flags, None).await? }).await?;
    let socket = place.socket();
    let listener =
        bucle_os::LocalListener::bind(&socket).with_context(|| format!("cannot listen at {}", socket.display()))?;
    let log = bucle_core::files::private_file()
        .create(true)
        .write(true)
        .truncate(true)
        .open(place.file("log"))?;
    // Closing the pipe tells the command that the session listens.
    bucle_os::redirect_errors(log);
    let served = bucle_mcp::serve_shell(config, listener, &socket, stopped).await;
    let _ = std::fs::remove_file(place.file("png"));
    Ok(served.map(|()| 0)?)
}
