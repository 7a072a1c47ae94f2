//! Files, recipes and saved logins, each under a name.

use super::document::Binary;
use super::extract::{Names, read_body};
use super::{ApiResult, Shared, problem::Problem};
use crate::job::check_item_name;
use crate::saving::MAX_LOGIN_SIZE;
use crate::store::{ItemKind, StoredItem, Tenant};
use crate::vault::binding_for;
use crate::{CostlyWork, Server};
use axum::response::Response;
use axum::{Json, body::Body, extract::State, http::StatusCode};
use bucle_browser::Login;
use bucle_core::files::{blocking, text_of};
use serde::Serialize;
use std::sync::Arc;

#[derive(Serialize, utoipa::ToSchema)]
pub struct Items {
    items: Vec<StoredItem>,
}

impl Server {
    async fn list(&self, tenant: Tenant, kind: ItemKind) -> ApiResult<Json<Items>> {
        Ok(Json(Items { items: self.store.read(move |db| db.items(tenant.id, kind)).await? }))
    }

    async fn put(self: Arc<Self>, tenant: Tenant, kind: ItemKind, names: Names, body: Body) -> ApiResult<StatusCode> {
        let name = names.get("name");
        check_item_name(&name).map_err(Problem::invalid)?;
        let most = match kind {
            ItemKind::File => self.settings.max_file_size.0,
            ItemKind::Recipe => self.settings.limits.max_recipe_size.0,
            ItemKind::Login => MAX_LOGIN_SIZE,
        };
        let turn = self.take_turn(&tenant, CostlyWork::Upload).await?;
        let sent = read_body(body, most).await?;
        let server = self.clone();
        let (_turn, name, content) = blocking(move || {
            let content = match kind {
                ItemKind::File => sent.into(),
                ItemKind::Recipe => checked_recipe(&sent)?.into_bytes(),
                ItemKind::Login => {
                    server.vault()?.seal(&checked_login(&sent)?, &binding_for(tenant.id, "login", &name))?
                }
            };
            ApiResult::Ok((turn, name, content))
        })
        .await?;
        self.store.restore_reserve().await?;
        let stored = self.store.put_item(tenant.id, kind, &name, content, None, None).await?;
        stored
            .map(|()| StatusCode::NO_CONTENT)
            .map_err(|why| Problem::new(StatusCode::PAYLOAD_TOO_LARGE, why))
    }

    async fn give(&self, tenant: Tenant, kind: ItemKind, names: Names) -> ApiResult<Response> {
        let opened = self.store.open_item(tenant.id, kind, &names.get("name")).await?;
        self.stream_file(&tenant, opened.ok_or_else(|| Problem::not_found(&kind.to_string()))?.1)
            .await
    }

    async fn delete(&self, tenant: Tenant, kind: ItemKind, names: Names) -> ApiResult<StatusCode> {
        let was_there = self.store.remove_item(tenant.id, kind, names.get("name")).await?;
        was_there
            .then_some(StatusCode::NO_CONTENT)
            .ok_or_else(|| Problem::not_found(&kind.to_string()))
    }
}

fn checked_recipe(sent: &[u8]) -> ApiResult<String> {
    let text = text_of(sent, "the recipe").map_err(Problem::invalid)?;
    let parsed = serde_json::from_str::<serde_json::Value>(&text);
    parsed
        .map(|_| text)
        .map_err(|error| Problem::invalid(format!("the recipe is not JSON: {error}")))
}

/// It is kept as it came, so that each run tells of the cookies in it that cannot be used.
fn checked_login(sent: &[u8]) -> ApiResult<String> {
    let text = text_of(sent, "the login").map_err(Problem::invalid)?;
    Login::parse(&text)
        .map(|_| text)
        .map_err(|error| Problem::invalid(format!("that is no saved login: {error:#}")))
}

/// Lists your files.
#[utoipa::path(get, path = "/v1/files", responses((status = 200, description = "The files", body = Items)))]
pub async fn list_files(State(server): Shared, tenant: Tenant) -> ApiResult<Json<Items>> {
    server.list(tenant, ItemKind::File).await
}

/// Stores or replaces a file, for a run to upload or as the rows of a batch.
#[utoipa::path(put, path = "/v1/files/{name}", params(("name" = String, Path)),
    request_body(content = inline(Binary), content_type = "application/octet-stream"), responses((status = 204, description = "Stored")))]
pub async fn put_file(State(server): Shared, tenant: Tenant, names: Names, body: Body) -> ApiResult<StatusCode> {
    server.put(tenant, ItemKind::File, names, body).await
}

/// Gives a file back.
#[utoipa::path(get, path = "/v1/files/{name}", params(("name" = String, Path)),
    responses((status = 200, description = "The file", content_type = "application/octet-stream", body = inline(Binary))))]
pub async fn get_file(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<Response> {
    server.give(tenant, ItemKind::File, names).await
}

/// Deletes a file.
#[utoipa::path(delete, path = "/v1/files/{name}", params(("name" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_file(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<StatusCode> {
    server.delete(tenant, ItemKind::File, names).await
}

/// Lists your recipes.
#[utoipa::path(get, path = "/v1/recipes", responses((status = 200, description = "The recipes", body = Items)))]
pub async fn list_recipes(State(server): Shared, tenant: Tenant) -> ApiResult<Json<Items>> {
    server.list(tenant, ItemKind::Recipe).await
}

/// Stores or replaces a recipe, such as one that was learnt elsewhere.
#[utoipa::path(put, path = "/v1/recipes/{name}", params(("name" = String, Path)),
    request_body(content = inline(Binary), content_type = "application/octet-stream"), responses((status = 204, description = "Stored")))]
pub async fn put_recipe(State(server): Shared, tenant: Tenant, names: Names, body: Body) -> ApiResult<StatusCode> {
    server.put(tenant, ItemKind::Recipe, names, body).await
}

/// Gives a recipe, as a JSON file.
#[utoipa::path(get, path = "/v1/recipes/{name}", params(("name" = String, Path)),
    responses((status = 200, description = "The recipe", content_type = "application/octet-stream", body = inline(Binary))))]
pub async fn get_recipe(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<Response> {
    server.give(tenant, ItemKind::Recipe, names).await
}

/// Deletes a recipe.
#[utoipa::path(delete, path = "/v1/recipes/{name}", params(("name" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_recipe(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<StatusCode> {
    server.delete(tenant, ItemKind::Recipe, names).await
}

/// Lists your saved logins. No route gives one back.
#[utoipa::path(get, path = "/v1/logins", responses((status = 200, description = "The logins", body = Items)))]
pub async fn list_logins(State(server): Shared, tenant: Tenant) -> ApiResult<Json<Items>> {
    server.list(tenant, ItemKind::Login).await
}

/// Stores or replaces a login: Bucle's own file, Playwright's storage state, a list of cookies or a cookies.txt.
#[utoipa::path(put, path = "/v1/logins/{name}", params(("name" = String, Path)),
    request_body(content = inline(Binary), content_type = "application/octet-stream"), responses((status = 204, description = "Stored")))]
pub async fn put_login(State(server): Shared, tenant: Tenant, names: Names, body: Body) -> ApiResult<StatusCode> {
    server.put(tenant, ItemKind::Login, names, body).await
}

/// Deletes a login.
#[utoipa::path(delete, path = "/v1/logins/{name}", params(("name" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_login(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<StatusCode> {
    server.delete(tenant, ItemKind::Login, names).await
}
