//! Groups of flags that several subcommands take.

use crate::domain::Dollars;
use crate::guard::{Grants, OriginRule};
use crate::model::Model;
use crate::runtime::{Author, PluginSpec, PolicySetting, PolicySpecs, Setting};
use anyhow::Context;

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

fn prices(text: &str) -> Result<(f64, f64), String> {
    let (input, output) = text.split_once(',').ok_or("expected two prices, such as 0.25,1.50")?;
    Ok((input.parse::<Dollars>()?.0, output.parse::<Dollars>()?.0))
}

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// An OpenAI-compatible endpoint, with its key in BUCLE_MODEL_KEY [default: OpenRouter, with OPENROUTER_API_KEY]
    #[arg(long, value_name = "BASE")]
    model_url: Option<String>,
    /// The model's name at that endpoint [default: google/gemini-3.1-flash-lite]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Dollars per million input and output tokens, for an endpoint that reports no cost
    #[arg(long, value_name = "IN,OUT", value_parser = prices)]
    model_prices: Option<(f64, f64)>,
}

impl ModelFlags {
    pub fn model(&self) -> anyhow::Result<Option<Model>> {
        let model = Model::from_environment(self.model_url.as_deref(), self.model.as_deref())?;
        Ok(match self.model_prices {
            Some((input, output)) => model.map(|model| model.prices(input, output)),
            None => model,
        })
    }
}

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Policies")]
pub struct PolicyFlags {
    /// A policy that judges every action: a bundled name, a .wasm file or an oci:// reference; repeatable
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
}

impl PolicyFlags {
    pub fn specs(&self) -> anyhow::Result<PolicySpecs> {
        let enforced = self.policies.iter().map(PluginSpec::named);
        let monitored = self
            .monitors
            .iter()
            .map(|policy| PluginSpec { monitor: true, ..PluginSpec::named(policy) });
        let mut specs = PolicySpecs {
            list: enforced.chain(monitored).collect(),
            settings: Vec::new(),
            model_users: self.model_users.clone(),
        };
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
