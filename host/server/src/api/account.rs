//! A tenant's quotas, limits and spending.

use super::{ApiResult, Shared};
use crate::job::limits_schema;
use crate::store::{Quotas, Spending, Tenant};
use axum::{Json, extract::State};
use bucle_core::{Limit, Limits};
use serde::Serialize;

#[derive(Serialize, utoipa::ToSchema)]
pub struct Account {
    name: String,
    quotas: Quotas,
    stored_bytes: u64,
    /// The last 90 days with any, the latest first.
    spending: Vec<Spending>,
    /// The limits of a run that lowers none.
    #[schema(schema_with = limits_schema)]
    limits: Limits,
    /// The same, for people.
    limit_guide: Vec<ExplainedLimit>,
    /// The names of the policies that the operator adds to every run.
    imposed_policies: Vec<String>,
    /// The largest file that you can store, in bytes.
    max_file_size: u64,
    /// Whether the server can keep secrets, logins and webhooks.
    has_secrets_key: bool,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct ExplainedLimit {
    name: &'static str,
    help: &'static str,
    /// With its unit. Null where there is no limit.
    value: Option<String>,
}

/// Gives your quotas, limits and spending.
#[utoipa::path(get, path = "/v1/tenant", responses((status = 200, description = "The tenant", body = Account)))]
pub async fn get_tenant(State(server): Shared, tenant: Tenant) -> ApiResult<Json<Account>> {
    let limits = &server.settings.limits;
    let explained =
        |limit: &Limit| ExplainedLimit { name: limit.name(), help: limit.info().help, value: limits.text_of(*limit) };
    Ok(Json(Account {
        spending: server.store.read(move |db| db.spending(tenant.id)).await?,
        imposed_policies: server.imposed_on(&tenant).map(|policy| policy.name.clone()).collect(),
        name: tenant.name,
        quotas: tenant.quotas,
        stored_bytes: tenant.stored,
        limits: limits.clone(),
        limit_guide: Limit::ALL.iter().map(explained).collect(),
        max_file_size: server.settings.max_file_size.0,
        has_secrets_key: server.vault.is_some(),
    }))
}
