//! Which world a Python or JavaScript project is for.

use anyhow::{Context, ensure};
use bucle_sandbox::PluginKind;
use serde_json::{Value, json};

/// What a Python or JavaScript project says of itself.
pub struct Package {
    pub kind: PluginKind,
    /// Its name, version and description, as the manifest has them.
    pub about: Value,
}

impl Package {
    pub fn of(own_settings: &Value, project: &Value, file: &str) -> anyhow::Result<Self> {
        ensure!(
            !own_settings.is_null(),
            "{file} has no settings for Bucle; `bucle plugin new` writes a project that has"
        );
        let kind = serde_json::from_value(own_settings["kind"].clone());
        let kind = kind.with_context(|| format!("Bucle's `kind` in {file} must be goal or policy"))?;
        let text = |key: &str| project[key].as_str().unwrap_or_default();
        // An npm package may have a scope.
        let name = text("name").rsplit('/').next();
        Ok(Self { kind, about: json!({"name": name, "version": text("version"), "description": text("description")}) })
    }

    pub fn world(&self) -> &'static str {
        if self.kind == PluginKind::Goal { "goal-plugin" } else { "outflow-policy-plugin" }
    }
}
