//! Reading, cancelling and deleting runs.

use super::extract::{OwnRun, QueryOf};
use super::{ApiResult, Shared, problem::Problem};
use crate::Server;
use crate::job::Job;
use crate::store::{PlaceInBatch, RunRow, Tenant};
use axum::extract::State;
use axum::{Json, http::StatusCode};
use bucle_core::{Escalation, Outcome, Usage};
use bucle_guard::without_userinfo;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Serialize, utoipa::ToSchema)]
pub struct RunView {
    id: String,
    /// The goal's name.
    goal: String,
    /// The page that it starts on.
    url: String,
    /// In RFC 3339.
    created_at: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    parameters: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    batch: Option<PlaceInBatch>,
    /// Its trace, records and downloads are gone.
    expired: bool,
    #[serde(flatten)]
    state: RunState,
}

#[derive(Serialize, utoipa::ToSchema)]
#[serde(untagged)]
enum RunState {
    Unfinished(Unfinished),
    Finished(Box<Outcome>),
}

#[derive(Serialize, utoipa::ToSchema)]
struct Unfinished {
    status: Phase,
    steps: u32,
    usage: Usage,
    /// What it waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    escalation: Option<Escalation>,
}

#[derive(Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
enum Phase {
    Queued,
    Running,
    Waiting,
}

impl Server {
    pub(super) fn view(&self, run: RunRow) -> RunView {
        let state = run
            .outcome
            .map(Box::new)
            .map_or_else(|| RunState::Unfinished(self.unfinished(&run.id, run.has_begun)), RunState::Finished);
        RunView {
            id: run.id,
            goal: run.job.goal.name,
            url: without_userinfo(&run.job.url),
            created_at: run.created_at,
            parameters: run.job.parameters,
            batch: run.batch,
            expired: run.is_expired,
            state,
        }
    }

    fn unfinished(&self, id: &str, has_begun: bool) -> Unfinished {
        let Some(run) = self.active(id) else {
            // If it has begun, it ended just after its row was read.
            let status = if has_begun { Phase::Running } else { Phase::Queued };
            return Unfinished { status, steps: 0, usage: Usage::default(), escalation: None };
        };
        let progress = run.progress();
        let escalation = progress.escalation.clone().filter(|_| progress.decision.is_none());
        let status = match escalation {
            Some(_) => Phase::Waiting,
            // It may be waiting for a worker.
            None if progress.entries() == 0 => Phase::Queued,
            None => Phase::Running,
        };
        Unfinished { status, steps: progress.steps, usage: progress.usage, escalation }
    }
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    pub before: Option<String>,
    /// How many per page; 50 by default.
    #[param(minimum = 1, maximum = 200)]
    pub limit: Option<u32>,
}

pub fn page_size(limit: Option<u32>) -> ApiResult<u32> {
    let size = Some(limit.unwrap_or(50)).filter(|size| (1..=200).contains(size));
    size.ok_or_else(|| Problem::invalid("`limit` is 1 to 200"))
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Runs {
    runs: Vec<RunView>,
    /// Pass it as `before` for the next page. Null on the last.
    next: Option<String>,
}

/// Lists your runs, the newest first.
#[utoipa::path(get, path = "/v1/runs", params(Paging), responses((status = 200, description = "A page of runs", body = Runs)))]
pub async fn list_runs(
    State(server): Shared,
    tenant: Tenant,
    QueryOf(Paging { before, limit }): QueryOf<Paging>,
) -> ApiResult<Json<Runs>> {
    let limit = page_size(limit)?;
    let (rows, has_more) = server.store.call(move |db| db.runs(tenant.id, before.as_deref(), limit)).await?;
    let next = rows.last().filter(|_| has_more).map(|last| last.id.clone());
    Ok(Json(Runs { runs: rows.into_iter().map(|run| server.view(run)).collect(), next }))
}

/// Gives a run's state, or its result.
#[utoipa::path(get, path = "/v1/runs/{id}", params(("id" = String, Path)), responses((status = 200, description = "The run", body = RunView)))]
pub async fn get_run(State(server): Shared, OwnRun(_, run): OwnRun) -> Json<RunView> {
    Json(server.view(run))
}

/// Gives what a run was asked to do. The operator's policies are not part of it.
#[utoipa::path(get, path = "/v1/runs/{id}/job", params(("id" = String, Path)), responses((status = 200, description = "The job", body = Job)))]
pub async fn get_job(OwnRun(_, RunRow { job, .. }): OwnRun) -> Json<Job> {
    Json(Job { url: without_userinfo(&job.url), sealed_url: None, sealed_parameters: BTreeMap::new(), ..job })
}

/// Deletes a run that has ended, with its trace.
#[utoipa::path(delete, path = "/v1/runs/{id}", params(("id" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_run(State(server): Shared, OwnRun(_, run): OwnRun) -> ApiResult<StatusCode> {
    if run.outcome.is_none() {
        return Err(Problem::conflict("the run has not ended; cancel it first"));
    }
    if run.batch.is_some() {
        return Err(Problem::conflict("the run is a row of a batch, and goes only with it; delete the batch"));
    }
    // The files go first: on a full disk, that makes room for the change to the database.
    let _ = tokio::fs::remove_dir_all(server.store.run_folder(&run.id)).await;
    server.store.call(move |db| db.remove_run(&run.id)).await?;
    server.release_plugins().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Cancels a run. One that has ended stays as it is.
#[utoipa::path(post, path = "/v1/runs/{id}/cancel", params(("id" = String, Path)),
    responses((status = 202, description = "It performs no further action")))]
pub async fn cancel_run(State(server): Shared, OwnRun(_, run): OwnRun) -> ApiResult<StatusCode> {
    let id = run.id.clone();
    let stored = server.store.call(move |db| db.cancel_run(&id)).await;
    // A run in progress stops even if the disk is too full to note that.
    match server.active(&run.id) {
        Some(active) => active.cancelled.cancel(),
        None => stored?,
    }
    Ok(StatusCode::ACCEPTED)
}
