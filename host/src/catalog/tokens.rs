//! A credential helper's identity token is an OAuth refresh token. The registry takes only what it is exchanged for.

use crate::net;
use anyhow::{Context, ensure};
use reqwest::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use serde_json::Value;
use std::time::Duration;
use url::{Url, form_urlencoded};

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_ANSWER: u64 = 1 << 20;

fn client(proxy: Option<&str>, url: &Url) -> reqwest::Result<reqwest::Client> {
    let Some(proxy) = proxy else { return net::http_client(url) };
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    builder.proxy(reqwest::Proxy::all(proxy)?).build()
}

/// None if the registry asks for no bearer token.
pub async fn exchange(
    registry: &Url,
    proxy: Option<&str>,
    refresh_token: &str,
    scope: &str,
) -> anyhow::Result<Option<String>> {
    let greeting = client(proxy, registry)?.get(registry.join("v2/")?).timeout(PATIENCE).send().await?;
    let challenges = greeting.headers().get(WWW_AUTHENTICATE).and_then(|header| header.to_str().ok());
    let challenges = http_auth::parse_challenges(challenges.unwrap_or_default()).unwrap_or_default();
    let Some(bearer) = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")) else {
        return Ok(None);
    };
    let parameter = |wanted: &str| {
        let found = bearer.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        found.map(|(_, value)| value.to_unescaped()).unwrap_or_default()
    };
    let realm = Url::parse(&parameter("realm")).context("the registry names no token service")?;
    let is_local = net::is_loopback(&realm) && net::is_loopback(registry);
    ensure!(realm.scheme() == "https" || is_local, "the registry's token service does not use HTTPS");
    let form = form_urlencoded::Serializer::new(String::new())
        .append_pair("grant_type", "refresh_token")
        .append_pair("refresh_token", refresh_token)
        .append_pair("service", &parameter("service"))
        .append_pair("scope", scope)
        .append_pair("client_id", "bucle")
        .finish();
    let request = client(proxy, &realm)?
        .post(realm)
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
    let mut answer = request.body(form).timeout(PATIENCE).send().await?;
    ensure!(answer.status().is_success(), "not authorised: the token service answers {}", answer.status());
    let body: Value = serde_json::from_slice(&net::read_body(&mut answer, MAX_ANSWER).await?.unwrap_or_default())?;
    let token = body["access_token"].as_str().or(body["token"].as_str());
    Ok(Some(token.context("the token service gave no token")?.into()))
}
