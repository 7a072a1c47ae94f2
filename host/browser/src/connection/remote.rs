//! Connects to a browser that runs elsewhere. Providers put keys in the URL, so messages show only its origin.

use super::cdp::Connection;
use super::transport::{MAX_MESSAGE, over_websocket};
use anyhow::{Context, anyhow, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::net;
use bucle_core::text::with_causes;
use reqwest::StatusCode;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use std::time::Duration;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, client::IntoClientRequest};
use url::Url;

pub fn scrapeless_url(key: &str, lifetime: Duration, proxy_country: Option<&str>) -> Url {
    const SHORTEST_LIFETIME: u64 = 60;
    let lifetime = lifetime.as_secs().max(SHORTEST_LIFETIME).to_string();
    let country = proxy_country.unwrap_or("ANY").to_uppercase();
    let query = [("token", key.trim()), ("sessionTTL", &lifetime), ("proxyCountry", &country)];
    Url::parse_with_params("wss://browser.scrapeless.com/api/v2/browser", query).expect("the base is a URL")
}

#[derive(Clone)]
pub struct Endpoint {
    url: Url,
    headers: HeaderMap,
}

impl Endpoint {
    /// A user and password in the address become a header. No error quotes the address or a value.
    pub fn new(address: &str, given: &[(String, SecretString)]) -> anyhow::Result<Self> {
        let url = Url::parse(address.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "ws" | "wss" | "http" | "https"));
        let mut url = url.context("a browser's endpoint starts with ws://, wss://, http:// or https://")?;
        let mut headers = HeaderMap::new();
        if let Some(login) = net::take_userinfo(&mut url) {
            headers.insert(AUTHORIZATION, format!("Basic {}", STANDARD.encode(login)).parse()?);
        }
        for (name, value) in given {
            let name: HeaderName = name.parse().context("a header's name is letters, digits and hyphens")?;
            let value = HeaderValue::from_str(value.expose_secret().trim());
            headers.insert(&name, value.with_context(|| format!("the header {name} must be one line of text"))?);
        }
        Ok(Self { url, headers })
    }

    /// After which the provider ends a session, where the address says so: Scrapeless and Browserless.
    pub(super) fn lifetime(&self) -> Option<Duration> {
        self.url.query_pairs().find_map(|(name, value)| match &*name {
            "sessionTTL" => value.parse().ok().map(Duration::from_secs),
            "timeout" => value.parse().ok().map(Duration::from_millis),
            _ => None,
        })
    }
}

pub async fn connect(Endpoint { url: endpoint, headers }: &Endpoint, patience: Duration) -> anyhow::Result<Connection> {
    let connecting = async {
        let url =
            if endpoint.scheme().starts_with("http") { discover(endpoint, headers).await? } else { endpoint.clone() };
        let config = WebSocketConfig::default()
            .max_message_size(Some(MAX_MESSAGE))
            .max_frame_size(Some(MAX_MESSAGE));
        let mut request = url.as_str().into_client_request().map_err(|_| anyhow!("the address cannot be reached"))?;
        request.headers_mut().extend(headers.clone());
        if url.scheme() == "wss" {
            let upgraded = upgrade_over_https(url, request.headers().clone()).await?;
            let socket = WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(config)).await;
            return Ok(over_websocket(socket, patience));
        }
        match tokio_tungstenite::connect_async_with_config(request, Some(config), true).await {
            Ok((socket, _)) => Ok(over_websocket(socket, patience)),
            Err(Error::Http(answer)) => bail!("it answered {}; check the address and the key", answer.status()),
            Err(Error::Url(_)) => bail!("the address cannot be reached"),
            Err(Error::Io(error)) => Err(error.into()),
            Err(error) => bail!("{error}"),
        }
    };
    connecting
        .await
        .with_context(|| format!("cannot connect to the browser at {}", endpoint.origin().ascii_serialization()))
}

/// By the host's usual client, which heeds `HTTPS_PROXY` and `NO_PROXY`.
async fn upgrade_over_https(mut url: Url, handshake: HeaderMap) -> anyhow::Result<reqwest::Upgraded> {
    let _ = url.set_scheme("https");
    let client = net::client_builder(&url).http1_only().build()?;
    let answer = client.get(url).headers(handshake).send().await.map_err(hide_url)?;
    let status = answer.status();
    ensure!(status == StatusCode::SWITCHING_PROTOCOLS, "it answered {status}; check the address and the key");
    answer.upgrade().await.map_err(hide_url)
}

fn hide_url(error: reqwest::Error) -> anyhow::Error {
    anyhow!(with_causes(&error.without_url()))
}

/// Asks an HTTP endpoint for its WebSocket, and reaches that the same way as the endpoint itself.
async fn discover(endpoint: &Url, headers: &HeaderMap) -> anyhow::Result<Url> {
    let mut version = endpoint.clone();
    let base = endpoint.path().trim_end_matches('/').trim_end_matches("/json/version");
    version.set_path(&format!("{base}/json/version"));
    let mut answer = net::http_client(endpoint)?
        .get(version)
        .headers(headers.clone())
        .send()
        .await
        .map_err(hide_url)?;
    ensure!(answer.status().is_success(), "it answered {}; check the address and the key", answer.status());
    let body = net::read_body(&mut answer, 1 << 20).await.map_err(hide_url)?.unwrap_or_default();
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let announced = body["webSocketDebuggerUrl"].as_str().and_then(|url| Url::parse(url).ok());
    let announced = announced.context("its /json/version names no WebSocket")?;
    let mut url = endpoint.clone();
    let _ = url.set_scheme(if endpoint.scheme() == "https" { "wss" } else { "ws" });
    url.set_path(announced.path());
    url.set_query(announced.query().or(endpoint.query()));
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scrapeless_gets_its_current_parameter_names() {
        assert_eq!(
            scrapeless_url("a&b\n", Duration::from_secs(5), Some("es")).as_str(),
            "wss://browser.scrapeless.com/api/v2/browser?token=a%26b&sessionTTL=60&proxyCountry=ES"
        );
    }
}
