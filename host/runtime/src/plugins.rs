//! Loads a run's plugins, and gives their settings their types and parameters.

use super::parameters::Parameters;
use super::spec::{Author, Given, PluginSource, PluginSpec, PolicySetting, PolicySpecs, Setting};
use crate::catalog::{self, Catalog};
use crate::session::PluginSetup;
use anyhow::{Context, Error, bail, ensure};
use bucle_core::Limits;
use bucle_core::files::{blocking, read_text_file};
use bucle_core::text::suggest;
use bucle_guard::Grants;
use bucle_sandbox::{Delegates, Manifest, Plugin, PluginKind, Sandbox};
use serde_json::{Map, Value};
use std::{path::PathBuf, sync::Arc};

pub struct Loader<'a> {
    catalog: Catalog<'a>,
    pub parameters: Parameters,
    /// The private addresses that a shared file's reference may reach.
    allow_private: Vec<String>,
}

impl<'a> Loader<'a> {
    pub async fn new(sandbox: &'a Sandbox, trusted_keys: &[PathBuf], allow_private: &[String]) -> anyhow::Result<Self> {
        let catalog = Catalog::new(sandbox, trusted_keys).await?;
        Ok(Self { catalog, parameters: Parameters::default(), allow_private: allow_private.to_vec() })
    }

    pub async fn load(&self, spec: &PluginSpec, limits: &Limits) -> anyhow::Result<PluginSetup> {
        let (plugin, reference) = match &spec.source {
            PluginSource::Reference(reference) => (self.fetch(reference, limits).await?, Some(&reference.text)),
            PluginSource::Pinned(reference, plugin) => (plugin.clone(), Some(reference)),
            PluginSource::Loaded(plugin) => (plugin.clone(), None),
            PluginSource::Client => bail!("a client is no plugin"),
        };
        let is_bundled = reference.is_some_and(|reference| catalog::bundled(reference).is_some());
        let source = if is_bundled { "bundled".into() } else { reference.cloned().unwrap_or("stored".into()) };
        // A tenant pays for its policies' questions as for its goal's, and a replay asks no model.
        let may_ask_model = plugin.kind() == PluginKind::Goal || is_bundled || reference.is_none();
        let settings = settings(&plugin.manifest, spec, &self.parameters).await?;
        let delegates = self.delegates_of(&plugin, spec, limits).await?;
        let PluginSpec { monitor, imposed, .. } = *spec;
        Ok(PluginSetup { plugin, settings, monitor, imposed, delegates, may_ask_model, gets_defaults: true, source })
    }

    /// A manifest is a stranger's word, so it can name no file, and nothing that may change.
    async fn delegates_of(&self, goal: &Plugin, spec: &PluginSpec, limits: &Limits) -> anyhow::Result<Delegates> {
        let mut delegates = Delegates::new();
        let name = &goal.manifest.name;
        for reference in goal.manifest.delegates.iter().filter(|_| goal.kind() == PluginKind::Goal) {
            let is_pinned = reference.starts_with(catalog::oci::SCHEME) && catalog::split_pin(reference).1.is_some();
            ensure!(
                is_pinned || catalog::bundled(reference).is_some(),
                "{name} names the delegate {reference}, which is neither bundled nor an oci:// reference with a digest"
            );
            let plugin = match spec.delegates.get(reference) {
                Some(plugin) => plugin.clone(),
                None => self.fetch(&Author::SharedFile.gives(reference), limits).await?,
            };
            ensure!(plugin.kind() == PluginKind::Goal, "{name} names the delegate {reference}, which is a policy");
            delegates.insert(reference.clone(), plugin);
        }
        Ok(delegates)
    }

    pub async fn pin(&self, spec: &mut PluginSpec, limits: &Limits) -> anyhow::Result<()> {
        if let PluginSource::Reference(reference) = &spec.source {
            let plugin = self.fetch(reference, limits).await?;
            spec.delegates = self.delegates_of(&plugin, spec, limits).await?;
            spec.source = PluginSource::Pinned(reference.text.clone(), plugin);
        }
        Ok(())
    }

    async fn fetch(&self, Given { text: reference, by }: &Given, limits: &Limits) -> anyhow::Result<Arc<Plugin>> {
        if *by == Author::Operator {
            return self.catalog.load(reference, limits).await;
        }
        let mut grants = Grants::default();
        for origin in &self.allow_private {
            grants.open_private(origin).map_err(Error::msg)?;
        }
        self.catalog.load_shared(reference, limits, grants).await
    }

    pub async fn load_policies(&self, specs: &PolicySpecs, limits: &Limits) -> anyhow::Result<Vec<PluginSetup>> {
        let mut policies = Vec::new();
        for spec in &specs.list {
            policies.push(self.load(spec, limits).await?);
        }
        for PolicySetting { policy: name, key, text } in &specs.settings {
            for policy in named(&mut policies, name, "a setting")? {
                let given = Author::Operator.gives(text);
                let value = typed(&policy.plugin.manifest, key, &given, &self.parameters).await?;
                policy.settings.insert(key.clone(), value);
            }
        }
        for name in &specs.model_users {
            for policy in named(&mut policies, name, "leave to ask the model")? {
                policy.may_ask_model = true;
            }
        }
        Ok(policies)
    }
}

fn named<'a>(policies: &'a mut [PluginSetup], name: &str, what: &str) -> anyhow::Result<Vec<&'a mut PluginSetup>> {
    ensure!(
        policies.iter().any(|policy| policy.name() == name),
        "{what} is given for {name}, which is no policy of this run; {}",
        suggest(name, policies.iter().map(PluginSetup::name))
    );
    Ok(policies.iter_mut().filter(|policy| policy.name() == name).collect())
}

pub async fn settings(
    manifest: &Manifest,
    spec: &PluginSpec,
    parameters: &Parameters,
) -> anyhow::Result<Map<String, Value>> {
    let mut settings = Map::new();
    for (key, setting) in &spec.settings {
        let value = match setting.clone() {
            Setting::Json(mut value) => parameters.fill_json(&mut value).map(|()| value)?,
            Setting::Verbatim(value) => value,
            Setting::Text(given) => typed(manifest, key, &given, parameters).await?,
        };
        settings.insert(key.clone(), value);
    }
    Ok(settings)
}

async fn typed(manifest: &Manifest, key: &str, given: &Given, parameters: &Parameters) -> anyhow::Result<Value> {
    // A number gets its type after it is filled in, and a list before, so that a value cannot add to it.
    if manifest.is_typed(key) && !manifest.is_structured(key) {
        return manifest.setting_from_text(key, &parameters.fill(&given.text)?);
    }
    let mut value = parsed(manifest, key, given).await?;
    parameters.fill_json(&mut value)?;
    Ok(value)
}

/// From the operator, a list or an object may be `@FILE`. Nobody else's text leads to a file.
async fn parsed(manifest: &Manifest, key: &str, Given { text, by }: &Given) -> anyhow::Result<Value> {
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
