//! Reading, cancelling and deleting runs.

use super::extract::{OwnRun, QueryOf};
use super::{ApiResult, Shared, problem::Problem};
use crate::CostlyWork;
use crate::job::Job;
use crate::progress::{Phase, Progress};
use crate::store::{PlaceInBatch, RunFilter, RunRow, Tenant, run_path};
use axum::extract::State;
use axum::{Json, http::StatusCode};
use bucle_core::text::clip;
use bucle_core::{Escalation, Outcome, Usage};
use bucle_guard::without_userinfo;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Serialize, utoipa::ToSchema)]
pub struct RunView {
    id: String,
    /// The goal's name.
    goal: String,
    /// Its setting of that name, cut to 500 characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    instruction: Option<String>,
    /// The page that it starts on.
    url: String,
    /// In RFC 3339.
    created_at: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    parameters: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    batch: Option<PlaceInBatch>,
    /// The id of the schedule that started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    schedule: Option<String>,
    /// The name of the saved job that it came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    job: Option<String>,
    /// The name of the saved login that it starts with.
    #[serde(skip_serializing_if = "Option::is_none")]
    login: Option<String>,
    /// Its start URL had a user or password, which is never given back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_url_login: bool,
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

impl From<RunRow> for RunView {
    fn from(run: RunRow) -> Self {
        let Progress { steps, usage, .. } = run.progress;
        let unfinished =
            Unfinished { status: run.phase, steps, usage, escalation: run.progress.open_escalation().cloned() };
        let instruction = run.job.goal.settings.get("instruction").and_then(|setting| setting.as_str());
        Self {
            id: run.id,
            has_url_login: run.job.has_url_login(),
            instruction: instruction.map(|text| clip(text, 500)),
            goal: run.job.goal.name,
            url: without_userinfo(&run.job.url),
            created_at: run.created_at,
            parameters: run.job.parameters,
            batch: run.batch,
            schedule: run.schedule,
            job: run.job.saved_job,
            login: run.job.login,
            expired: run.is_expired,
            state: run.outcome.map(Box::new).map_or(RunState::Unfinished(unfinished), RunState::Finished),
        }
    }
}

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Queued,
    Running,
    Waiting,
    Done,
    Stopped,
    Failed,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunQuery {
    #[param(inline)]
    status: Option<RunStatus>,
    /// A goal's name.
    goal: Option<String>,
    /// A batch's id.
    batch: Option<String>,
    /// A schedule's id.
    schedule: Option<String>,
    /// A saved job's name.
    job: Option<String>,
    /// Up to ten words that the instruction or the parameters hold, in any letter case.
    q: Option<String>,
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

pub fn search_words(q: Option<String>) -> ApiResult<Vec<String>> {
    let words = Vec::from_iter(q.unwrap_or_default().split_whitespace().map(String::from));
    let fits = words.len() <= 10 && words.iter().all(|word| word.len() <= 1000);
    fits.then_some(words).ok_or_else(|| Problem::invalid("`q` takes up to ten words"))
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Runs {
    runs: Vec<RunView>,
    /// Pass it as `before` for the next page. Null on the last.
    next: Option<String>,
}

/// Lists your runs, the newest first.
#[utoipa::path(get, path = "/v1/runs", params(Paging, RunQuery), responses((status = 200, description = "A page of runs", body = Runs)))]
pub async fn list_runs(
    State(server): Shared,
    tenant: Tenant,
    QueryOf(Paging { before, limit }): QueryOf<Paging>,
    QueryOf(RunQuery { status, goal, batch, schedule, job, q }): QueryOf<RunQuery>,
) -> ApiResult<Json<Runs>> {
    let limit = page_size(limit)?;
    let words = search_words(q)?;
    // A search reads all of the tenant's runs.
    let _turn = if words.is_empty() { None } else { Some(server.take_turn(&tenant, CostlyWork::Search).await?) };
    let status = status.and_then(|status| serde_json::json!(status).as_str().map(String::from));
    let filter = RunFilter { before, status, goal, batch, schedule, saved_job: job, words };
    let (rows, has_more) = server.store.read(move |db| db.runs(tenant.id, &filter, limit)).await?;
    let next = rows.last().filter(|_| has_more).map(|last| last.id.clone());
    Ok(Json(Runs { runs: rows.into_iter().map(Into::into).collect(), next }))
}

/// Gives a run's state, or its result.
#[utoipa::path(get, path = "/v1/runs/{id}", params(("id" = String, Path)), responses((status = 200, description = "The run", body = RunView)))]
pub async fn get_run(OwnRun(_, run): OwnRun) -> Json<RunView> {
    Json(run.into())
}

/// Gives what a run was asked to do. The operator's policies are not part of it.
#[utoipa::path(get, path = "/v1/runs/{id}/job", params(("id" = String, Path)), responses((status = 200, description = "The job", body = Job)))]
pub async fn get_job(OwnRun(_, RunRow { job, .. }): OwnRun) -> Json<Job> {
    Json(Job { url: without_userinfo(&job.url), sealed_url: None, sealed_parameters: BTreeMap::new(), ..job })
}

/// Deletes a run that has ended, with its trace.
#[utoipa::path(delete, path = "/v1/runs/{id}", params(("id" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_run(State(server): Shared, OwnRun(tenant, run): OwnRun) -> ApiResult<StatusCode> {
    if run.outcome.is_none() {
        return Err(Problem::conflict("the run has not ended; cancel it first"));
    }
    if run.batch.is_some() {
        return Err(Problem::conflict("the run is a row of a batch, and goes only with it; delete the batch"));
    }
    // On a full disk, that makes room for the change to the database.
    let _ = server.store.files.remove_folder(&run_path(&run.id)).await;
    server.store.write(tenant.id, move |db| db.remove_run(&run.id)).await?;
    server.release_plugins(tenant.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Cancels a run. One that has ended stays as it is.
#[utoipa::path(post, path = "/v1/runs/{id}/cancel", params(("id" = String, Path)),
    responses((status = 202, description = "It performs no further action")))]
pub async fn cancel_run(State(server): Shared, OwnRun(tenant, run): OwnRun) -> ApiResult<StatusCode> {
    server.store.write(tenant.id, move |db| db.cancel_run(&run.id)).await?;
    Ok(StatusCode::ACCEPTED)
}
