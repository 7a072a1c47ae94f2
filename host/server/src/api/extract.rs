//! Reads requests, with every refusal as a [`Problem`].

use super::sessions::{check_is_own_page, session_key};
use super::{ApiResult, problem::Problem};
use crate::connections::{ClientConnection, Peer};
use crate::store::{BatchView, RunRow, Tenant};
use crate::{CostlyWork, Server};
use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::{HeaderMap, StatusCode, header, request::Parts};
use bucle_core::{Size, sha256};
use serde::de::DeserializeOwned;
use std::{collections::HashMap, sync::Arc, time::Duration};
use tokio::sync::OwnedSemaphorePermit;

const MAX_JSON: u64 = 1 << 20;
const BODY_TIME: Duration = Duration::from_secs(120);

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// For the operator's and the workers' tokens. Comparing hashes gives away nothing by its timing.
pub fn require_token(headers: &HeaderMap, expected: Option<&str>, variable: &str) -> ApiResult<()> {
    match bearer(headers)
        .zip(expected)
        .is_some_and(|(given, expected)| sha256(given.as_bytes()) == sha256(expected.as_bytes()))
    {
        true => Ok(()),
        false => Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            format!("this route takes the token in the server's {variable}"),
        )),
    }
}

pub fn note_peer(parts: &Parts, peer: Peer) {
    if let Some(connection) = parts.extensions.get::<ClientConnection>() {
        connection.serves(peer);
    }
}

impl FromRequestParts<Arc<Server>> for Tenant {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> ApiResult<Self> {
        let refused =
            || Problem::new(StatusCode::UNAUTHORIZED, "send a tenant's token as `Authorization: Bearer TOKEN`");
        let found = match bearer(&parts.headers).map(String::from) {
            Some(token) => server.store.read(move |db| db.tenant_with_token(&token)).await?,
            None => {
                let key = session_key(&parts.headers).ok_or_else(refused)?.to_owned();
                check_is_own_page(parts)?;
                server.store.read(move |db| db.tenant_with_session(&key)).await?
            }
        };
        let tenant = found.ok_or_else(refused)?;
        note_peer(parts, Peer::Tenant { token_hash: tenant.token_hash.clone() });
        Ok(tenant)
    }
}

/// The path's parameters by name. One that is not text names nothing.
pub struct Names(HashMap<String, String>);

impl Names {
    pub fn get(&self, name: &str) -> String {
        self.0.get(name).cloned().unwrap_or_default()
    }
}

impl FromRequestParts<Arc<Server>> for Names {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> ApiResult<Self> {
        Ok(Self(Path::from_request_parts(parts, server).await.map(|Path(names)| names).unwrap_or_default()))
    }
}

/// The run in the path, which is the caller's. Every route under a run takes this.
pub struct OwnRun(pub Tenant, pub RunRow);

impl FromRequestParts<Arc<Server>> for OwnRun {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> ApiResult<Self> {
        let tenant = Tenant::from_request_parts(parts, server).await?;
        let owner = tenant.id;
        let id = Names::from_request_parts(parts, server).await?.get("id");
        let run = server.store.read(move |db| db.run(owner, &id)).await?;
        Ok(Self(tenant, run.ok_or_else(|| Problem::not_found("run"))?))
    }
}

/// The batch in the path, which is the caller's.
pub struct OwnBatch(pub Tenant, pub BatchView);

impl FromRequestParts<Arc<Server>> for OwnBatch {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> ApiResult<Self> {
        let tenant = Tenant::from_request_parts(parts, server).await?;
        let owner = tenant.id;
        let id = Names::from_request_parts(parts, server).await?.get("id");
        let batch = server.store.read(move |db| db.batch(owner, &id)).await?;
        Ok(Self(tenant, batch.ok_or_else(|| Problem::not_found("batch"))?))
    }
}

pub struct QueryOf<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<Arc<Server>> for QueryOf<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &Arc<Server>) -> ApiResult<Self> {
        Query::try_from_uri(&parts.uri)
            .map(|Query(query)| Self(query))
            .map_err(|error| Problem::invalid(error.body_text()))
    }
}

pub async fn read_body(body: Body, most: u64) -> ApiResult<Bytes> {
    let read = tokio::time::timeout(BODY_TIME, axum::body::to_bytes(body, most as usize)).await;
    let read = read.map_err(|_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive"))?;
    read.map_err(|_| {
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body broke off, or is over {}", Size(most)))
    })
}

/// JSON whatever the content type says, since `curl -d` says it is a form.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<Server>> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &Arc<Server>) -> ApiResult<Self> {
        let body = read_body(request.into_body(), MAX_JSON).await?;
        if body.is_empty() {
            return Err(Problem::new(StatusCode::BAD_REQUEST, "the body is empty; send JSON, such as {}"));
        }
        serde_json::from_slice(body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&body))
            .map(Self)
            .map_err(|error| match error.is_data() {
                true => Problem::invalid(error),
                false => Problem::new(StatusCode::BAD_REQUEST, format!("the body is not JSON: {error}")),
            })
    }
}

impl Server {
    /// Waits a while for the tenant's other requests of this kind.
    pub(super) async fn take_turn(&self, tenant: &Tenant, kind: CostlyWork) -> ApiResult<OwnedSemaphorePermit> {
        let turn = tokio::time::timeout(Duration::from_secs(20), self.turns(tenant.id, kind).acquire_owned()).await;
        turn.ok()
            .and_then(Result::ok)
            .ok_or_else(|| Problem::later("you have too many requests of this kind in progress", 5))
    }
}
