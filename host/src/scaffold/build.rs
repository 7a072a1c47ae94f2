//! Builds a plugin project.

use super::freshness::Sources;
use super::{javascript, name_of, python, rust};
use crate::files::read_text_file;
use crate::sandbox::PluginKind;
use anyhow::{Context, bail};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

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
