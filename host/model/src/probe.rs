//! Checks an endpoint without spending anything.

use super::Model;
use bucle_core::net;
use bucle_core::text::with_causes;
use bucle_core::{Fix, Message, ModelApi};
use reqwest::Method;
use serde_json::Value;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(15);
const MAX_LIST: u64 = 16 << 20;

impl Model {
    async fn get(&self, path: &str) -> Result<(u16, Value), Message> {
        let request = self.request(Method::GET, path).map_err(|fault| Message::from(fault.message))?;
        let asking = async {
            let mut answer = request.timeout(PATIENCE).send().await?;
            let body = net::read_body(&mut answer, MAX_LIST).await?.unwrap_or_default();
            Ok((answer.status().as_u16(), serde_json::from_slice(&body).unwrap_or_default()))
        };
        match asking.await {
            Ok((status @ (401 | 403), _)) => {
                Err(Message::with_fix(format!("{self:?} answers {status}"), Fix::CheckModelKey))
            }
            Ok(answer) => Ok(answer),
            Err(error) => {
                let cause = with_causes(&reqwest::Error::without_url(error));
                Err(Message::with_fix(format!("{self:?} cannot be reached: {cause}"), Fix::CheckModelAddress))
            }
        }
    }

    /// Whether the endpoint lists this model. The error is for one that cannot be reached, or refuses the key.
    #[doc(hidden)]
    pub async fn is_listed(&self) -> Result<bool, Message> {
        // OpenRouter shows its list to anyone.
        if self.is_at_openrouter() {
            self.get("key").await?;
        }
        // These vendors list their models in pages, and Anthropic without their aliases.
        if matches!(self.api, ModelApi::Anthropic | ModelApi::Gemini) {
            let (status, _) = self.get(&format!("models/{}", self.name.trim_start_matches("models/"))).await?;
            return Ok(status == 200);
        }
        let (_, list) = self.get("models").await?;
        let mut names = list["data"].as_array().into_iter().flatten().filter_map(|model| model["id"].as_str());
        Ok(names.any(|name| name.trim_start_matches("models/") == self.name))
    }
}
