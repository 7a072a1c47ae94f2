//! Runs a language's own tools.

use anyhow::{Context, bail, ensure};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Returns what the tool prints. Its errors go straight to the user.
pub fn run(command: &mut Command, how_to_install: &str) -> anyhow::Result<String> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let output = match command.stderr(Stdio::inherit()).output() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!("{program} is missing; {how_to_install}"),
        output => output.with_context(|| format!("cannot start {program}"))?,
    };
    ensure!(output.status.success(), "{program} failed; its messages are above");
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// The project's own copy of a tool, or else the one on the PATH, to be run in the project's folder.
pub fn tool(folder: &Path, own_folder: &str, name: &str) -> Command {
    // On Windows, its name may end in .exe or .cmd.
    let own = std::path::absolute(folder.join(own_folder).join(name))
        .ok()
        .and_then(|own| which::which(own).ok());
    let mut command = Command::new(own.or_else(|| which::which(name).ok()).unwrap_or_else(|| PathBuf::from(name)));
    command.current_dir(folder);
    command
}
