//! Builds a plugin project.

use super::{javascript, name_of, python, rust};
use crate::files::read_text_file;
use crate::sandbox::PluginKind;
use anyhow::{Context, bail};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// What is in these does not go into a plugin, or changes together with a file that does.
const NO_SOURCES: &[&str] = &["tests", "node_modules", "__pycache__", "target", "bucle-downloads"];
const MAX_DEPTH: usize = 16;

/// What a Python or JavaScript project that uses the SDK says of itself.
pub struct Package {
    pub kind: PluginKind,
    /// Its name, version and description, as the manifest has them.
    pub about: Value,
}

impl Package {
    /// None for a project that uses the WIT directly, as those of the first release do.
    pub fn of(own_settings: &Value, project: &Value, file: &str) -> anyhow::Result<Option<Self>> {
        if own_settings.is_null() {
            return Ok(None);
        }
        let kind = serde_json::from_value(own_settings["kind"].clone());
        let kind = kind.with_context(|| format!("Bucle's `kind` in {file} must be goal or policy"))?;
        let text = |key: &str| project[key].as_str().unwrap_or_default();
        // An npm package may have a scope.
        let name = text("name").rsplit('/').next();
        Ok(Some(Self {
            kind,
            about: json!({"name": name, "version": text("version"), "description": text("description")}),
        }))
    }

    pub fn world(&self) -> &'static str {
        if self.kind == PluginKind::Goal { "goal-plugin" } else { "outflow-policy-plugin" }
    }
}

/// The world of a project without the SDK, by what its source exports.
pub fn world_in(source: &Path, policy_marker: &str, outflow_marker: &str) -> anyhow::Result<&'static str> {
    let text = read_text_file(source)?;
    Ok(match (text.contains(policy_marker), text.contains(outflow_marker)) {
        (true, true) => "outflow-policy-plugin",
        (true, false) => "policy-plugin",
        (false, _) => "goal-plugin",
    })
}

fn component_in(folder: &Path) -> anyhow::Result<String> {
    Ok(format!("{}.wasm", name_of(folder)?))
}

/// Returns the path of the component.
pub fn build(folder: &Path) -> anyhow::Result<PathBuf> {
    let file = component_in(folder)?;
    let has = |marker: &str| folder.join(marker).is_file();
    if has("Cargo.toml") {
        rust::build(folder, &file)?;
    } else if has("app.py") {
        python::build(folder, &file)?;
    } else if has("plugin.js") {
        javascript::build(folder, &file)?;
    } else {
        bail!("{} holds no Cargo.toml, app.py or plugin.js; `bucle plugin new` writes a project", folder.display());
    }
    Ok(folder.join(file))
}

/// Cargo keeps track by itself. The other tools give new bytes each time, which then take long to compile.
pub fn build_if_changed(folder: &Path) -> anyhow::Result<PathBuf> {
    let component = folder.join(component_in(folder)?);
    let built_at = component.metadata().and_then(|file| file.modified());
    let is_fresh = built_at.is_ok_and(|time| !has_changed_since(folder, time, 0).unwrap_or(true));
    if is_fresh && !folder.join("Cargo.toml").exists() { Ok(component) } else { build(folder) }
}

fn has_changed_since(folder: &Path, time: SystemTime, depth: usize) -> std::io::Result<bool> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') || name.ends_with(".wasm") || NO_SOURCES.contains(&name.as_str()) {
            continue;
        }
        let path = entry.path();
        let has_changed = if path.is_dir() {
            depth >= MAX_DEPTH || has_changed_since(&path, time, depth + 1)?
        } else {
            path.metadata()?.modified()? >= time
        };
        if has_changed {
            return Ok(true);
        }
    }
    Ok(false)
}
