//! Authorised requests to one repository of a registry. `oci_client`'s own would read answers of any size.

use super::guarding::RegistryGuard;
use super::tokens::{self, RegistryLogin};
use anyhow::{Context, bail, ensure};
use bucle_core::lock;
use bucle_core::net;
use bucle_core::text::one_line;
use bucle_guard::Grants;
use oci_client::{Reference, RegistryOperation};
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{RequestBuilder, Response, StatusCode, redirect};
use std::sync::Mutex;
use std::time::Duration;
use url::Url;

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_ERROR: u64 = 64 << 10;

pub struct RegistryClient {
    pub http: reqwest::Client,
    /// The repository's address, ending in a slash.
    pub base: Url,
    login: RegistryLogin,
    scope: String,
    authorization: Mutex<Option<HeaderValue>>,
    _guard: Option<RegistryGuard>,
}

impl RegistryClient {
    /// With `grants`, private addresses are closed but for those that they open. Plain HTTP is for loopback only.
    pub async fn open(
        reference: &Reference,
        operation: RegistryOperation,
        grants: Option<Grants>,
    ) -> anyhow::Result<Self> {
        net::install_tls();
        let host = reference.resolve_registry();
        let guard = match grants {
            Some(grants) => Some(RegistryGuard::start(host, grants).await?),
            None => None,
        };
        let is_local = net::is_loopback(&Url::parse(&format!("http://{host}"))?);
        let scheme = if is_local { "http" } else { "https" };
        let is_push = operation == RegistryOperation::Push;
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("bucle/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(PATIENCE)
            .redirect(redirects());
        // Nothing comes back while a large file goes up.
        if !is_push {
            builder = builder.read_timeout(PATIENCE);
        }
        if let Some(proxy) = guard.as_ref().and_then(RegistryGuard::proxy_url) {
            builder = builder.proxy(reqwest::Proxy::all(proxy)?);
        } else if is_local {
            builder = builder.no_proxy();
        }
        let repository = reference.repository();
        Ok(Self {
            http: builder.build()?,
            base: Url::parse(&format!("{scheme}://{host}/v2/{repository}/"))?,
            login: RegistryLogin::stored_for(host).await,
            scope: format!("repository:{repository}:{}", if is_push { "pull,push" } else { "pull" }),
            authorization: Mutex::default(),
            _guard: guard,
        })
    }

    /// Answers the registry's challenge once, also where a token has expired. No other origin gets or asks for a login.
    pub async fn send(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let request = request.build()?;
        let attempt = async || {
            let mut request = request.try_clone().context("the request cannot be repeated")?;
            let authorization = lock(&self.authorization).clone();
            if let Some(value) = authorization.filter(|_| request.url().origin() == self.base.origin()) {
                request.headers_mut().insert(AUTHORIZATION, value);
            }
            anyhow::Ok(self.http.execute(request).await?)
        };
        let answer = attempt().await?;
        if answer.status() != StatusCode::UNAUTHORIZED || answer.url().origin() != self.base.origin() {
            return Ok(answer);
        }
        let Some(value) = tokens::authorization(&self.http, &answer, &self.login, &self.scope).await? else {
            return Ok(answer);
        };
        *lock(&self.authorization) = Some(value);
        attempt().await
    }
}

/// Files often lie on another host. A token service may not pass a form with a refresh token on, though.
fn redirects() -> redirect::Policy {
    redirect::Policy::custom(|attempt| {
        let keeps_body = [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT].contains(&attempt.status());
        let is_from_registry = attempt.previous().first().is_some_and(|first| first.path().starts_with("/v2/"));
        if keeps_body && !is_from_registry { attempt.stop() } else { redirect::Policy::default().redirect(attempt) }
    })
}

/// The answer, if it tells of success.
pub async fn successful(mut answer: Response) -> anyhow::Result<Response> {
    let status = answer.status();
    if status.is_success() {
        return Ok(answer);
    }
    let said = net::read_body(&mut answer, MAX_ERROR).await.ok().flatten().unwrap_or_default();
    ensure!(!said.is_empty(), "the registry answers {status}");
    bail!("the registry answers {status}: {}", one_line(&String::from_utf8_lossy(&said), 400))
}
