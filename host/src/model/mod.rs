//! A client for OpenAI-compatible chat completions.

mod budget;
mod probe;
mod request;
mod response;

pub use budget::Budget;

use crate::domain::{Code, Ending, Error, Limit, Limits, Message, Prompt, Reply, Usage, lock};
use crate::text::{one_line, with_causes};
use request::Dialect;
use response::{Completion, EndpointError};
use secrecy::{ExposeSecret, SecretString};
use std::sync::{Arc, Mutex, OnceLock};
use std::{fmt, time::Duration};
use url::Url;

pub const DEFAULT_URL: &str = "https://openrouter.ai/api/v1";
pub const DEFAULT_MODEL: &str = "google/gemini-3.1-flash-lite";

const RETRIES: u32 = 3;
/// An endpoint that asks for a longer pause is as good as down.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

/// A vision model behind an OpenAI-compatible endpoint. Clones share connections, and what they learn of it.
#[derive(Clone)]
pub struct Model {
    url: Url,
    name: String,
    key: Option<SecretString>,
    /// Dollars per million tokens, in and out.
    prices: Option<(f64, f64)>,
    http: Arc<OnceLock<reqwest::Result<reqwest::Client>>>,
    dialect: Arc<Mutex<Dialect>>,
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.name, self.url.origin().ascii_serialization())
    }
}

impl Model {
    /// The model `name` at a base URL such as `http://localhost:8080/v1`.
    pub fn new(base_url: &str, name: &str) -> Result<Self, Error> {
        let url = Url::parse(base_url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or(Error::new("the model's URL must be an http or https address"))?;
        let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{base}/chat/completions"));
        let dialect = Arc::new(Mutex::new(Dialect::of(&url)));
        Ok(Self { url, name: name.into(), key: None, prices: None, http: Arc::default(), dialect })
    }

    /// Sends this key as a bearer token.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into().trim().into());
        self
    }

    /// US dollars per million input and output tokens, for an endpoint that reports no cost.
    pub fn prices(mut self, input: f64, output: f64) -> Self {
        self.prices = Some((input, output));
        self
    }

    /// The model that the flags and the environment describe. None if there is neither a URL nor a key.
    pub(crate) fn from_environment(base_url: Option<&str>, name: Option<&str>) -> Result<Option<Self>, Error> {
        let variable = |name| std::env::var(name).ok().filter(|key| !key.trim().is_empty());
        let model = Self::new(base_url.unwrap_or(DEFAULT_URL), name.unwrap_or(DEFAULT_MODEL))?;
        let is_openrouter = model.url.origin().ascii_serialization() == "https://openrouter.ai";
        Ok(match variable("BUCLE_MODEL_KEY").or_else(|| variable("OPENROUTER_API_KEY").filter(|_| is_openrouter)) {
            Some(key) => Some(model.key(key)),
            None => (!is_openrouter).then_some(model),
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// `images` holds a base64 PNG for each shot in the prompt, or none where it could not be taken.
    pub(crate) async fn ask(
        &self,
        prompt: &Prompt,
        images: &[Option<Arc<str>>],
        limits: &Limits,
        budget: &Budget,
    ) -> Result<Reply, Ending> {
        let mut usage = Usage::default();
        let mut retries = 0;
        loop {
            budget.check()?;
            let dialect = *lock(&self.dialect);
            let body = request::body(&self.name, prompt, images, dialect, budget.tokens_left());
            let fault = match self.send(body, limits).await {
                Ok(completion) => {
                    let spent = completion.usage(prompt, self.prices);
                    usage.add(&spent);
                    budget.charge(&spent)?;
                    // Cold starts give empty replies. One that stays empty is for the goal to reject.
                    if !completion.text.trim().is_empty() || completion.truncated || retries > 0 {
                        return Ok(Reply {
                            text: self.redact(&completion.text),
                            truncated: completion.truncated,
                            usage,
                        });
                    }
                    retries += 1;
                    continue;
                }
                Err(fault) => fault,
            };
            if let Some(plainer) = dialect.without_refused_field(&fault, prompt) {
                *lock(&self.dialect) = plainer;
                continue;
            }
            let pause = fault.retry_after.unwrap_or(Duration::from_millis(500 << retries));
            if !fault.transient || retries >= RETRIES || pause > LONGEST_PAUSE {
                let message = one_line(&self.redact(&fault.message), 500);
                let advice = if fault.status == 402 { "; add credit to the account" } else { "" };
                return Err(
                    Code::Model.because(Message { text: format!("{self:?}: {message}{advice}"), fix: fault.fix })
                );
            }
            tracing::debug!(status = fault.status, ?pause, "the model's endpoint failed, and is tried again");
            retries += 1;
            tokio::time::sleep(pause).await;
        }
    }

    async fn send(&self, body: Vec<u8>, limits: &Limits) -> Result<Completion, EndpointError> {
        let broken = |error: reqwest::Error| match error.is_timeout() {
            true => EndpointError::transient(format!("no whole reply within {}", limits.model_timeout))
                .at(Limit::ModelTimeout),
            false if error.is_builder() => {
                EndpointError::permanent("the key holds characters that HTTP does not allow")
            }
            false => EndpointError::transient(with_causes(&error.without_url())),
        };
        let client = self.http.get_or_init(|| crate::net::http_client(&self.url));
        let client = client.as_ref().map_err(|error| EndpointError::permanent(with_causes(error)))?;
        // One deadline for the whole exchange, since some gateways send padding while they wait.
        let mut request = client.post(self.url.clone()).timeout(limits.model_timeout.0);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key.expose_secret());
        }
        let mut answer = request
            .header("content-type", "application/json")
            .body(body)
            .send()
            .await
            .map_err(broken)?;
        let Some(bytes) = crate::net::read_body(&mut answer, limits.max_reply_size.0).await.map_err(broken)? else {
            let why = format!("the reply is over {}", limits.max_reply_size);
            return Err(EndpointError::permanent(why).at(Limit::MaxReplySize));
        };
        response::read(answer.status().as_u16(), answer.headers(), &bytes)
    }

    /// Endpoints quote the key in their errors.
    fn redact(&self, text: &str) -> String {
        let key = self.key.iter().map(ExposeSecret::expose_secret);
        // Local servers take stand-in keys such as "x", which must not garble a reply.
        let hidden = key.chain(self.url.query()).filter(|secret| secret.len() >= 8);
        hidden.fold(text.to_owned(), |text, secret| text.replace(secret, crate::domain::HIDDEN))
    }
}
