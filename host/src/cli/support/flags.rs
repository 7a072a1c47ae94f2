//! Groups of flags that several subcommands take.

use super::projects;
use anyhow::Context;
use bucle_core::{Dollars, ModelApi};
use bucle_guard::{Grants, OriginRule};
use bucle_model::{Model, ReasoningEffort};
use bucle_runtime::{Author, PermitSource, PermitSpec, PluginSpec, PolicySetting, PolicySpecs, Setting};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::de::DeserializeOwned;
use std::path::PathBuf;

pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?.trim().to_owned();
    (!value.is_empty()).then_some(value)
}

/// Settings as `--set` gives them.
pub fn typed_settings(pairs: &[(String, String)]) -> Vec<(String, Setting)> {
    pairs
        .iter()
        .map(|(key, text)| (key.clone(), Setting::Text(Author::Operator.gives(text))))
        .collect()
}

pub fn key_and_value(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(key, value)| (key.trim().into(), value.into()))
        .ok_or("expected KEY=VALUE".into())
}

/// Checked here, so that a server refuses to start with a wrong one.
pub fn origin(text: &str) -> Result<String, String> {
    text.parse::<OriginRule>().map(|_| text.into())
}

pub fn private_place(text: &str) -> Result<String, String> {
    Grants::default().open_private(text).map(|()| text.into())
}

/// The value of a header that a flag gives as `HEADER=VARIABLE`.
pub fn header_value(name: &str, variable: &str) -> anyhow::Result<String> {
    // Someone who gave the value in place of its variable must not find it in a log.
    let value = std::env::var(variable).ok();
    value.with_context(|| format!("the environment variable for the header {name} is not set"))
}

#[derive(Clone, Copy)]
struct PriceList {
    input: f64,
    output: f64,
    cached: Option<f64>,
}

fn prices(text: &str) -> Result<PriceList, String> {
    let listed = text.split(',').map(|price| Ok(price.parse::<Dollars>()?.0));
    match listed.collect::<Result<Vec<_>, String>>()?[..] {
        [input, output] => Ok(PriceList { input, output, cached: None }),
        [input, output, cached] => Ok(PriceList { input, output, cached: Some(cached) }),
        _ => Err("expected two prices, such as 0.25,1.50, and perhaps a third for cached input".into()),
    }
}

/// Offers the names that a type has in JSON.
fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.to_lowercase().into()))
}

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// The endpoint's protocol: chat completions, or a vendor's own API [default: chat]
    #[arg(long, value_name = "API", ignore_case = true, value_parser = one_of::<ModelApi>(&["chat", "openai", "anthropic", "gemini"]))]
    model_api: Option<ModelApi>,
    /// The endpoint, with its key in BUCLE_MODEL_KEY [default: OpenRouter, or the vendor of --model-api]
    #[arg(long, value_name = "BASE")]
    model_url: Option<String>,
    /// The model's name at that endpoint [default: google/gemini-3.1-flash-lite, or one of that vendor's]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Sends a header to that endpoint, with the value of an environment variable; repeatable
    #[arg(long = "model-header", value_name = "HEADER=VARIABLE", value_parser = key_and_value)]
    model_headers: Vec<(String, String)>,
    /// How long the model reasons before it answers [default: the endpoint's]
    #[arg(long, value_name = "LEVEL", ignore_case = true, value_parser = one_of::<ReasoningEffort>(EFFORTS))]
    reasoning_effort: Option<ReasoningEffort>,
    /// Dollars per million input, output and cached input tokens, for an endpoint that reports no cost
    #[arg(long, value_name = "IN,OUT[,CACHED]", value_parser = prices)]
    model_prices: Option<PriceList>,
}

const EFFORTS: &[&str] = &["none", "minimal", "low", "medium", "high", "xhigh", "max"];

impl ModelFlags {
    /// None if the endpoint is a provider's, and there is no key for it.
    pub fn model(&self) -> anyhow::Result<Option<Model>> {
        let api = self.model_api.unwrap_or_default();
        let mut model = Model::with_defaults(api, self.model_url.as_deref(), self.model.as_deref())?;
        for (name, variable) in &self.model_headers {
            model = model.header(name, &header_value(name, variable)?)?;
        }
        if let Some(effort) = self.reasoning_effort {
            model = model.reasoning_effort(effort);
        }
        if let Some(PriceList { input, output, cached }) = self.model_prices {
            model = model.prices(input, output).cached_price(cached.unwrap_or(input));
        }
        Ok(model.with_key_from(variable))
    }
}

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Policies")]
pub struct PolicyFlags {
    /// A policy that judges every action: a bundled name, a .wasm file, a project or an oci:// reference; repeatable
    #[arg(long = "policy", value_name = "POLICY")]
    policies: Vec<String>,
    /// A policy whose verdicts are recorded and not enforced; repeatable
    #[arg(long = "monitor", value_name = "POLICY")]
    monitors: Vec<String>,
    /// Sets a setting of the policy called NAME; repeatable
    #[arg(long = "policy-set", value_name = "NAME.KEY=VALUE", value_parser = key_and_value)]
    policy_settings: Vec<(String, String)>,
    /// Lets the policy called NAME ask the model, at the run's expense; a bundled one needs no leave; repeatable
    #[arg(long = "policy-model", value_name = "NAME")]
    model_users: Vec<String>,
    #[command(flatten)]
    pub trust: TrustFlags,
}

#[derive(Default, clap::Args)]
pub struct TrustFlags {
    /// Refuses a plugin that is not bundled unless this public key has signed it, such as cosign.pub; repeatable
    #[arg(long = "trust-key", value_name = "FILE")]
    pub keys: Vec<PathBuf>,
}

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Permits")]
pub struct PermitFlags {
    /// Refuses every origin, write and download that this permit does not list
    #[arg(long, value_name = "FILE")]
    permit: Option<PathBuf>,
    /// Saves what the run did as a permit, if it ends as done; a permit that the file holds is joined with it
    #[arg(long, value_name = "FILE")]
    pub save_permit: Option<PathBuf>,
}

impl PermitFlags {
    /// A run has to keep to its run file's permit as well.
    pub fn spec(&self, of_run_file: Option<PathBuf>, is_rehearsal: bool) -> PermitSpec {
        let enforced = of_run_file.into_iter().chain(self.permit.clone()).map(PermitSource::File).collect();
        PermitSpec { enforced, learns: self.save_permit.is_some(), file: self.save_permit.clone(), is_rehearsal }
    }
}

impl PolicyFlags {
    /// Builds those that are projects.
    pub async fn specs(&self) -> anyhow::Result<PolicySpecs> {
        let mut specs = PolicySpecs { model_users: self.model_users.clone(), ..PolicySpecs::default() };
        for (policies, monitor) in [(&self.policies, false), (&self.monitors, true)] {
            for policy in policies {
                specs
                    .list
                    .push(PluginSpec { monitor, ..PluginSpec::named(projects::built(policy).await?) });
            }
        }
        for (path, text) in &self.policy_settings {
            let (policy, key) = path
                .split_once('.')
                .context("--policy-set takes NAME.KEY=VALUE, such as stop-when.text=Thanks")?;
            specs
                .settings
                .push(PolicySetting { policy: policy.into(), key: key.into(), text: text.clone() });
        }
        Ok(specs)
    }
}
