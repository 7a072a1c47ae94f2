//! The server's side of the workers' protocol. No tenant's token opens these routes, and no other takes a worker's.

use super::extract::{Names, note_peer, read_body, require_token};
use super::{ApiResult, Shared, problem::Problem};
use crate::Server;
use crate::connections::Peer;
use crate::job::Assignment;
use crate::link::unrecordable;
use crate::protocol::{ATTEMPT_HEADER, Stop, VERSION_HEADER, VERSIONS, ViewerNews};
use crate::store::{Claim, Lease, is_transient};
use crate::wording::for_tenants;
use axum::extract::{FromRequestParts, RawQuery, State};
use axum::http::{StatusCode, request::Parts};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, body::Body};
use bucle_core::{Ending, JobDocuments};
use serde::de::DeserializeOwned;
use std::{sync::Arc, time::Duration};
use tokio::time::timeout;

const MAX_BODY: u64 = 512 << 20;
const MAX_FRAME: u64 = 64 << 20;
const LONG_POLL: Duration = Duration::from_secs(2);

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/internal/hello", get(async |_: Worker| StatusCode::NO_CONTENT))
        .route("/internal/plugins/{digest}", get(plugin))
        .route("/internal/runs/{id}/claim", post(claim))
        .route("/internal/runs/{id}/entries", post(entries))
        .route("/internal/runs/{id}/screenshot", post(screenshot))
        .route("/internal/runs/{id}/decision", get(decision))
        .route("/internal/runs/{id}/files/{name}", get(upload))
        .route("/internal/runs/{id}/downloads/{name}", post(download))
        .route("/internal/runs/{id}/keep/{kind}", post(keep))
        .route("/internal/runs/{id}/job-memory", post(lock_memory).put(save_memory).delete(unlock_memory))
        .route("/internal/runs/{id}/viewers", post(viewers))
        .route("/internal/runs/{id}/frame", post(frame))
        .route("/internal/runs/{id}/watch", post(watch))
        .route("/internal/runs/{id}/report", post(report))
}

pub struct Refusal(Response);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        self.0
    }
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self(problem.into_response())
    }
}

impl From<Ending> for Refusal {
    fn from(Ending { code, message, .. }: Ending) -> Self {
        Self((StatusCode::GONE, Json(Stop { code, message: message.worded(for_tenants) })).into_response())
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast::<Ending>() {
            Ok(ending) => ending.into(),
            // The worker tries again after a 503.
            Err(error) if is_transient(&error) => Problem::from(error).into(),
            Err(error) => unrecordable(error).into(),
        }
    }
}

struct Worker;

impl FromRequestParts<Arc<Server>> for Worker {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> ApiResult<Self> {
        require_token(&parts.headers, server.settings.worker_token.as_deref(), "BUCLE_WORKER_TOKEN")?;
        note_peer(parts, Peer::Worker);
        let version = parts.headers.get(VERSION_HEADER).and_then(|version| version.to_str().ok()?.parse().ok());
        let refusal = || {
            let (oldest, newest) = VERSIONS.into_inner();
            Problem::conflict(format!(
                "the server takes workers of protocol {oldest} to {newest}; upgrade the servers first, and then the workers"
            ))
        };
        version.filter(|version| VERSIONS.contains(version)).map(|_| Self).ok_or_else(refusal)
    }
}

/// A run in progress, and the attempt at it that the caller speaks for. The store checks that with each change.
impl FromRequestParts<Arc<Server>> for Claim {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refusal> {
        Worker::from_request_parts(parts, server).await?;
        let id = Names::from_request_parts(parts, server).await?.get("id");
        let lease = server.store.read(move |db| db.lease(&id)).await?;
        let attempt = parts.headers.get(ATTEMPT_HEADER).and_then(|attempt| attempt.to_str().ok());
        let (lease, attempt) = lease.zip(attempt).ok_or_else(Claim::lost)?;
        Ok(Claim { attempt: Some(attempt.into()), ..lease.claim })
    }
}

async fn read_json<T: DeserializeOwned>(body: Body) -> ApiResult<T> {
    serde_json::from_slice(&read_body(body, MAX_BODY).await?).map_err(Problem::invalid)
}

async fn plugin(State(server): Shared, _: Worker, names: Names) -> ApiResult<Vec<u8>> {
    let read = server.store.read_plugin_file(&names.get("digest")).await;
    read.map_err(|error| if is_transient(&error) { error.into() } else { Problem::not_found("plugin") })
}

/// A run that has opened a page is never handed out again.
async fn claim(State(server): Shared, claim: Claim) -> Result<Json<Assignment>, Refusal> {
    let own = claim.clone();
    let claiming = server.store.transact(move |db| {
        let lease = db.lock_lease(&own.id)?.filter(|lease| lease.entries == 0).ok_or_else(Claim::lost)?;
        db.amend_lease(&Lease { claim: own.clone(), ..lease })?;
        db.note_worker_heard(&own)
    });
    claiming.await?;
    Ok(Json(server.assignment(&claim).await?))
}

/// The worker's sign of life. It is answered at once if the run is to stop.
async fn watch(State(server): Shared, claim: Claim) -> Result<(), Refusal> {
    let own = claim.clone();
    server.store.transact(move |db| db.note_worker_heard(&own)).await?;
    timeout(LONG_POLL, server.interruption(&claim))
        .await
        .map_or(Ok(()), |ending| Err(ending.into()))
}

async fn entries(State(server): Shared, claim: Claim, body: Body) -> Result<(), Refusal> {
    Ok(server.append(&claim, &read_json(body).await?).await?)
}

async fn screenshot(State(server): Shared, claim: Claim, body: Body) -> Result<(), Refusal> {
    Ok(server.keep_screenshot(&claim, &read_body(body, MAX_BODY).await?).await?)
}

async fn upload(State(server): Shared, claim: Claim, names: Names) -> Result<Vec<u8>, Refusal> {
    let id = claim.id.clone();
    claim.check(server.store.read(move |db| db.lease(&id)).await?)?;
    Ok(server.upload(&claim, &names.get("name")).await?)
}

async fn download(State(server): Shared, claim: Claim, names: Names, body: Body) -> Result<(), Refusal> {
    let content = read_body(body, server.settings.limits.max_download_size.0).await?;
    Ok(server.keep_download(&claim, &names.get("name"), &content).await?)
}

/// The query is the digest of what it may replace.
async fn keep(
    State(server): Shared,
    claim: Claim,
    names: Names,
    RawQuery(replaces): RawQuery,
    body: Body,
) -> Result<(), Refusal> {
    let kind = serde_json::from_value(names.get("kind").into()).map_err(Problem::invalid)?;
    let content = String::from_utf8(read_body(body, MAX_BODY).await?.into()).map_err(Problem::invalid)?;
    Ok(server
        .keep(&claim, kind, &content, replaces.as_deref().filter(|digest| !digest.is_empty()))
        .await?)
}

/// Null if the tenant has not decided yet; the worker then asks again.
async fn decision(State(server): Shared, claim: Claim) -> Result<Json<Option<bool>>, Refusal> {
    Ok(Json(timeout(LONG_POLL, server.decision(&claim)).await.ok().transpose()?))
}

/// Null while another row holds it; the worker then asks again.
async fn lock_memory(State(server): Shared, claim: Claim) -> Result<Json<Option<JobDocuments>>, Refusal> {
    Ok(Json(timeout(LONG_POLL, server.lock_job_memory(&claim)).await.ok().transpose()?))
}

async fn save_memory(State(server): Shared, claim: Claim, body: Body) -> Result<(), Refusal> {
    Ok(server.save_job_memory(&claim, read_json(body).await?).await?)
}

async fn unlock_memory(State(server): Shared, claim: Claim) -> Result<(), Refusal> {
    Ok(server.unlock_job_memory(&claim).await?)
}

/// Null if there is no news; the worker then asks again.
async fn viewers(State(server): Shared, claim: Claim, body: Body) -> Result<Json<Option<ViewerNews>>, Refusal> {
    let id = claim.id.clone();
    claim.check(server.store.read(move |db| db.lease(&id)).await?)?;
    Ok(Json(timeout(LONG_POLL, server.viewer_news(&claim, read_json(body).await?)).await.ok()))
}

async fn frame(State(server): Shared, claim: Claim, body: Body) -> Result<(), Refusal> {
    let frame = read_body(body, MAX_FRAME).await?;
    Ok(server.keep_frame(&claim, str::from_utf8(&frame).map_err(Problem::invalid)?).await?)
}

async fn report(State(server): Shared, claim: Claim, body: Body) -> Result<(), Refusal> {
    let report = read_json(body).await?;
    // It must not stop halfway if the worker hangs up.
    let _ = tokio::spawn(async move { server.take_report(&claim, report).await }).await;
    Ok(())
}
