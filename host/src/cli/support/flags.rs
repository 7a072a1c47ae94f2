//! Groups of flags that several subcommands take.

use crate::browser::scrapeless_url;
use crate::domain::{Dollars, Span};
use crate::guard::OriginRule;
use crate::model::Model;
use crate::runtime::{Author, PluginSpec, PolicySetting, PolicySpecs, Setting};
use anyhow::{Context, bail};
use std::time::Duration;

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
#[command(next_help_heading = "Browser")]
pub struct BrowserFlags {
    /// A ws://, wss:// or http:// endpoint, or `scrapeless` with SCRAPELESS_API_KEY [default: launch Chromium]
    #[arg(long, value_name = "ENDPOINT")]
    pub browser: Option<String>,
    /// For Scrapeless: the country to browse from, as a two-letter code
    #[arg(long, value_name = "CODE")]
    proxy_country: Option<String>,
    /// For Scrapeless: the session's lifetime [default: --timeout and a minute]
    #[arg(long, value_name = "TIME")]
    session_ttl: Option<Span>,
}

impl BrowserFlags {
    /// None to launch a browser. `timeout` is the time that a run may take.
    pub fn endpoint(&self, timeout: Span) -> anyhow::Result<Option<String>> {
        match self.browser.as_deref() {
            Some("scrapeless") => {
                let key = std::env::var("SCRAPELESS_API_KEY").ok().filter(|key| !key.trim().is_empty());
                let key = key.context("--browser scrapeless needs a key in SCRAPELESS_API_KEY")?;
                let lifetime = self.session_ttl.map_or(timeout.0 + Duration::from_secs(60), |lifetime| lifetime.0);
                Ok(Some(scrapeless_url(&key, lifetime, self.proxy_country.as_deref()).into()))
            }
            _ if self.proxy_country.is_some() || self.session_ttl.is_some() => {
                bail!("--proxy-country and --session-ttl go with --browser scrapeless")
            }
            _ => Ok(self.browser.clone()),
        }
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
