//! The server's side of the workers' protocol. No tenant's token opens these routes, and no other takes a worker's.

use super::extract::{Names, note_peer, read_body, require_token};
use super::{ApiResult, Shared, problem::Problem};
use crate::Server;
use crate::active::{ActiveRun, RunProgress};
use crate::connections::Peer;
use crate::job::Assignment;
use crate::link::{Link, Local};
use crate::protocol::{ATTEMPT_HEADER, EntryBatch, RELEASE, RELEASE_HEADER, Stop};
use crate::wording::for_tenants;
use axum::extract::{FromRequestParts, RawQuery, State};
use axum::http::{StatusCode, request::Parts};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, body::Body};
use bucle_core::{Code, Ending, JobDocuments, Outcome};
use serde::de::DeserializeOwned;
use std::{sync::Arc, time::Duration};

const MAX_BODY: u64 = 512 << 20;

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
        .route("/internal/runs/{id}/outcome", post(outcome))
}

struct Refusal(Response);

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

fn taken_away() -> Ending {
    Code::Interrupted.because("the server has given the run up, or given it to another worker")
}

struct Worker;

impl FromRequestParts<Arc<Server>> for Worker {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> ApiResult<Self> {
        require_token(&parts.headers, server.settings.worker_token.as_deref(), "BUCLE_WORKER_TOKEN")?;
        note_peer(parts, Peer::Worker);
        match parts.headers.get(RELEASE_HEADER).is_some_and(|release| release == RELEASE) {
            true => Ok(Self),
            false => Err(Problem::conflict(format!(
                "the server is release {RELEASE}, and takes no worker of another; install the same"
            ))),
        }
    }
}

/// A run in progress, and the attempt at it that the caller speaks for.
#[derive(Clone)]
struct Claim {
    run: Arc<ActiveRun>,
    attempt: String,
}

impl Claim {
    fn check(&self, progress: &RunProgress) -> Result<(), Ending> {
        if progress.attempt.as_ref() == Some(&self.attempt) && progress.outcome.is_none() {
            Ok(())
        } else {
            Err(taken_away())
        }
    }

    fn current(&self) -> Result<&Arc<ActiveRun>, Ending> {
        self.check(&self.run.progress()).map(|()| &self.run)
    }
}

impl FromRequestParts<Arc<Server>> for Claim {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refusal> {
        Worker::from_request_parts(parts, server).await?;
        let run = server.active(&Names::from_request_parts(parts, server).await?.get("id"));
        let attempt = parts.headers.get(ATTEMPT_HEADER).and_then(|attempt| attempt.to_str().ok());
        Ok(run
            .zip(attempt)
            .map(|(run, attempt)| Self { run, attempt: attempt.into() })
            .ok_or_else(taken_away)?)
    }
}

async fn read_json<T: DeserializeOwned>(body: Body) -> ApiResult<T> {
    serde_json::from_slice(&read_body(body, MAX_BODY).await?).map_err(Problem::invalid)
}

async fn plugin(State(server): Shared, _: Worker, names: Names) -> ApiResult<Vec<u8>> {
    server
        .store
        .read_plugin_file(&names.get("digest"))
        .await
        .map_err(|_| Problem::not_found("plugin"))
}

/// A run that has opened a page is never handed out again.
async fn claim(State(server): Shared, Claim { run, attempt }: Claim) -> Result<Json<Assignment>, Refusal> {
    {
        let mut progress = run.progress();
        if progress.entries() > 0 || progress.outcome.is_some() {
            return Err(taken_away().into());
        }
        progress.attempt = Some(attempt.clone());
    }
    let id = run.id.clone();
    server
        .store
        .call(move |db| db.set_attempt(&id, Some(&attempt)))
        .await
        .map_err(Problem::from)?;
    Ok(Json(server.assignment(&run).await?))
}

async fn entries(State(server): Shared, claim: Claim, body: Body) -> Result<(), Refusal> {
    let batch: EntryBatch = read_json(body).await?;
    for (index, entry) in (batch.first..).zip(batch.entries) {
        let claimant = claim.clone();
        let is_new = move |progress: &RunProgress| {
            claimant.check(progress)?;
            if progress.entries() < index {
                return Err(Code::Interrupted.because("the server has lost part of the run's journal"));
            }
            Ok(progress.entries() == index)
        };
        server.record(&claim.run, entry, is_new).await?;
    }
    Ok(())
}

async fn screenshot(claim: Claim, body: Body) -> Result<(), Refusal> {
    let png = read_body(body, MAX_BODY).await?;
    Ok(claim.current()?.store_screenshot(png.into()).await?)
}

async fn upload(State(server): Shared, claim: Claim, names: Names) -> Result<Vec<u8>, Refusal> {
    Ok(Local { server, run: claim.current()?.clone() }.upload(&names.get("name")).await?)
}

async fn download(State(server): Shared, claim: Claim, names: Names, body: Body) -> Result<(), Refusal> {
    let content = read_body(body, server.settings.limits.max_download_size.0).await?;
    Ok(server.keep_download(claim.current()?, &names.get("name"), content.into()).await?)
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
        .keep(claim.current()?, kind, content, replaces.filter(|digest| !digest.is_empty()))
        .await?)
}

/// Null if the tenant has not decided yet; the worker then asks again.
async fn decision(claim: Claim) -> Result<Json<Option<bool>>, Refusal> {
    Ok(Json(tokio::time::timeout(Duration::from_secs(5), claim.current()?.decision()).await.ok()))
}

/// Null while another row holds it; the worker then asks again.
async fn lock_memory(State(server): Shared, claim: Claim) -> Result<Json<Option<JobDocuments>>, Refusal> {
    let locked = tokio::time::timeout(Duration::from_secs(5), server.lock_job_memory(claim.current()?)).await;
    Ok(Json(locked.ok().transpose()?))
}

async fn save_memory(State(server): Shared, claim: Claim, body: Body) -> Result<(), Refusal> {
    let documents = read_json(body).await?;
    Ok(server.save_job_memory(claim.current()?, documents).await?)
}

async fn unlock_memory(claim: Claim) -> Result<(), Refusal> {
    claim.current()?.progress().memory_hold = None;
    Ok(())
}

async fn outcome(State(server): Shared, claim: Claim, body: Body) -> Result<(), Refusal> {
    let mut outcome: Outcome = read_json(body).await?;
    // The worker cannot tell a cancellation from Temporal having given up on it.
    if claim.current()?.cancelled.is_cancelled() && outcome.code == Code::Interrupted {
        outcome.end_as(Code::Cancelled.because("the run was cancelled"));
    }
    // It must not stop halfway if the worker hangs up.
    let _ = tokio::spawn(async move { server.finish(&claim.run, outcome).await }).await;
    Ok(())
}
