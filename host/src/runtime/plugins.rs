//! Loads a run's plugins, and gives their settings their types.

use super::spec::{Author, Given, PluginSource, PluginSpec, PolicySetting, PolicySpecs, Setting};
use crate::catalog;
use crate::domain::Limits;
use crate::files::{blocking, read_text_file};
use crate::sandbox::{Manifest, Sandbox};
use crate::session::PluginSetup;
use crate::text::suggest;
use anyhow::{Context, ensure};
use serde_json::{Map, Value};
use std::path::PathBuf;

pub async fn load(sandbox: &Sandbox, spec: &PluginSpec, limits: &Limits) -> anyhow::Result<PluginSetup> {
    let plugin = match &spec.source {
        PluginSource::Reference(reference) => catalog::load(sandbox, reference, limits).await?,
        PluginSource::Loaded(plugin) => plugin.clone(),
    };
    let mut settings = Map::new();
    for (key, setting) in &spec.settings {
        let value = match setting {
            Setting::Json(value) => value.clone(),
            Setting::Text(given) => typed(&plugin.manifest, key, given).await?,
        };
        settings.insert(key.clone(), value);
    }
    Ok(PluginSetup { plugin, settings, monitor: spec.monitor })
}

pub async fn load_policies(
    sandbox: &Sandbox,
    specs: &PolicySpecs,
    limits: &Limits,
) -> anyhow::Result<Vec<PluginSetup>> {
    let mut policies = Vec::new();
    for spec in &specs.list {
        policies.push(load(sandbox, spec, limits).await?);
    }
    for PolicySetting { policy: name, key, text } in &specs.settings {
        ensure!(
            policies.iter().any(|policy| policy.name() == name),
            "a setting is given for {name}, which is no policy of this run; {}",
            suggest(name, policies.iter().map(PluginSetup::name))
        );
        for policy in policies.iter_mut().filter(|policy| policy.name() == name) {
            let value = typed(&policy.plugin.manifest, key, &Author::Operator.gives(text)).await?;
            policy.settings.insert(key.clone(), value);
        }
    }
    Ok(policies)
}

/// From the operator, a list or an object may be `@FILE`. Nobody else's text leads to a file.
async fn typed(manifest: &Manifest, key: &str, Given { text, by }: &Given) -> anyhow::Result<Value> {
    let file = text.strip_prefix('@');
    if *by != Author::Operator && (file.is_some() || !manifest.is_typed(key)) {
        return Ok(text.as_str().into());
    }
    let Some(file) = file.filter(|_| manifest.is_structured(key)) else {
        return manifest.setting_from_text(key, text);
    };
    let path = PathBuf::from(file);
    let content = blocking(move || read_text_file(&path)).await?;
    serde_json::from_str(&content).with_context(|| format!("{file} is not valid JSON"))
}
