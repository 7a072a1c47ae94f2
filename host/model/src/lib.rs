//! Asks a model: one [`Client`] per run, with retries and a budget.
//!
//! A [`Model`] names the endpoint and holds its key. `wire` has one file for each API's requests and replies. Prompts
//! come from plugins; this crate holds none.

mod budget;
mod client;
mod dialect;
mod dialogue;
mod error;
mod http;
mod message;
mod probe;
mod providers;
mod usage;
mod wire;

pub use client::Client;

use bucle_core::{Error, HIDDEN, ModelApi};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use url::Url;
use usage::Prices;

/// How long a model reasons before it answers. Which levels it takes is up to its vendor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are the vendors' own")]
pub enum ReasoningEffort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

/// A model behind an HTTP endpoint. Clones share connections.
#[derive(Clone)]
pub struct Model {
    /// Without the last part of the path, which depends on the API.
    base: Url,
    name: String,
    api: ModelApi,
    key: Option<SecretString>,
    headers: HeaderMap,
    effort: Option<ReasoningEffort>,
    prices: Prices,
    /// Messages go to tenants, who are not to learn where it is.
    is_address_private: bool,
    /// Once it has refused pictures, no run of a batch or server sends one that it can do without.
    is_blind: Arc<AtomicBool>,
    http: Arc<OnceLock<reqwest::Result<reqwest::Client>>>,
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_address_private {
            true => write!(f, "{}", self.name),
            false => write!(f, "{} at {}", self.name, self.base.origin().ascii_serialization()),
        }
    }
}

impl Model {
    #[doc(hidden)]
    pub fn with_private_address(self) -> Self {
        Self { is_address_private: true, ..self }
    }

    /// The model `name` at a base URL such as `http://localhost:8080/v1`.
    pub fn new(base_url: &str, name: &str) -> Result<Self, Error> {
        let url = Url::parse(base_url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut base = url.ok_or(Error::new("the model's URL must be an http or https address"))?;
        let path = base.path().trim_end_matches('/').to_owned();
        let mut endings = ["/chat/completions", "/responses", "/messages"].into_iter();
        base.set_path(endings.find_map(|ending| path.strip_suffix(ending)).unwrap_or(&path));
        Ok(Self {
            base,
            name: name.into(),
            api: ModelApi::Chat,
            key: None,
            headers: HeaderMap::new(),
            effort: None,
            prices: Prices::default(),
            is_address_private: false,
            is_blind: Arc::default(),
            http: Arc::default(),
        })
    }

    /// Asks it in a vendor's own API, in place of chat completions.
    pub fn api(mut self, api: ModelApi) -> Self {
        self.api = api;
        self
    }

    /// Sends this key in the header that the API has for it.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into().trim().into());
        self
    }

    /// Sends a further header, such as Azure's `api-key`. Its value is treated like a key.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self, Error> {
        let name: HeaderName =
            name.parse().map_err(|_| Error::new("a header's name is letters, digits and hyphens"))?;
        let value = HeaderValue::from_str(value.trim());
        let mut value = value.map_err(|_| Error::new(format!("the header {name} must be one line of text")))?;
        value.set_sensitive(true);
        self.headers.append(name, value);
        Ok(self)
    }

    /// Sets how long it reasons.
    pub fn reasoning_effort(mut self, effort: ReasoningEffort) -> Self {
        self.effort = Some(effort);
        self
    }

    /// US dollars per million input and output tokens, for an endpoint that reports no cost.
    pub fn prices(mut self, input: f64, output: f64) -> Self {
        self.prices.input_and_output = Some((input, output));
        self
    }

    /// The price of input tokens that come from the endpoint's cache. Without it they cost as much as the others.
    pub fn cached_price(mut self, price: f64) -> Self {
        self.prices.cached = Some(price);
        self
    }

    #[doc(hidden)]
    pub fn name(&self) -> &str {
        &self.name
    }

    #[doc(hidden)]
    pub fn protocol(&self) -> ModelApi {
        self.api
    }

    /// Endpoints quote what they were sent in their errors.
    fn redact_error(&self, text: &str) -> String {
        self.redact(text, |_| true)
    }

    /// A header may hold a plain word, such as an application's name, which a reply is free to use.
    fn redact_reply(&self, text: &str) -> String {
        self.redact(text, |name| ["key", "auth", "token", "secret"].iter().any(|word| name.contains(word)))
    }

    fn redact(&self, text: &str, is_hidden: impl Fn(&str) -> bool) -> String {
        let key = self.key.iter().map(ExposeSecret::expose_secret);
        let headers = self.headers.iter().filter(|(name, _)| is_hidden(name.as_str()));
        let values = headers.filter_map(|(_, value)| value.to_str().ok());
        let tokens = values.map(|value| value.trim_start_matches("Bearer "));
        // Local servers take stand-in keys such as "x", which must not garble a reply.
        let hidden = key.chain(tokens).chain(self.base.query()).filter(|secret| secret.len() >= 8);
        hidden.fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_reply_loses_credentials_and_keeps_other_headers_words() {
        let model = super::Model::new("http://a.test", "m").unwrap();
        let model = model.header("X-Title", "Invoices").unwrap().header("api-key", "12345678").unwrap();
        assert_eq!(model.redact_reply("Invoices 12345678"), "Invoices [hidden]");
        assert_eq!(model.redact_error("Invoices 12345678"), "[hidden] [hidden]");
    }
}
