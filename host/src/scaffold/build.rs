//! Builds a plugin project.

use super::freshness::Sources;
use super::{javascript, name_of, python, rust};
use anyhow::bail;
use std::path::{Path, PathBuf};

fn component_in(folder: &Path) -> anyhow::Result<String> {
    Ok(format!("{}.wasm", name_of(folder)?))
}

/// Returns the path of the component.
pub fn build(folder: &Path) -> anyhow::Result<PathBuf> {
    let sources = Sources::of(folder);
    let file = component_in(folder)?;
    let has = |marker: &str| folder.join(marker).is_file();
    if has("Cargo.toml") {
        rust::build(folder, &file)?;
        return Ok(folder.join(file));
    }
    if has("app.py") {
        python::build(folder, &file)?;
    } else if has("plugin.js") {
        javascript::build(folder, &file)?;
    } else {
        bail!("{} holds no Cargo.toml, app.py or plugin.js; `bucle plugin new` writes a project", folder.display());
    }
    sources.note_built(&folder.join(&file));
    Ok(folder.join(file))
}

/// Cargo keeps track by itself. The other tools give new bytes each time, which then take long to compile.
pub fn build_if_changed(folder: &Path) -> anyhow::Result<PathBuf> {
    let component = folder.join(component_in(folder)?);
    let is_fresh = !folder.join("Cargo.toml").exists() && Sources::of(folder).have_built(&component);
    if is_fresh { Ok(component) } else { build(folder) }
}
