//! Checks an endpoint without spending anything.

use super::Model;
use crate::domain::{Fix, Message};
use crate::net;
use crate::text::with_causes;
use secrecy::ExposeSecret;
use serde_json::Value;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(15);
const MAX_LIST: u64 = 16 << 20;

impl Model {
    async fn get(&self, path: &str) -> Result<(u16, Value), Message> {
        let mut url = self.url.clone();
        url.set_path(&self.url.path().replace("chat/completions", path));
        let asking = async {
            let mut request = net::http_client(&url)?.get(url.clone()).timeout(PATIENCE);
            if let Some(key) = &self.key {
                request = request.bearer_auth(key.expose_secret());
            }
            let mut answer = request.send().await?;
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
    pub(crate) async fn is_listed(&self) -> Result<bool, Message> {
        // OpenRouter shows its list to anyone.
        if self.url.host_str() == Some("openrouter.ai") {
            self.get("key").await?;
        }
        let (_, list) = self.get("models").await?;
        let mut names = list["data"].as_array().into_iter().flatten().filter_map(|model| model["id"].as_str());
        Ok(names.any(|name| name.trim_start_matches("models/") == self.name))
    }
}
