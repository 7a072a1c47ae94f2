//! Which world a Python or JavaScript project is for.

use crate::files::read_text_file;
use crate::sandbox::PluginKind;
use anyhow::Context;
use serde_json::{Value, json};
use std::path::Path;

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
