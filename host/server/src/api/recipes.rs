//! Recipes, with their earlier versions and what their goal says of them.

use super::document::Binary;
use super::extract::{Names, QueryOf};
use super::items::Items;
use super::{ApiResult, Shared, problem::Problem};
use crate::store::{ItemKind, Tenant};
use crate::{CostlyWork, Server, on_own_thread};
use axum::body::{Body, Bytes};
use axum::response::Response;
use axum::{Json, extract::State, http::StatusCode};
use bucle_core::files::text_of;
use bucle_sandbox::Instance;
use serde::{Deserialize, Serialize};

const USUAL_GOAL: &str = "task";

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OfVersion {
    /// The name of an earlier version. By default it is the current one.
    version: Option<u32>,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OfGoal {
    /// The goal that the recipe is for; `task` by default.
    goal: Option<String>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct RecipeInWords {
    text: String,
    /// The cases in which it takes a model.
    needs_model: Vec<String>,
}

impl Server {
    /// None if the goal does not tell its recipes.
    async fn in_words(&self, tenant: &Tenant, goal: &str, recipe: &str) -> ApiResult<Option<RecipeInWords>> {
        let plugin = self.plugin_for(tenant, goal).await?;
        let name = &plugin.manifest.name;
        let told = Instance::new(&plugin, &self.settings.limits, "").explain(recipe).await;
        let told =
            told.map_err(|error| Problem::invalid(format!("that is no recipe for {name}: {}", error.said_of(name))))?;
        Ok(told.map(|told| RecipeInWords { text: told.text, needs_model: told.needs_model }))
    }

    async fn checked_recipe(&self, tenant: &Tenant, goal: Option<String>, sent: &[u8]) -> ApiResult<Vec<u8>> {
        let text = text_of(sent, "the recipe").map_err(Problem::invalid)?;
        let parsed = serde_json::from_str::<serde_json::Value>(&text);
        parsed.map_err(|error| Problem::invalid(format!("the recipe is not JSON: {error}")))?;
        // Another goal's recipes have a format of its own.
        let owner = tenant.id;
        if goal.is_some() || self.store.read(move |db| db.plugin_digests(owner)).await?.is_empty() {
            self.in_words(tenant, goal.as_deref().unwrap_or(USUAL_GOAL), &text).await?;
        }
        Ok(text.into())
    }

    async fn read_recipe(&self, tenant: &Tenant, names: &Names, version: Option<u32>) -> ApiResult<Vec<u8>> {
        let name = names.get("name");
        let (kind, name) =
            version.map_or((ItemKind::Recipe, name.clone()), |it| (ItemKind::Earlier, format!("{name}/{it}")));
        self.store
            .read_item(tenant.id, kind, &name)
            .await?
            .ok_or_else(|| Problem::not_found("recipe"))
    }
}

/// Lists your recipes.
#[utoipa::path(get, path = "/v1/recipes", responses((status = 200, description = "The recipes", body = Items)))]
pub async fn list_recipes(State(server): Shared, tenant: Tenant) -> ApiResult<Json<Items>> {
    server.list(tenant, ItemKind::Recipe).await
}

/// Stores or replaces a recipe. Its goal has to be able to read it, unless you name none and have plugins of your own.
#[utoipa::path(put, path = "/v1/recipes/{name}", params(("name" = String, Path), OfGoal),
    request_body(content = inline(Binary), content_type = "application/octet-stream"), responses((status = 204, description = "Stored")))]
pub async fn put_recipe(
    State(server): Shared,
    tenant: Tenant,
    names: Names,
    QueryOf(OfGoal { goal }): QueryOf<OfGoal>,
    body: Body,
) -> ApiResult<StatusCode> {
    let (checker, owner) = (server.clone(), tenant.clone());
    let checked = |sent: Bytes| async move { checker.checked_recipe(&owner, goal, &sent).await };
    server.put(&tenant, ItemKind::Recipe, &names.get("name"), body, checked).await
}

/// Gives a recipe, as a JSON file.
#[utoipa::path(get, path = "/v1/recipes/{name}", params(("name" = String, Path), OfVersion),
    responses((status = 200, description = "The recipe", content_type = "application/octet-stream", body = inline(Binary))))]
pub async fn get_recipe(
    State(server): Shared,
    tenant: Tenant,
    names: Names,
    QueryOf(OfVersion { version }): QueryOf<OfVersion>,
) -> ApiResult<Response> {
    let content = server.read_recipe(&tenant, &names, version).await?;
    server
        .stream(&tenant, "application/octet-stream", move |out| Ok(out.write_all(&content)?))
        .await
}

/// Lists the last ten versions that a recipe has replaced, the latest first.
#[utoipa::path(get, path = "/v1/recipes/{name}/versions", params(("name" = String, Path)),
    responses((status = 200, description = "The earlier versions", body = Items)))]
pub async fn list_recipe_versions(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<Json<Items>> {
    server.read_recipe(&tenant, &names, None).await?;
    let items = server.store.read(move |db| db.earlier_recipes(tenant.id, &names.get("name"))).await?;
    Ok(Json(Items { items }))
}

/// Has its goal tell a recipe in words.
#[utoipa::path(get, path = "/v1/recipes/{name}/words", params(("name" = String, Path), OfGoal, OfVersion),
    responses((status = 200, description = "The recipe in words", body = RecipeInWords)))]
pub async fn explain_recipe(
    State(server): Shared,
    tenant: Tenant,
    names: Names,
    QueryOf(OfGoal { goal }): QueryOf<OfGoal>,
    QueryOf(OfVersion { version }): QueryOf<OfVersion>,
) -> ApiResult<Json<RecipeInWords>> {
    let content = server.read_recipe(&tenant, &names, version).await?;
    let turn = server.take_turn(&tenant, CostlyWork::Check).await?;
    let telling = on_own_thread(async move {
        let _turn = turn;
        server
            .in_words(&tenant, goal.as_deref().unwrap_or(USUAL_GOAL), &String::from_utf8_lossy(&content))
            .await
    });
    telling
        .await??
        .map(Json)
        .ok_or_else(|| Problem::invalid("that goal cannot tell its recipes in words"))
}

/// Deletes a recipe, with its earlier versions.
#[utoipa::path(delete, path = "/v1/recipes/{name}", params(("name" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_recipe(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<StatusCode> {
    server.delete(tenant, ItemKind::Recipe, names).await
}
