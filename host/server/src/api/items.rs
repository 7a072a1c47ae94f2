//! Files and saved logins, each under a name, and what they share with recipes.

use super::document::Binary;
use super::extract::{Names, read_body};
use super::{ApiResult, Shared, problem::Problem};
use crate::job::check_item_name;
use crate::saving::MAX_LOGIN_SIZE;
use crate::store::{ItemKind, StoredItem, Tenant};
use crate::vault::binding_for;
use crate::{CostlyWork, Server, on_own_thread};
use axum::response::Response;
use axum::{
    Json,
    body::{Body, Bytes},
    extract::State,
    http::StatusCode,
};
use bucle_browser::Login;
use bucle_core::files::text_of;
use serde::Serialize;

#[derive(Serialize, utoipa::ToSchema)]
pub struct Items {
    pub items: Vec<StoredItem>,
}

impl Server {
    pub(super) async fn list(&self, tenant: Tenant, kind: ItemKind) -> ApiResult<Json<Items>> {
        Ok(Json(Items { items: self.store.read(move |db| db.items(tenant.id, kind)).await? }))
    }

    /// `checked` turns what was sent into what is stored.
    pub(super) async fn put<Checking: Future<Output = ApiResult<Vec<u8>>> + Send + 'static>(
        &self,
        tenant: &Tenant,
        kind: ItemKind,
        name: &str,
        body: Body,
        checked: impl FnOnce(Bytes) -> Checking,
    ) -> ApiResult<StatusCode> {
        check_item_name(name).map_err(Problem::invalid)?;
        let most = match kind {
            ItemKind::File => self.settings.max_file_size.0,
            ItemKind::Recipe | ItemKind::Earlier => self.settings.limits.max_recipe_size.0,
            ItemKind::Login => MAX_LOGIN_SIZE,
        };
        let turn = self.take_turn(tenant, CostlyWork::Upload).await?;
        let checking = checked(read_body(body, most).await?);
        let (content, _turn) = on_own_thread(async move { (checking.await, turn) }).await?;
        self.store.restore_reserve().await?;
        let stored = self.store.put_item(tenant.id, kind, name, content?, None, None).await?;
        stored
            .map(|()| StatusCode::NO_CONTENT)
            .map_err(|why| Problem::new(StatusCode::PAYLOAD_TOO_LARGE, why))
    }

    pub(super) async fn delete(&self, tenant: Tenant, kind: ItemKind, names: Names) -> ApiResult<StatusCode> {
        let was_there = self.store.remove_item(tenant.id, kind, names.get("name")).await?;
        was_there
            .then_some(StatusCode::NO_CONTENT)
            .ok_or_else(|| Problem::not_found(&kind.to_string()))
    }
}

/// It is kept as it came, so that each run tells of the cookies in it that cannot be used.
fn checked_login(sent: &[u8]) -> ApiResult<String> {
    let text = text_of(sent, "the login").map_err(Problem::invalid)?;
    let login = Login::parse(&text).map_err(|error| Problem::invalid(format!("that is no saved login: {error:#}")))?;
    let why = "that login holds no cookie and no storage that can be used; sign in, and save it again";
    (!login.is_empty()).then_some(text).ok_or_else(|| Problem::invalid(why))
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
    server
        .put(&tenant, ItemKind::File, &names.get("name"), body, |sent| async { Ok(sent.into()) })
        .await
}

/// Gives a file back.
#[utoipa::path(get, path = "/v1/files/{name}", params(("name" = String, Path)),
    responses((status = 200, description = "The file", content_type = "application/octet-stream", body = inline(Binary))))]
pub async fn get_file(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<Response> {
    let opened = server.store.open_item(tenant.id, ItemKind::File, &names.get("name")).await?;
    server.stream_file(&tenant, opened.ok_or_else(|| Problem::not_found("file"))?.1).await
}

/// Deletes a file.
#[utoipa::path(delete, path = "/v1/files/{name}", params(("name" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_file(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<StatusCode> {
    server.delete(tenant, ItemKind::File, names).await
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
    let (name, sealer) = (names.get("name"), server.clone());
    let binding = binding_for(tenant.id, "login", &name);
    let sealed = |sent: Bytes| async move { Ok(sealer.vault()?.seal(&checked_login(&sent)?, &binding)?) };
    server.put(&tenant, ItemKind::Login, &name, body, sealed).await
}

/// Deletes a login.
#[utoipa::path(delete, path = "/v1/logins/{name}", params(("name" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_login(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<StatusCode> {
    server.delete(tenant, ItemKind::Login, names).await
}
