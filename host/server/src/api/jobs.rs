//! Saved jobs. A run, a batch or a schedule names one in place of a whole request.

use super::extract::{JsonBody, Names, QueryOf};
use super::request::RunRequest;
use super::{ApiResult, Shared, problem::Problem};
use crate::job::check_item_name;
use crate::store::{SavedJob, Tenant};
use crate::{CostlyWork, Server, on_own_thread};
use axum::{Json, extract::State, http::StatusCode};
use bucle_core::text::clip;
use serde::{Deserialize, Serialize};
use serde_json::json;

const MAX_SIZE: usize = 256 << 10;

#[derive(Serialize, utoipa::ToSchema)]
pub struct JobVersion {
    name: String,
    /// Counts its changes from 1.
    version: u32,
    /// In RFC 3339.
    stored_at: String,
    run: RunRequest,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Jobs {
    jobs: Vec<JobVersion>,
}

fn listed(stored: Vec<SavedJob>) -> ApiResult<Json<Jobs>> {
    let view = |SavedJob { name, version, stored_at, request }| {
        anyhow::Ok(JobVersion { name, version, stored_at, run: serde_json::from_value(request)? })
    };
    Ok(Json(Jobs { jobs: stored.into_iter().map(view).collect::<Result<_, _>>()? }))
}

impl Server {
    /// The whole request, for one that may name a saved job.
    pub(super) async fn spelt_out(&self, tenant: &Tenant, request: RunRequest) -> ApiResult<RunRequest> {
        let Some(name) = request.job.clone() else { return Ok(request) };
        let missing = Problem::invalid(format!("you have no job {:?}", clip(&name, 200)));
        let owner = tenant.id;
        let saved = self.store.read(move |db| db.job_versions(owner, &name, 1)).await?.pop().ok_or(missing)?;
        request.laid_over(serde_json::from_value(saved.request).map_err(anyhow::Error::from)?)
    }

    /// Its settings can be checked only once its parameters have values.
    async fn check_job(&self, tenant: &Tenant, request: RunRequest) -> ApiResult<()> {
        let job = self.job_for(tenant, request).await?;
        if job.has_url_login() {
            let why = "a saved job keeps no user or password in its URL; store a secret of the kind `http_auth`";
            return Err(Problem::invalid(why));
        }
        let spec = self.spec_for(tenant, &job).await?;
        if spec.parameter_names().iter().all(|name| job.parameters.contains_key(name)) {
            self.check_spec(&spec).await.map_err(Problem::invalid)?;
        }
        Ok(())
    }
}

/// Lists your saved jobs, each in its latest version.
#[utoipa::path(get, path = "/v1/jobs", responses((status = 200, description = "The jobs", body = Jobs)))]
pub async fn list_jobs(State(server): Shared, tenant: Tenant) -> ApiResult<Json<Jobs>> {
    listed(server.store.read(move |db| db.jobs(tenant.id)).await?)
}

/// Gives a job's last 20 versions, the latest first.
#[utoipa::path(get, path = "/v1/jobs/{name}", params(("name" = String, Path)),
    responses((status = 200, description = "The versions", body = Jobs)))]
pub async fn get_job_versions(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<Json<Jobs>> {
    let versions = server
        .store
        .read(move |db| db.job_versions(tenant.id, &names.get("name"), u32::MAX))
        .await?;
    listed(Some(versions).filter(|all| !all.is_empty()).ok_or_else(|| Problem::not_found("job"))?)
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Replacing {
    /// The version that you changed, or 0 for a new job. If that is no longer so, the answer is 409.
    replaces: Option<u32>,
}

/// Saves a run's request as a job, or as the next version of one.
#[utoipa::path(put, path = "/v1/jobs/{name}", params(("name" = String, Path), Replacing), request_body = RunRequest,
    responses((status = 204, description = "Saved")))]
pub async fn put_job(
    State(server): Shared,
    tenant: Tenant,
    names: Names,
    QueryOf(Replacing { replaces }): QueryOf<Replacing>,
    JsonBody(request): JsonBody<RunRequest>,
) -> ApiResult<StatusCode> {
    let (owner, name, stored) = (tenant.id, names.get("name"), json!(request));
    check_item_name(&name).map_err(Problem::invalid)?;
    server.submission(&tenant, &Default::default(), stored.clone())?;
    if request.job.is_some() || stored.to_string().len() > MAX_SIZE {
        return Err(Problem::invalid("a saved job names no other job, and has 256 KiB at most"));
    }
    tenant.quotas.check_storage(tenant.stored).map_err(|why| Problem::later(why, 3600))?;
    let (turn, checker) = (server.take_turn(&tenant, CostlyWork::Check).await?, server.clone());
    on_own_thread(async move { (checker.check_job(&tenant, request).await, turn).0 }).await??;
    let saved = server.store.write(owner, move |db| db.save_job(owner, &name, &stored, replaces)).await?;
    saved.map(|()| StatusCode::NO_CONTENT).map_err(Problem::conflict)
}

/// Deletes a job with its versions. Its runs and its recipe stay, and a schedule that names it fails.
#[utoipa::path(delete, path = "/v1/jobs/{name}", params(("name" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_job(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<StatusCode> {
    let was_there = server
        .store
        .write(tenant.id, move |db| db.remove_job(tenant.id, &names.get("name")))
        .await?;
    was_there.then_some(StatusCode::NO_CONTENT).ok_or_else(|| Problem::not_found("job"))
}
