//! Builds a plugin project.

use super::freshness::Sources;
use super::{Language, javascript, name_of, python, rust, write_sdk};
use anyhow::{Context, bail};
use bucle_core::files::read_text_file;
use std::path::{Path, PathBuf};

fn component_in(folder: &Path) -> anyhow::Result<String> {
    Ok(format!("{}.wasm", name_of(folder)?))
}

/// A project need not keep its copy of the SDK in version control.
fn restore_sdk(folder: &Path) -> anyhow::Result<()> {
    let has = |name: &str| folder.join(name).exists();
    let names_copy = || read_text_file(&folder.join("Cargo.toml")).is_ok_and(|it| it.contains(r#"path = "sdk""#));
    let language = match () {
        () if has("sdk") || has("bucle") || has("wit") => return Ok(()),
        () if names_copy() => Language::Rust,
        () if has("app.py") => Language::Python,
        () if has("plugin.js") => Language::Javascript,
        () => return Ok(()),
    };
    write_sdk(folder, language).with_context(|| format!("cannot write the SDK into {}", folder.display()))
}

/// Returns the path of the component.
pub fn build(folder: &Path) -> anyhow::Result<PathBuf> {
    restore_sdk(folder)?;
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
