//! What runs wait for. A tenant answers for its own policies, and the operator for those that are imposed.

use super::extract::{JsonBody, Names, OwnRun, require_token};
use super::{ApiResult, Shared, problem::Problem};
use crate::Server;
use crate::job::TenantId;
use crate::progress::{OpenApproval, WaitingRun};
use crate::store::{Lease, RunRow, Tenant};
use axum::extract::{FromRequestParts, State};
use axum::http::{StatusCode, request::Parts};
use axum::routing::{get, post};
use axum::{Json, Router};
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
    /// Those of one tenant, or else the operator's.
    async fn approvals_of(&self, tenant: Option<TenantId>) -> ApiResult<Json<Approvals>> {
        let listing = self.store.read(move |db| {
            let mut approvals = Vec::new();
            for Lease { claim, progress, .. } in db.waiting_leases(tenant)? {
                let Some(approval) = progress.open_approval(&claim.id, tenant.is_none()) else { continue };
                let found = db.run(claim.tenant, &claim.id)?.zip(db.tenant(claim.tenant)?);
                approvals.extend(found.map(|(row, tenant)| approval.of(described(row, tenant))));
            }
            Ok(approvals)
        });
        let mut approvals = listing.await?;
        approvals.sort_by(|one, other| (one.deadline, &one.id).cmp(&(other.deadline, &other.id)));
        Ok(Json(Approvals { approvals }))
    }

    async fn decide(&self, id: String, decision: Decision, is_operator: bool) -> ApiResult<StatusCode> {
        let deciding = self.store.transact(move |db| {
            let Decision { step, number, approve } = decision;
            let lease = db.lock_lease(&id)?;
            let open = lease.as_ref().and_then(|lease| lease.progress.open_escalation());
            let is_for_operator = open
                .filter(|open| (open.step, open.number) == (step, number))
                .map(|open| open.for_operator);
            let Some((mut lease, is_for_operator)) = lease.zip(is_for_operator) else {
                return Ok(Err(Problem::conflict(format!("the run is not waiting for a decision on step {step}"))));
            };
            if is_for_operator != is_operator {
                let who = if is_operator { "its tenant" } else { "the server's operator" };
                return Ok(Err(Problem::new(StatusCode::FORBIDDEN, format!("only {who} can answer this escalation"))));
            }
            lease.progress.decision = Some(approve);
            db.amend_lease(&lease).map(|()| Ok(StatusCode::NO_CONTENT))
        });
        deciding.await?
    }
}

/// Lists what your runs wait for you to approve, the most urgent first.
#[utoipa::path(get, path = "/v1/approvals", responses((status = 200, description = "The open approvals", body = Approvals)))]
pub async fn list_approvals(State(server): Shared, tenant: Tenant) -> ApiResult<Json<Approvals>> {
    server.approvals_of(Some(tenant.id)).await
}

/// Approves or denies the action that a run waits on.
#[utoipa::path(post, path = "/v1/runs/{id}/approval", params(("id" = String, Path)), request_body = Decision,
    responses((status = 204, description = "The run goes on")))]
pub async fn answer_escalation(
    State(server): Shared,
    OwnRun(_, run): OwnRun,
    JsonBody(decision): JsonBody<Decision>,
) -> ApiResult<StatusCode> {
    server.decide(run.id, decision, false).await
}

struct Operator;

impl FromRequestParts<Arc<Server>> for Operator {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> ApiResult<Self> {
        require_token(&parts.headers, Some(&server.settings.operator_token), "BUCLE_OPERATOR_TOKEN").map(|()| Self)
    }
}

pub fn operator_routes() -> Router<Arc<Server>> {
    let list = async |State(server): Shared, _: Operator| server.approvals_of(None).await;
    let answer = async |State(server): Shared, _: Operator, names: Names, JsonBody(decision): JsonBody<Decision>| {
        server.decide(names.get("id"), decision, true).await
    };
    Router::new()
        .route("/operator/approvals", get(list))
        .route("/operator/runs/{id}/approval", post(answer))
}
