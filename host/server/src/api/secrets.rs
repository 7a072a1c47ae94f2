//! A tenant's secrets, which go in and never come out.

use super::extract::{JsonBody, Names};
use super::{ApiResult, Shared, problem::Problem};
use crate::Server;
use crate::job::SecretKind;
use crate::store::{StoredSecret, Tenant};
use crate::vault::{Vault, binding};
use axum::{Json, extract::State, http::StatusCode};
use bucle_guard::Secret;
use serde::{Deserialize, Serialize};

const MAX_SECRETS: usize = 200;

impl Server {
    pub(super) fn vault(&self) -> ApiResult<&Vault> {
        self.vault.as_ref().ok_or_else(|| {
            Problem::conflict(
                "secrets, logins and webhooks are off, because the operator has not set BUCLE_SECRETS_KEY",
            )
        })
    }
}

#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = Secrets)]
pub struct SecretList {
    secrets: Vec<StoredSecret>,
}

/// Lists your secrets. No route gives a value back.
#[utoipa::path(get, path = "/v1/secrets", responses((status = 200, description = "The secrets", body = SecretList)))]
pub async fn list_secrets(State(server): Shared, tenant: Tenant) -> ApiResult<Json<SecretList>> {
    Ok(Json(SecretList { secrets: server.store.read(move |db| db.secrets(tenant.id)).await? }))
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSecret {
    value: String,
    /// The one origin whose fields may get it.
    #[schema(example = "https://example.com")]
    origin: String,
    /// Lets it into fields other than password fields.
    #[serde(default)]
    any_field: bool,
    #[serde(default)]
    kind: SecretKind,
}

/// Stores or replaces a secret.
#[utoipa::path(put, path = "/v1/secrets/{name}", params(("name" = String, Path)), request_body = NewSecret,
    responses((status = 204, description = "Stored")))]
pub async fn put_secret(
    State(server): Shared,
    tenant: Tenant,
    names: Names,
    JsonBody(new): JsonBody<NewSecret>,
) -> ApiResult<StatusCode> {
    let secret = Secret::new(&names.get("name"), &new.origin, new.value, new.kind.purpose(new.any_field))
        .map_err(Problem::invalid)?;
    let sealed = server.vault()?.seal(secret.expose(), &binding(tenant.id, &secret.name, &secret.origin))?;
    let stored =
        StoredSecret { name: secret.name, origin: secret.origin, any_field: new.any_field, kind: new.kind, sealed };
    let storing = server.store.write(tenant.id, move |db| {
        let has_room = db.secrets(tenant.id)?.iter().filter(|other| other.name != stored.name).count() < MAX_SECRETS;
        has_room.then(|| db.put_secret(tenant.id, &stored)).transpose()
    });
    storing
        .await?
        .map(|()| StatusCode::NO_CONTENT)
        .ok_or_else(|| Problem::conflict(format!("you have {MAX_SECRETS} secrets; delete some")))
}

/// Deletes a secret.
#[utoipa::path(delete, path = "/v1/secrets/{name}", params(("name" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_secret(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<StatusCode> {
    let was_there = server
        .store
        .write(tenant.id, move |db| db.remove_secret(tenant.id, &names.get("name")))
        .await?;
    was_there.then_some(StatusCode::NO_CONTENT).ok_or_else(|| Problem::not_found("secret"))
}
