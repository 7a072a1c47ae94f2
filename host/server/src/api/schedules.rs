//! Adding, pausing and deleting schedules.

use super::batch_request::BatchRequest;
use super::extract::{JsonBody, Names};
use super::request::RunRequest;
use super::submit::{Accepted, answer};
use super::{ApiResult, Shared, problem::Problem};
use crate::cron::next_moment;
use crate::store::{StoredSchedule, Tenant, rfc3339};
use crate::{CostlyWork, Server, on_own_thread};
use anyhow::Context;
use axum::extract::{FromRequestParts, State};
use axum::http::{StatusCode, request::Parts};
use axum::{Json, response::Response};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::sync::Arc;

const MAX_SCHEDULES: usize = 100;
const MAX_SIZE: usize = 256 << 10;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Notify {
    /// Each run ends with `run.ended`.
    #[default]
    Always,
    /// A run that is done sends `schedule.changed` if its records differ from the last such run's, and nothing otherwise.
    Change,
}

#[derive(Clone, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ScheduleRequest {
    /// Minute, hour, day of the month, month and weekday.
    #[schema(example = "0 6 * * 1-5")]
    pub cron: String,
    /// The zone that those are meant in.
    #[schema(example = "Europe/Oslo")]
    pub timezone: String,
    /// Give this or `batch`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub run: Option<RunRequest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub batch: Option<BatchRequest>,
    #[serde(default)]
    pub notify: Notify,
    /// For `change`: the fields that tell which record is which. By default the run's setting `key`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub key: Vec<String>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Schedule {
    id: String,
    /// In RFC 3339.
    created_at: String,
    paused: bool,
    /// In RFC 3339. Null while it is paused.
    next_at: Option<String>,
    /// The id of its last run or batch.
    last_started: Option<String>,
    /// Why its last moment started nothing, or its last run was not compared.
    note: Option<String>,
    request: ScheduleRequest,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Schedules {
    schedules: Vec<Schedule>,
}

impl ScheduleRequest {
    pub fn of(stored: &StoredSchedule) -> anyhow::Result<Self> {
        Ok(Self::deserialize(&stored.request)?)
    }

    pub fn moment_after(&self, now: i64) -> Result<i64, String> {
        next_moment(&self.cron, &self.timezone, now)
    }
}

fn view(stored: StoredSchedule) -> anyhow::Result<Schedule> {
    let request = ScheduleRequest::of(&stored)?;
    let StoredSchedule { id, created_at, is_paused: paused, next_at, last_started, note, .. } = stored;
    Ok(Schedule { id, created_at, paused, next_at: next_at.map(|at| rfc3339(at as u64)), last_started, note, request })
}

/// The schedule in the path, which is the caller's.
pub struct OwnSchedule(Tenant, StoredSchedule);

impl FromRequestParts<Arc<Server>> for OwnSchedule {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> ApiResult<Self> {
        let tenant = Tenant::from_request_parts(parts, server).await?;
        let (owner, id) = (tenant.id, Names::from_request_parts(parts, server).await?.get("id"));
        let schedule = server.store.read(move |db| db.schedule(owner, &id)).await?;
        Ok(Self(tenant, schedule.ok_or_else(|| Problem::not_found("schedule"))?))
    }
}

/// What would be refused at each moment is refused now.
async fn check(server: &Server, tenant: &Tenant, request: ScheduleRequest) -> ApiResult<()> {
    let has_login = match (request.run, request.batch) {
        (Some(run), None) => server.checked_job(tenant, run).await?.has_url_login(),
        (None, Some(batch)) if request.notify == Notify::Always => {
            server.batch_for(tenant, batch.clone()).await?;
            server.job_for(tenant, batch.run).await?.has_url_login()
        }
        (None, Some(_)) => return Err(Problem::invalid("`\"notify\": \"change\"` goes with a `run`")),
        _ => return Err(Problem::invalid("give either `run` or `batch`")),
    };
    if has_login {
        return Err(Problem::invalid(
            "a schedule keeps no user or password in its URL; store a secret of the kind `http_auth`",
        ));
    }
    Ok(())
}

/// Adds a schedule, which starts a run or a batch at each of its moments.
#[utoipa::path(post, path = "/v1/schedules", request_body = ScheduleRequest, responses((status = 201, description = "Added", body = Schedule)))]
pub async fn add_schedule(
    State(server): Shared,
    tenant: Tenant,
    JsonBody(request): JsonBody<ScheduleRequest>,
) -> ApiResult<(StatusCode, Json<Schedule>)> {
    let (owner, stored) = (tenant.id, json!(request));
    server.submission(&tenant, &Default::default(), stored.clone())?;
    if stored.to_string().len() > MAX_SIZE {
        return Err(Problem::invalid("a schedule's request has 256 KiB at most"));
    }
    if !request.key.is_empty() && request.notify != Notify::Change {
        return Err(Problem::invalid("`key` goes with `\"notify\": \"change\"`"));
    }
    tenant.quotas.check_storage(tenant.stored).map_err(|why| Problem::later(why, 3600))?;
    let (turn, checker) = (server.take_turn(&tenant, CostlyWork::Check).await?, server.clone());
    let checking = on_own_thread(async move {
        let _turn = turn;
        request.moment_after(jiff::Timestamp::now().as_second()).map_err(Problem::invalid)?;
        check(&checker, &tenant, request.clone()).await?;
        request.moment_after(jiff::Timestamp::now().as_second()).map_err(Problem::invalid)
    });
    let next_at = checking.await??;
    let adding = server.store.write(owner, move |db| {
        if db.schedules(owner)?.len() >= MAX_SCHEDULES {
            return Ok(Err(Problem::conflict(format!("you have {MAX_SCHEDULES} schedules; delete some"))));
        }
        let id = bucle_core::random_hex::<16>();
        db.add_schedule(owner, &id, &stored, next_at)?;
        view(db.schedule(owner, &id)?.context("it has just been added")?).map(Ok)
    });
    Ok((StatusCode::CREATED, Json(adding.await??)))
}

/// Lists your schedules, the oldest first.
#[utoipa::path(get, path = "/v1/schedules", responses((status = 200, description = "The schedules", body = Schedules)))]
pub async fn list_schedules(State(server): Shared, tenant: Tenant) -> ApiResult<Json<Schedules>> {
    let schedules = server
        .store
        .read(move |db| db.schedules(tenant.id)?.into_iter().map(view).collect())
        .await?;
    Ok(Json(Schedules { schedules }))
}

/// Gives a schedule, with its next moment.
#[utoipa::path(get, path = "/v1/schedules/{id}", params(("id" = String, Path)), responses((status = 200, description = "The schedule", body = Schedule)))]
pub async fn get_schedule(OwnSchedule(_, schedule): OwnSchedule) -> ApiResult<Json<Schedule>> {
    Ok(Json(view(schedule)?))
}

/// Deletes a schedule. What it has started stays.
#[utoipa::path(delete, path = "/v1/schedules/{id}", params(("id" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_schedule(
    State(server): Shared,
    OwnSchedule(tenant, schedule): OwnSchedule,
) -> ApiResult<StatusCode> {
    server.store.write(tenant.id, move |db| db.remove_schedule(&schedule.id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Keeps a schedule from firing. What it has started goes on.
#[utoipa::path(post, path = "/v1/schedules/{id}/pause", params(("id" = String, Path)), responses((status = 204, description = "Paused")))]
pub async fn pause_schedule(
    State(server): Shared,
    OwnSchedule(tenant, schedule): OwnSchedule,
) -> ApiResult<StatusCode> {
    server.store.write(tenant.id, move |db| db.set_paused(&schedule.id, true, None)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Lets it fire again, from its next moment on.
#[utoipa::path(post, path = "/v1/schedules/{id}/resume", params(("id" = String, Path)), responses((status = 204, description = "Resumed")))]
pub async fn resume_schedule(
    State(server): Shared,
    OwnSchedule(tenant, schedule): OwnSchedule,
) -> ApiResult<StatusCode> {
    let next_at = ScheduleRequest::of(&schedule)?.moment_after(schedule.now).ok();
    server
        .store
        .write(tenant.id, move |db| db.set_paused(&schedule.id, false, next_at))
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Starts its run or batch now, also while it is paused.
#[utoipa::path(post, path = "/v1/schedules/{id}/run", params(("id" = String, Path)), responses((status = 202, description = "Queued", body = Accepted)))]
pub async fn run_schedule(State(server): Shared, OwnSchedule(tenant, schedule): OwnSchedule) -> ApiResult<Response> {
    let schedule = server.compared(schedule).await?.ok_or_else(|| Problem::not_found("schedule"))?;
    if schedule.is_going {
        return Err(Problem::conflict("what it started last has not ended"));
    }
    let request = ScheduleRequest::of(&schedule)?;
    let collection = if request.batch.is_some() { "batches" } else { "runs" };
    let firing = request.firing(&schedule, schedule.next_at);
    answer(server.fire(tenant, request, firing).await?, collection)
}
