//! Uploading, listing and deleting plugins.

use super::document::Binary;
use super::extract::{Names, read_body};
use super::{ApiResult, Shared, problem::Problem};
use crate::store::{Tenant, is_transient};
use crate::{CostlyWork, Server, on_own_thread};
use axum::{Json, body::Body, extract::State, http::StatusCode};
use bucle_core::sha256;
use bucle_runtime::catalog::BUNDLED;
use bucle_sandbox::{Manifest, Plugin, PluginKind};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

const MAX_PLUGINS: usize = 200;

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct PluginInfo {
    /// Names an uploaded plugin in a run.
    digest: String,
    kind: PluginKind,
    size: usize,
    /// A bundled plugin goes by its name too.
    bundled: bool,
    manifest: Manifest,
    /// The host functions that it imports and may use.
    abilities: Vec<String>,
}

impl PluginInfo {
    fn of(plugin: &Plugin, bundled: bool) -> Self {
        let digest = plugin.digest.clone();
        let manifest = plugin.manifest.clone();
        let abilities = plugin.abilities.clone();
        Self { digest, kind: plugin.kind(), size: plugin.bytes.len(), bundled, manifest, abilities }
    }
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Plugins {
    plugins: Vec<PluginInfo>,
    /// The digest that each of your names points at.
    names: BTreeMap<String, String>,
}

impl Server {
    /// A bundled name, or the digest or name of a plugin that the tenant has. Nothing else is looked up anywhere.
    pub(super) async fn plugin_for(&self, tenant: &Tenant, reference: &str) -> ApiResult<Arc<Plugin>> {
        static DIGESTS: LazyLock<Vec<(&str, String)>> = LazyLock::new(|| {
            BUNDLED.iter().map(|(name, bytes)| (*name, format!("sha256:{}", sha256(bytes)))).collect()
        });
        let owner = tenant.id;
        let names = self.store.read(move |db| db.plugin_names(owner)).await?;
        // The tenant's name comes first, since a later release may bundle a plugin that is called the same.
        let reference = names.get(reference).map_or(reference, String::as_str);
        let digest = match DIGESTS.iter().find(|(name, digest)| *name == reference || digest == reference) {
            Some((_, digest)) => digest,
            None if !reference.starts_with("sha256:") => {
                return Err(Problem::invalid(
                    "name a plugin by its digest, by a name that you gave it, or a bundled one by its own; GET /v1/plugins lists them",
                ));
            }
            None if self
                .store
                .read(move |db| db.plugin_digests(owner))
                .await?
                .iter()
                .any(|own| own == reference) =>
            {
                reference
            }
            None => return Err(Problem::not_found("plugin")),
        };
        let loaded = self
            .runner
            .plugin(digest, &self.settings.limits, self.store.read_plugin_file(digest))
            .await;
        loaded.map_err(refusal)
    }
}

/// A fault in loading is the plugin's, unless the store or the compiler's start is behind it.
fn refusal(error: anyhow::Error) -> Problem {
    if is_transient(&error) || error.chain().any(|cause| cause.is::<std::io::Error>()) {
        error.into()
    } else {
        Problem::invalid(format!("cannot use the plugin: {error:#}"))
    }
}

/// Uploads a goal or a policy.
#[utoipa::path(post, path = "/v1/plugins", request_body(content((inline(Binary) = "application/wasm"), (inline(Binary) = "application/octet-stream"))),
    responses((status = 201, description = "The plugin", body = PluginInfo)))]
pub async fn upload_plugin(
    State(server): Shared,
    tenant: Tenant,
    body: Body,
) -> ApiResult<(StatusCode, Json<PluginInfo>)> {
    let turn = server.take_turn(&tenant, CostlyWork::Upload).await?;
    let bytes = read_body(body, server.settings.limits.max_plugin_size.0).await?;
    // The turn is held until the work ends, even if the client has hung up.
    let info = on_own_thread(async move {
        let _turn = turn;
        let digest = format!("sha256:{}", sha256(&bytes));
        let owner = tenant.id;
        let (own, now) = server.store.read(move |db| Ok((db.plugin_digests(owner)?, db.tenant(owner)?))).await?;
        if !own.contains(&digest) {
            let stored = now.map_or(tenant.stored, |now| now.stored) + bytes.len() as u64;
            tenant
                .quotas
                .check_storage(stored)
                .map_err(|why| Problem::new(StatusCode::PAYLOAD_TOO_LARGE, why))?;
            if own.len() >= MAX_PLUGINS {
                return Err(Problem::conflict(format!("you have {MAX_PLUGINS} plugins; delete some")));
            }
        }
        server.store.restore_reserve().await?;
        let loaded = server.runner.plugin(&digest, &server.settings.limits, async { Ok(bytes.to_vec()) }).await;
        let info = PluginInfo::of(
            &*loaded.inspect_err(|_| server.runner.runtime.sandbox.forget(&digest)).map_err(refusal)?,
            false,
        );
        server.store.add_plugin(owner, &bytes, serde_json::json!(info).to_string()).await?;
        Ok(info)
    });
    Ok((StatusCode::CREATED, Json(info.await??)))
}

/// Lists your plugins, and the bundled ones.
#[utoipa::path(get, path = "/v1/plugins", responses((status = 200, description = "The plugins", body = Plugins)))]
pub async fn list_plugins(State(server): Shared, tenant: Tenant) -> ApiResult<Json<Plugins>> {
    let (mut plugins, names) = server
        .store
        .read(move |db| Ok((db.plugins(tenant.id)?, db.plugin_names(tenant.id)?)))
        .await?;
    for (name, _) in BUNDLED {
        plugins.push(PluginInfo::of(&*server.plugin_for(&tenant, name).await?, true));
    }
    Ok(Json(Plugins { plugins, names }))
}

/// Deletes one of your plugins, with its names. Runs that were accepted with it go on, and it counts until they are gone.
#[utoipa::path(delete, path = "/v1/plugins/{digest}", params(("digest" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_plugin(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<StatusCode> {
    let was_there = server
        .store
        .write(tenant.id, move |db| db.remove_plugin(tenant.id, &names.get("digest")))
        .await?;
    server.release_plugins(tenant.id).await?;
    was_there.then_some(StatusCode::NO_CONTENT).ok_or_else(|| Problem::not_found("plugin"))
}
