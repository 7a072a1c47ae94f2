//! Answers a registry's challenge with the credentials that `docker login` stored, or with a token got for them.

use anyhow::{Context, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::files::blocking;
use bucle_core::net;
use docker_credential::DockerCredential;
use reqwest::header::{CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Client, RequestBuilder, Response};
use serde_json::Value;
use std::time::Duration;
use url::{Url, form_urlencoded};

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_ANSWER: u64 = 1 << 20;

pub struct RegistryLogin(Option<DockerCredential>);

impl RegistryLogin {
    pub async fn stored_for(host: &str) -> Self {
        let server = if host == "index.docker.io" { "https://index.docker.io/v1/" } else { host }.to_owned();
        Self(blocking(move || docker_credential::get_credential(&server).ok()).await)
    }

    fn basic(&self) -> Option<String> {
        let pair = match self.0.as_ref()? {
            DockerCredential::UsernamePassword(user, password) => format!("{user}:{password}"),
            DockerCredential::IdentityToken(token) => format!("<token>:{token}"),
        };
        Some(format!("Basic {}", STANDARD.encode(pair)))
    }

    fn token_request(&self, http: &Client, mut realm: Url, fields: &[(&str, &str)]) -> RequestBuilder {
        // A credential helper's identity token is an OAuth refresh token.
        if let Some(DockerCredential::IdentityToken(token)) = &self.0 {
            let form = form_urlencoded::Serializer::new(String::new())
                .append_pair("grant_type", "refresh_token")
                .append_pair("refresh_token", token)
                .extend_pairs(fields)
                .append_pair("client_id", "bucle")
                .finish();
            return http.post(realm).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form);
        }
        realm.query_pairs_mut().extend_pairs(fields);
        match &self.0 {
            Some(DockerCredential::UsernamePassword(user, password)) => {
                http.get(realm).basic_auth(user, Some(password))
            }
            _ => http.get(realm),
        }
    }
}

fn header(value: &str) -> anyhow::Result<HeaderValue> {
    let mut header = HeaderValue::from_str(value).context("the token is no plain text")?;
    header.set_sensitive(true);
    Ok(header)
}

/// The `Authorization` that the registry's `refusal` asks for. None if that is a password, and none is stored.
pub async fn authorization(
    http: &Client,
    refusal: &Response,
    login: &RegistryLogin,
    scope: &str,
) -> anyhow::Result<Option<HeaderValue>> {
    let headers = refusal
        .headers()
        .get_all(WWW_AUTHENTICATE)
        .iter()
        .filter_map(|header| header.to_str().ok());
    let challenges: Vec<_> = headers
        .flat_map(|header| http_auth::parse_challenges(header).unwrap_or_default())
        .collect();
    let Some(bearer) = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")) else {
        return login.basic().as_deref().map(header).transpose();
    };
    let parameter = |wanted: &str| {
        let found = bearer.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        found.map(|(_, value)| value.to_unescaped()).unwrap_or_default()
    };
    let realm = Url::parse(&parameter("realm")).context("the registry names no token service")?;
    let is_local = net::is_loopback(&realm) && net::is_loopback(refusal.url());
    ensure!(realm.scheme() == "https" || is_local, "the registry's token service does not use HTTPS");
    let request = login.token_request(http, realm, &[("service", &parameter("service")), ("scope", scope)]);
    let mut answer = request.timeout(PATIENCE).send().await?;
    ensure!(answer.status().is_success(), "not authorised: the token service answers {}", answer.status());
    let body = net::read_body(&mut answer, MAX_ANSWER).await?;
    let body = body.with_context(|| format!("the token service's answer is larger than {} MiB", MAX_ANSWER >> 20))?;
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let mut tokens = ["access_token", "token"].into_iter().filter_map(|key| body[key].as_str());
    let token = tokens.find(|token| !token.is_empty()).context("the token service gave no token")?;
    header(&format!("Bearer {token}")).map(Some)
}
