//! A tenant's own names for its plugins, so that a new version changes no caller.

use super::extract::{JsonBody, Names};
use super::{ApiResult, Shared, problem::Problem};
use crate::store::Tenant;
use axum::{extract::State, http::StatusCode};
use bucle_runtime::catalog::bundled;
use serde::Deserialize;

const MAX_NAMES: usize = 200;

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PluginTarget {
    /// Of a plugin that you have uploaded.
    digest: String,
}

/// Points a name at one of your plugins. Runs and batches that were accepted before keep the plugin that they got.
#[utoipa::path(put, path = "/v1/plugin-names/{name}", params(("name" = String, Path)), request_body = PluginTarget,
    responses((status = 204, description = "Stored")))]
pub async fn put_plugin_name(
    State(server): Shared,
    tenant: Tenant,
    names: Names,
    JsonBody(PluginTarget { digest }): JsonBody<PluginTarget>,
) -> ApiResult<StatusCode> {
    let name = names.get("name");
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if !is_plain || !(1..=64).contains(&name.len()) {
        return Err(Problem::invalid("a plugin's name is 1 to 64 letters, digits, dots, - or _"));
    }
    if bundled(&name).is_some() {
        return Err(Problem::conflict(format!("{name} is a bundled plugin; choose another name")));
    }
    let owner = tenant.id;
    let known = server.store.read(move |db| db.plugin_names(owner)).await?;
    if known.len() >= MAX_NAMES && !known.contains_key(&name) {
        return Err(Problem::conflict(format!("you have {MAX_NAMES} names for plugins; delete some")));
    }
    let is_stored = server.store.write(owner, move |db| db.name_plugin(owner, &name, &digest)).await?;
    is_stored.then_some(StatusCode::NO_CONTENT).ok_or_else(|| Problem::not_found("plugin"))
}

/// Deletes a name, and leaves its plugin.
#[utoipa::path(delete, path = "/v1/plugin-names/{name}", params(("name" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_plugin_name(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<StatusCode> {
    let was_there = server
        .store
        .write(tenant.id, move |db| db.remove_plugin_name(tenant.id, &names.get("name")))
        .await?;
    was_there.then_some(StatusCode::NO_CONTENT).ok_or_else(|| Problem::not_found("name"))
}
