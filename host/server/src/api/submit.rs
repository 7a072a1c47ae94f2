//! Accepting a run or a batch: once per key, and within the tenant's quotas.

use super::extract::JsonBody;
use super::request::RunRequest;
use super::{ApiResult, Shared, problem::Problem};
use crate::store::{NewRun, Queued, Submission, Tenant};
use crate::{CostlyWork, Server, on_own_thread};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, extract::State};
use bucle_core::{json_depth, sha256};
use serde::Serialize;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::SystemTime;

const MAX_DEPTH: usize = 64;
const DAY: u64 = 86_400;

#[derive(Serialize, utoipa::ToSchema)]
pub struct Accepted {
    id: String,
}

/// Queues a run. Once this has answered, the run is never lost.
#[utoipa::path(post, path = "/v1/runs", request_body = RunRequest,
    params(("Idempotency-Key" = Option<String>, Header, description = "A repeat with this key and body gets the same run")),
    responses((status = 202, description = "Queued", body = Accepted)))]
pub async fn start_run(
    State(server): Shared,
    tenant: Tenant,
    headers: HeaderMap,
    JsonBody(request): JsonBody<RunRequest>,
) -> ApiResult<Response> {
    let submission = server.submission(&tenant, &headers, json!(request))?;
    answer(server.submit_run(tenant, submission, request).await?, "runs")
}

/// `collection` is the part of the path where it can be found.
pub fn answer(queued: Queued, collection: &str) -> ApiResult<Response> {
    match queued {
        Queued::As(id) => {
            let location = [(header::LOCATION, format!("/v1/{collection}/{id}"))];
            Ok((StatusCode::ACCEPTED, location, Json(Accepted { id })).into_response())
        }
        Queued::KeyReused => Err(Problem::invalid("this Idempotency-Key was used for a different request")),
        Queued::Unsafe(why) => Err(Problem::conflict(why)),
        Queued::QueueFull => Err(Problem::later("your queue is full; wait for runs to finish, or cancel some", 5)),
    }
}

impl Server {
    pub(super) async fn submit_run(
        self: &Arc<Self>,
        tenant: Tenant,
        submission: Submission,
        request: RunRequest,
    ) -> ApiResult<Queued> {
        let queued = self.accept(tenant, submission, move |server, tenant, submission| async move {
            let is_again = request.again || submission.firing.is_some();
            let run = NewRun::of(&server.checked_job(&tenant, request).await?, None);
            Ok(server
                .store
                .write(tenant.id, move |db| db.queue_run(&tenant, run, &submission, is_again))
                .await?)
        });
        queued.await
    }

    pub(super) fn submission(&self, tenant: &Tenant, headers: &HeaderMap, mut request: Value) -> ApiResult<Submission> {
        if json_depth(&request) > MAX_DEPTH {
            return Err(Problem::invalid(format!("the request is nested more than {MAX_DEPTH} deep")));
        }
        let imposed = self.imposed_on(tenant).map(|policy| policy.digest.clone()).collect();
        let Some(key) = headers.get("idempotency-key") else {
            return Ok(Submission { imposed, ..Submission::default() });
        };
        let key = key.to_str().ok().filter(|key| (1..=255).contains(&key.len()));
        let key = key.ok_or_else(|| Problem::invalid("an Idempotency-Key is 1 to 255 ASCII characters"))?;
        request.sort_all_objects();
        Ok(Submission {
            idempotency_key: Some(key.into()),
            request_hash: sha256(request.to_string().as_bytes()),
            imposed,
            firing: None,
        })
    }

    /// `queue` may run plugins, so it gets a thread and one of the tenant's turns.
    pub(super) async fn accept<Work: Future<Output = ApiResult<Queued>> + Send + 'static>(
        self: &Arc<Self>,
        tenant: Tenant,
        submission: Submission,
        queue: impl FnOnce(Arc<Self>, Tenant, Submission) -> Work,
    ) -> ApiResult<Queued> {
        let owner = tenant.id;
        let repeated = submission.clone();
        let found = self
            .store
            .read(move |db| Ok((db.earlier_request(owner, &repeated)?, db.spent_today(owner)?)));
        let spent = match found.await? {
            // A repeat gets its answer even if a quota has filled up since.
            (Some(earlier), _) => return Ok(earlier),
            (None, spent) => spent,
        };
        let until_midnight = DAY - SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() % DAY;
        tenant.quotas.check_spending(&spent).map_err(|why| Problem::later(why, until_midnight))?;
        tenant.quotas.check_storage(tenant.stored).map_err(|why| Problem::later(why, 3600))?;
        let turn = self.take_turn(&tenant, CostlyWork::Check).await?;
        self.store.restore_reserve().await?;
        let queueing = queue(self.clone(), tenant, submission);
        on_own_thread(async move {
            let _turn = turn;
            queueing.await
        })
        .await?
    }
}
