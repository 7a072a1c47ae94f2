//! The flags that choose a browser, and how it presents itself.

use super::flags::{header_value, key_and_value};
use anyhow::{Context, bail};
use bucle_browser::scrapeless_url;
use bucle_core::{Identity, Span};
use bucle_runtime::BrowserSpec;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use std::{path::PathBuf, time::Duration};

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Browser")]
pub struct BrowserFlags {
    /// A ws://, wss:// or http:// endpoint, `chrome` for the one that you have open, or `scrapeless` with SCRAPELESS_API_KEY [default: launch Chromium]
    #[arg(long, alias = "cdp-endpoint", value_name = "ENDPOINT")]
    pub browser: Option<String>,
    /// For Scrapeless: the country to browse from, as a two-letter code
    #[arg(long, value_name = "CODE")]
    proxy_country: Option<String>,
    /// For Scrapeless: the session's lifetime [default: --timeout and a minute]
    #[arg(long, value_name = "TIME")]
    session_ttl: Option<Span>,
    /// Sends a header to that endpoint, with the value of an environment variable; repeatable
    #[arg(long = "browser-header", value_name = "HEADER=VARIABLE", requires = "browser", value_parser = key_and_value)]
    headers: Vec<(String, String)>,
    /// Uses a remote browser's default context instead of a new one
    #[arg(long, requires = "browser")]
    pub default_context: bool,
    /// The user agent of every tab, frame and worker
    #[arg(long, value_name = "TEXT")]
    pub user_agent: Option<String>,
    /// Their language and formats, such as de-DE [default: en-US]
    #[arg(long, value_name = "TAG")]
    locale: Option<String>,
    /// Their time zone, such as Europe/Berlin [default: the machine's]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// Trusts the certificates or authorities in a PEM or DER file too; repeatable
    #[arg(long = "trust-cert", value_name = "FILE")]
    trusted: Vec<PathBuf>,
    /// Sends all page traffic through an http:// or socks5:// proxy; its password may be in BUCLE_PROXY_PASSWORD
    #[arg(long, alias = "proxy-server", value_name = "URL")]
    proxy: Option<String>,
}

/// Other users of a machine can read a command line.
fn with_proxy_password(url: &str) -> String {
    match (url.rsplit_once('@'), std::env::var("BUCLE_PROXY_PASSWORD")) {
        (Some((user, place)), Ok(password)) if !user.rsplit('/').next().unwrap_or(user).contains(':') => {
            format!("{user}:{}@{place}", utf8_percent_encode(&password, NON_ALPHANUMERIC))
        }
        _ => url.into(),
    }
}

impl BrowserFlags {
    /// `timeout` is the time that a run may take.
    pub fn spec(&self, timeout: Span) -> anyhow::Result<BrowserSpec> {
        let mut headers = Vec::new();
        for (name, variable) in &self.headers {
            headers.push((name.clone(), header_value(name, variable)?.into()));
        }
        let Self { user_agent, locale, timezone, .. } = self;
        let spec = BrowserSpec {
            endpoint: self.endpoint(timeout)?,
            headers,
            use_default_context: self.default_context,
            identity: Identity { user_agent: user_agent.clone(), locale: locale.clone(), timezone: timezone.clone() },
            trusted: self.trusted.clone(),
            proxy: self.proxy.as_deref().map(|url| with_proxy_password(url).into()),
            ..BrowserSpec::default()
        };
        if spec.own_chrome().is_some() {
            super::output::note("Your browser will ask whether to allow remote debugging. Choose Allow there.");
        }
        Ok(spec)
    }

    /// None to launch a browser.
    fn endpoint(&self, timeout: Span) -> anyhow::Result<Option<String>> {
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
