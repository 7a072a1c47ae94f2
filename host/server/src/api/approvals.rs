//! What runs wait for. A tenant answers for its own policies, and the operator for those that are imposed.

use super::extract::{JsonBody, Names, OwnRun, require_token};
use super::{ApiResult, Shared, problem::Problem};
use crate::Server;
use crate::active::{ActiveRun, OpenApproval, WaitingRun};
use crate::store::{RunRow, Tenant};
use axum::extract::{FromRequestParts, State};
use axum::http::{StatusCode, request::Parts};
use axum::routing::{get, post};
use axum::{Json, Router};
use bucle_core::lock;
use bucle_core::text::clip;
use bucle_guard::without_userinfo;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Serialize, utoipa::ToSchema)]
pub struct Approvals {
    approvals: Vec<OpenApproval>,
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// The escalation's `step`.
    step: u32,
    /// Its `number`, so that a late answer approves nothing else.
    number: u32,
    approve: bool,
}

fn described(RunRow { job, batch, .. }: RunRow, tenant: Tenant) -> WaitingRun {
    let instruction = job.goal.settings.get("instruction").and_then(|setting| setting.as_str());
    WaitingRun {
        tenant: tenant.name,
        instruction: instruction.map(|text| clip(text, 500)),
        goal: job.goal.name,
        url: clip(&without_userinfo(&job.url), 200),
        parameters: job.parameters.into_iter().map(|(name, value)| (name, clip(&value, 100))).collect(),
        batch,
    }
}

impl Server {
    async fn approvals_of(&self, runs: Vec<Arc<ActiveRun>>, for_operator: bool) -> ApiResult<Json<Approvals>> {
        let mut approvals = Vec::new();
        for run in runs {
            let Some(approval) = run.open_approval(for_operator) else { continue };
            let found = self
                .store
                .call(move |db| Ok(db.run(run.tenant, &run.id)?.zip(db.tenant(run.tenant)?)))
                .await?;
            approvals.extend(found.map(|(row, tenant)| approval.of(described(row, tenant))));
        }
        approvals.sort_by(|one, other| (one.deadline, &one.id).cmp(&(other.deadline, &other.id)));
        Ok(Json(Approvals { approvals }))
    }

    fn decide(&self, id: &str, decision: Decision, is_operator: bool) -> ApiResult<StatusCode> {
        let not_waiting =
            || Problem::conflict(format!("the run is not waiting for a decision on step {}", decision.step));
        let run = self.active(id).ok_or_else(not_waiting)?;
        let mut progress = run.progress();
        let open = progress.escalation.as_ref().filter(|_| progress.decision.is_none());
        let open = open.filter(|open| open.step == decision.step && open.number == decision.number);
        if open.ok_or_else(not_waiting)?.for_operator != is_operator {
            let who = if is_operator { "its tenant" } else { "the server's operator" };
            return Err(Problem::new(StatusCode::FORBIDDEN, format!("only {who} can answer this escalation")));
        }
        progress.decision = Some(decision.approve);
        run.changed.notify_waiters();
        Ok(StatusCode::NO_CONTENT)
    }
}

/// Lists what your runs wait for you to approve, the most urgent first.
#[utoipa::path(get, path = "/v1/approvals", responses((status = 200, description = "The open approvals", body = Approvals)))]
pub async fn list_approvals(State(server): Shared, tenant: Tenant) -> ApiResult<Json<Approvals>> {
    server.approvals_of(server.active_of(tenant.id), false).await
}

/// Approves or denies the action that a run waits on.
#[utoipa::path(post, path = "/v1/runs/{id}/approval", params(("id" = String, Path)), request_body = Decision,
    responses((status = 204, description = "The run goes on")))]
pub async fn answer_escalation(
    State(server): Shared,
    OwnRun(_, run): OwnRun,
    JsonBody(decision): JsonBody<Decision>,
) -> ApiResult<StatusCode> {
    server.decide(&run.id, decision, false)
}

struct Operator;

impl FromRequestParts<Arc<Server>> for Operator {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> ApiResult<Self> {
        require_token(&parts.headers, Some(&server.settings.operator_token), "BUCLE_OPERATOR_TOKEN").map(|()| Self)
    }
}

pub fn operator_routes() -> Router<Arc<Server>> {
    let list = async |State(server): Shared, _: Operator| {
        let runs = lock(&server.active).values().cloned().collect();
        server.approvals_of(runs, true).await
    };
    let answer = async |State(server): Shared, _: Operator, names: Names, JsonBody(decision): JsonBody<Decision>| {
        server.decide(&names.get("id"), decision, true)
    };
    Router::new()
        .route("/operator/approvals", get(list))
        .route("/operator/runs/{id}/approval", post(answer))
}
