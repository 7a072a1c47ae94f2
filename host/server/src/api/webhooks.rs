//! Adding, testing and deleting webhooks.

use super::extract::{JsonBody, Names};
use super::{ApiResult, Shared, problem::Problem};
use crate::store::{Tenant, Webhook, WebhookDelivery, WebhookEvent};
use crate::vault::binding_for;
use crate::webhooks::{check_address, new_secret};
use crate::{CostlyWork, Server};
use axum::{Json, extract::State, http::StatusCode};
use bucle_core::random_hex;
use serde::{Deserialize, Serialize};
use url::Url;

const MAX_WEBHOOKS: usize = 10;
const MAX_URL: usize = 2048;

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    #[schema(example = "http://localhost:8000/hook")]
    url: String,
    /// All by default.
    #[serde(default)]
    events: Vec<WebhookEvent>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct AddedWebhook {
    id: String,
    /// What its messages are signed with. It is not shown again.
    secret: String,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Webhooks {
    webhooks: Vec<Webhook>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct WebhookDeliveries {
    deliveries: Vec<WebhookDelivery>,
}

fn parse_address(text: &str) -> ApiResult<Url> {
    let url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && text.len() <= MAX_URL);
    let mut url =
        url.ok_or_else(|| Problem::invalid("a webhook's `url` is an http or https address of up to 2 KiB"))?;
    match bucle_core::net::take_userinfo(&mut url) {
        Some(_) => Err(Problem::invalid("a webhook's `url` takes no user or password; check its signature instead")),
        None => Ok(url),
    }
}

impl Server {
    async fn own_webhook(&self, tenant: &Tenant, names: &Names) -> ApiResult<Webhook> {
        let (owner, id) = (tenant.id, names.get("id"));
        let own = self.store.read(move |db| db.webhooks(owner)).await?;
        own.into_iter()
            .find(|webhook| webhook.id == id)
            .ok_or_else(|| Problem::not_found("webhook"))
    }
}

/// Adds a webhook, whose messages are signed as Standard Webhooks.
#[utoipa::path(post, path = "/v1/webhooks", request_body = NewWebhook, responses((status = 201, description = "Added", body = AddedWebhook)))]
pub async fn add_webhook(
    State(server): Shared,
    tenant: Tenant,
    JsonBody(new): JsonBody<NewWebhook>,
) -> ApiResult<(StatusCode, Json<AddedWebhook>)> {
    let url = parse_address(&new.url)?;
    let _turn = server.take_turn(&tenant, CostlyWork::Check).await?;
    check_address(&server.runner.route()?.grants, &url).await.map_err(Problem::invalid)?;
    let secret = new_secret();
    let sealed = server.vault()?.seal(&secret, &binding_for(tenant.id, "webhook", url.as_str()))?;
    use WebhookEvent::{BatchEnded, RunEnded, RunWaiting, ScheduleChanged, ScheduleFailed};
    let mut events = vec![RunEnded, RunWaiting, BatchEnded, ScheduleChanged, ScheduleFailed];
    events.retain(|event| new.events.is_empty() || new.events.contains(event));
    let id = random_hex::<16>();
    let webhook = Webhook { id: id.clone(), url: url.into(), events, disabled: false };
    let adding = server.store.write(tenant.id, move |db| {
        let has_room = db.webhooks(tenant.id)?.len() < MAX_WEBHOOKS;
        has_room.then(|| db.add_webhook(tenant.id, &webhook, &sealed)).transpose()
    });
    adding
        .await?
        .ok_or_else(|| Problem::conflict(format!("you have {MAX_WEBHOOKS} webhooks; delete some")))?;
    Ok((StatusCode::CREATED, Json(AddedWebhook { id, secret })))
}

/// Lists your webhooks.
#[utoipa::path(get, path = "/v1/webhooks", responses((status = 200, description = "The webhooks", body = Webhooks)))]
pub async fn list_webhooks(State(server): Shared, tenant: Tenant) -> ApiResult<Json<Webhooks>> {
    Ok(Json(Webhooks { webhooks: server.store.read(move |db| db.webhooks(tenant.id)).await? }))
}

/// Deletes a webhook, with the messages that it has yet to get.
#[utoipa::path(delete, path = "/v1/webhooks/{id}", params(("id" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_webhook(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<StatusCode> {
    let id = server.own_webhook(&tenant, &names).await?.id;
    server.store.write(tenant.id, move |db| db.remove_webhook(&id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Gives a webhook a new secret. For a day, its messages are signed with the old one too.
#[utoipa::path(post, path = "/v1/webhooks/{id}/rotate", params(("id" = String, Path)),
    responses((status = 200, description = "The new secret", body = AddedWebhook)))]
pub async fn rotate_webhook(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<Json<AddedWebhook>> {
    let Webhook { id, url, .. } = server.own_webhook(&tenant, &names).await?;
    let secret = new_secret();
    let (sealed, rotated) = (server.vault()?.seal(&secret, &binding_for(tenant.id, "webhook", &url))?, id.clone());
    server.store.write(tenant.id, move |db| db.rotate_webhook(&rotated, &sealed)).await?;
    Ok(Json(AddedWebhook { id, secret }))
}

/// Sends a `webhook.test` message, and turns a disabled webhook on again.
#[utoipa::path(post, path = "/v1/webhooks/{id}/test", params(("id" = String, Path)), responses((status = 202, description = "It will be sent")))]
pub async fn test_webhook(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<StatusCode> {
    let id = server.own_webhook(&tenant, &names).await?.id;
    tenant.quotas.check_storage(tenant.stored).map_err(|why| Problem::later(why, 3600))?;
    let testing = server.store.write(tenant.id, move |db| {
        db.test_webhook(tenant.id, &id)?;
        Ok(db.webhooks(tenant.id)?.iter().any(|webhook| webhook.id == id && !webhook.disabled))
    });
    if !testing.await? {
        return Err(Problem::later("the webhook has too many messages yet to take", 3600));
    }
    Ok(StatusCode::ACCEPTED)
}

/// Lists a webhook's last 50 messages, with what came of each.
#[utoipa::path(get, path = "/v1/webhooks/{id}/deliveries", params(("id" = String, Path)),
    responses((status = 200, description = "The deliveries", body = WebhookDeliveries)))]
pub async fn list_deliveries(
    State(server): Shared,
    tenant: Tenant,
    names: Names,
) -> ApiResult<Json<WebhookDeliveries>> {
    let id = server.own_webhook(&tenant, &names).await?.id;
    Ok(Json(WebhookDeliveries { deliveries: server.store.read(move |db| db.deliveries(&id)).await? }))
}

/// Sends a message again, with the same `webhook-id`.
#[utoipa::path(post, path = "/v1/webhooks/{id}/deliveries/{message}/resend", params(("id" = String, Path), ("message" = String, Path)),
    responses((status = 202, description = "It will be sent")))]
pub async fn resend_delivery(State(server): Shared, tenant: Tenant, names: Names) -> ApiResult<StatusCode> {
    let id = server.own_webhook(&tenant, &names).await?.id;
    let is_known = server
        .store
        .write(tenant.id, move |db| db.resend_delivery(&id, &names.get("message")))
        .await?;
    is_known.then_some(StatusCode::ACCEPTED).ok_or_else(|| Problem::not_found("message"))
}
