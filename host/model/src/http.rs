//! One exchange with the endpoint.

use super::Model;
use super::error::{EndpointError, check_status};
use bucle_core::net;
use bucle_core::text::with_causes;
use bucle_core::{Limit, Limits, ModelApi};
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder};
use secrecy::ExposeSecret;
use serde_json::Value;

const ANTHROPIC_VERSION: &str = "2026-10-21";

impl Model {
    fn all_headers(&self) -> Result<HeaderMap, EndpointError> {
        let mut headers = HeaderMap::new();
        if let Some(key) = self.key.as_ref().map(ExposeSecret::expose_secret) {
            let (name, value) = match self.api {
                ModelApi::Anthropic => ("x-api-key", key.to_owned()),
                ModelApi::Gemini => ("x-goog-api-key", key.to_owned()),
                _ => ("authorization", format!("Bearer {key}")),
            };
            let unfit = |_| EndpointError::permanent("the key holds characters that HTTP does not allow");
            let mut value = HeaderValue::try_from(value).map_err(unfit)?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        if self.api == ModelApi::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        headers.extend(self.headers.clone());
        Ok(headers)
    }

    pub(super) fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, EndpointError> {
        let client = self.http.get_or_init(|| net::http_client(&self.base));
        let client = client.as_ref().map_err(|error| EndpointError::permanent(with_causes(error)))?;
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        Ok(client.request(method, url).headers(self.all_headers()?))
    }
}

/// The JSON of an answer that is no error.
pub async fn exchange(request: RequestBuilder, limits: &Limits) -> Result<Value, EndpointError> {
    let broken = |error: reqwest::Error| {
        if error.is_timeout() {
            let why = format!("no whole reply within {}", limits.model_timeout);
            return EndpointError::transient(why).at(Limit::ModelTimeout);
        }
        EndpointError::transient(with_causes(&error.without_url()))
    };
    // One deadline for the whole exchange, since some gateways send padding while they wait.
    let mut answer = request.timeout(limits.model_timeout.0).send().await.map_err(broken)?;
    let Some(bytes) = net::read_body(&mut answer, limits.max_reply_size.0).await.map_err(broken)? else {
        let why = format!("the reply is over {}", limits.max_reply_size);
        return Err(EndpointError::permanent(why).at(Limit::MaxReplySize));
    };
    check_status(answer.status().as_u16(), answer.headers(), &bytes)
}
