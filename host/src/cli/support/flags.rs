//! Groups of flags that several subcommands take.

use crate::browser::{Source, scrapeless_url};
use crate::domain::{Dollars, Limits, Span};
use crate::model::Model;
use crate::run::Part;
use crate::sandbox::Sandbox;
use crate::text::suggest;
use anyhow::{Context, bail, ensure};
use std::time::Duration;

pub fn key_and_value(text: &str) -> Result<(String, String), String> {
    text.split_once('=').map(|(key, value)| (key.trim().into(), value.into())).ok_or("expected KEY=VALUE".into())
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
        Ok(model.map(|model| {
            self.model_prices.into_iter().fold(model, |model, (input, output)| model.prices(input, output))
        }))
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
    pub fn source(&self, limits: &Limits) -> anyhow::Result<Source> {
        match self.browser.as_deref() {
            Some("scrapeless") => {
                let key = std::env::var("SCRAPELESS_API_KEY").ok().filter(|key| !key.trim().is_empty());
                let key = key.context("--browser scrapeless needs a key in SCRAPELESS_API_KEY")?;
                let lifetime =
                    self.session_ttl.map_or(limits.timeout.0 + Duration::from_secs(60), |lifetime| lifetime.0);
                Ok(Source::Remote(scrapeless_url(&key, lifetime, self.proxy_country.as_deref())))
            }
            _ if self.proxy_country.is_some() || self.session_ttl.is_some() => {
                bail!("--proxy-country and --session-ttl go with --browser scrapeless")
            }
            endpoint => endpoint.map_or(Ok(Source::Launch), Source::remote),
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
}

impl PolicyFlags {
    /// Adds the flags' policies to `parts`, and applies the flags' settings to all of them.
    pub async fn load(&self, mut parts: Vec<Part>, sandbox: &Sandbox, limits: &Limits) -> anyhow::Result<Vec<Part>> {
        for (references, monitor) in [(&self.policies, false), (&self.monitors, true)] {
            for reference in references {
                let plugin = crate::catalog::load(sandbox, reference, limits).await?;
                parts.push(Part { plugin, settings: Default::default(), monitor });
            }
        }
        for (path, text) in &self.policy_settings {
            let (name, key) =
                path.split_once('.').context("--policy-set takes NAME.KEY=VALUE, such as stop-when.text=Thanks")?;
            let known = || suggest(name, parts.iter().map(Part::name));
            ensure!(
                parts.iter().any(|part| part.name() == name),
                "--policy-set names {name}, which is no policy of this run; {}",
                known()
            );
            for part in parts.iter_mut().filter(|part| part.name() == name) {
                part.settings.insert(key.into(), part.plugin.manifest.setting_from_text(key, text)?);
            }
        }
        Ok(parts)
    }
}
