//! The types of the host's interfaces. The SDKs refer to them, so an author's type checker and editor need them.

use anyhow::Context;
use std::path::Path;

pub const FOLDER: &str = ".bucle-types";
/// An SDK serves both kinds of plugin.
pub const WORLDS: [&str; 2] = ["goal-plugin", "outflow-policy-plugin"];

/// Has `generate` fill the folder, unless the project has it already. An interrupted build leaves no half of it.
pub fn provide(project: &Path, generate: impl FnOnce(&Path) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let stubs = project.join(FOLDER);
    if stubs.is_dir() {
        return Ok(());
    }
    let cannot_write = || format!("cannot write {}", stubs.display());
    let scratch = tempfile::tempdir_in(std::path::absolute(project)?).with_context(cannot_write)?;
    let draft = scratch.path().join(FOLDER);
    generate(&draft)?;
    match std::fs::rename(draft, &stubs) {
        // Another build of the same project was quicker.
        Err(_) if stubs.is_dir() => Ok(()),
        moved => moved.with_context(cannot_write),
    }
}
