//! Webhooks and their pending deliveries.

use super::value::{as_word, params};
use super::{Db, TenantId, Topic};
use bucle_core::random_hex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::time::{Duration, SystemTime};

/// How many settled deliveries are kept for each webhook, and how many of any state are listed.
const REMEMBERED: u32 = 50;
/// A webhook that falls this far behind is turned off. It is more than a batch has rows.
const MAX_MESSAGES: u32 = 20_000;
/// In seconds. An attempt that has not been noted by then is made again.
const ATTEMPT_TIME: u32 = 45;
/// How long messages are also signed with the secret before the last, in seconds.
const ROTATION_TIME: u32 = 86_400;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub enum WebhookEvent {
    #[serde(rename = "run.ended")]
    RunEnded,
    #[serde(rename = "run.waiting")]
    RunWaiting,
    #[serde(rename = "batch.ended")]
    BatchEnded,
    #[serde(rename = "schedule.changed")]
    ScheduleChanged,
    #[serde(rename = "schedule.failed")]
    ScheduleFailed,
    /// Sent when you ask for it, whatever events the webhook has.
    #[serde(rename = "webhook.test")]
    Test,
}

#[derive(Clone, Serialize, utoipa::ToSchema)]
pub struct Webhook {
    pub id: String,
    pub url: String,
    pub events: Vec<WebhookEvent>,
    /// Its address answered 410, or it fell too far behind. A test turns it on again.
    pub disabled: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryState {
    Pending,
    Delivered,
    Failed,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct WebhookDelivery {
    /// The `webhook-id` header of each attempt.
    id: String,
    event: WebhookEvent,
    /// The id of the run, batch or schedule that it tells of.
    about: Option<String>,
    /// In RFC 3339.
    created_at: String,
    state: DeliveryState,
    attempts: u32,
    /// What came of the last attempt.
    last_result: Option<String>,
    /// While it is pending; in RFC 3339.
    next_attempt_at: Option<String>,
}

pub struct DueDelivery {
    pub id: String,
    pub url: String,
    /// Two while a secret rotates.
    pub sealed_secrets: Vec<Vec<u8>>,
    pub attempts: usize,
    pub body: String,
}

/// What came of sending a message. A pending one is tried again after `pause`.
pub struct Attempt {
    pub delivery: String,
    pub state: DeliveryState,
    pub result: String,
    pub pause: Duration,
    /// The receiver wants no more.
    pub is_gone: bool,
}

impl Db {
    pub fn add_webhook(&self, tenant: TenantId, webhook: &Webhook, sealed_secret: &[u8]) -> anyhow::Result<()> {
        let sql = "INSERT INTO webhooks (id, tenant, url, events, sealed, position)
            SELECT $1, $2, $3, $4, $5, coalesce(max(position), 0) + 1 FROM webhooks WHERE tenant = $2";
        let events = serde_json::to_string(&webhook.events)?;
        self.change(sql, params![webhook.id, tenant, webhook.url, events, sealed_secret])
            .map(drop)
    }

    pub fn webhooks(&self, tenant: TenantId) -> anyhow::Result<Vec<Webhook>> {
        self.all("SELECT * FROM webhooks WHERE tenant = $1 ORDER BY position", params![tenant], |row| {
            let events = row.json("events")?;
            Ok(Webhook { id: row.get("id")?, url: row.get("url")?, events, disabled: row.get("is_disabled")? })
        })
    }

    pub fn rotate_webhook(&self, id: &str, sealed_secret: &[u8]) -> anyhow::Result<()> {
        let sql = "UPDATE webhooks SET former_sealed = sealed, sealed = $1, rotated_at = unixepoch() WHERE id = $2";
        self.change(sql, params![sealed_secret, id]).map(drop)
    }

    pub fn remove_webhook(&self, id: &str) -> anyhow::Result<()> {
        self.change("DELETE FROM webhooks WHERE id = $1", params![id]).map(drop)
    }

    fn owe(&self, tenant: TenantId, webhook: &str, event: WebhookEvent, data: &Value) -> anyhow::Result<()> {
        let sql = "UPDATE webhooks SET is_disabled = 1 WHERE id = $1 AND messages >= $2";
        if self.change(sql, params![webhook, MAX_MESSAGES])? {
            return Ok(());
        }
        let timestamp = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let body = json!({"type": event, "timestamp": timestamp, "data": data}).to_string();
        let id = format!("msg_{}", random_hex::<16>());
        self.signal(Topic::Deliveries);
        self.insert(
            "deliveries (id, webhook, tenant, event, body)",
            [params![id, webhook, tenant, as_word(event), body]],
        )
    }

    /// Owes a delivery to each of the tenant's webhooks that wants this event.
    pub fn announce(&self, tenant: TenantId, event: WebhookEvent, data: Value) -> anyhow::Result<()> {
        let wants = |hook: &Webhook| !hook.disabled && hook.events.contains(&event);
        self.webhooks(tenant)?
            .into_iter()
            .filter(wants)
            .try_for_each(|hook| self.owe(tenant, &hook.id, event, &data))
    }

    pub fn test_webhook(&self, tenant: TenantId, id: &str) -> anyhow::Result<()> {
        self.change("UPDATE webhooks SET is_disabled = 0 WHERE id = $1", params![id])?;
        self.owe(tenant, id, WebhookEvent::Test, &json!({"id": id}))
    }

    /// With its first `webhook-id`, and a new round of attempts. False if there is no such message.
    pub fn resend_delivery(&self, webhook: &str, id: &str) -> anyhow::Result<bool> {
        self.signal(Topic::Deliveries);
        let sql = "UPDATE deliveries SET state = 'pending', attempts = 0, due_at = unixepoch() WHERE webhook = $1 AND id = $2";
        self.change(sql, params![webhook, id])
    }

    /// The newest first.
    pub fn deliveries(&self, webhook: &str) -> anyhow::Result<Vec<WebhookDelivery>> {
        let sql = "SELECT * FROM deliveries WHERE webhook = $1 ORDER BY seq DESC LIMIT $2";
        self.all(sql, params![webhook, REMEMBERED], |row| {
            let state = row.word("state")?;
            let (event, body): (_, Value) = (row.word("event")?, row.json("body")?);
            Ok(WebhookDelivery {
                id: row.get("id")?,
                event,
                about: body["data"]["id"].as_str().filter(|_| event != WebhookEvent::Test).map(String::from),
                created_at: row.time("created_at")?,
                state,
                attempts: row.get("attempts")?,
                last_result: row.get("last_result")?,
                next_attempt_at: Some(row.time("due_at")?).filter(|_| state == DeliveryState::Pending),
            })
        })
    }

    /// Those with a message that is due.
    pub fn due_webhooks(&self) -> anyhow::Result<Vec<(TenantId, String)>> {
        let sql = "SELECT tenant, id FROM webhooks WHERE tenant IN (SELECT id FROM tenants WHERE is_removed = 0)
            AND EXISTS (SELECT 1 FROM deliveries WHERE webhook = webhooks.id AND state = 'pending' AND due_at <= unixepoch())";
        self.all(sql, params![], |row| Ok((row.get("tenant")?, row.get("id")?)))
    }

    /// Those that have been due for longest. No other replica takes them meanwhile.
    pub fn claim_deliveries(&self, webhook: &str, most: u32) -> anyhow::Result<Vec<DueDelivery>> {
        let sql = "SELECT url, sealed, CASE WHEN rotated_at > unixepoch() - $2 THEN former_sealed END AS former
            FROM webhooks WHERE id = $1";
        let found = self.one(sql, params![webhook, ROTATION_TIME], |row| {
            let secrets = [Some(row.get("sealed")?), row.get("former")?];
            Ok((row.get::<String>("url")?, Vec::from_iter(secrets.into_iter().flatten())))
        })?;
        let Some((url, sealed_secrets)) = found else { return Ok(Vec::new()) };
        let sql = "UPDATE deliveries SET due_at = unixepoch() + $3 WHERE seq IN (
            SELECT seq FROM deliveries WHERE webhook = $1 AND state = 'pending' AND due_at <= unixepoch()
            ORDER BY due_at, seq LIMIT $2) RETURNING id, attempts, body";
        self.all(sql, params![webhook, most, ATTEMPT_TIME], |row| {
            let (url, sealed_secrets) = (url.clone(), sealed_secrets.clone());
            Ok(DueDelivery {
                id: row.get("id")?,
                url,
                sealed_secrets,
                attempts: row.get("attempts")?,
                body: row.get("body")?,
            })
        })
    }

    pub fn note_attempts(&self, webhook: &str, attempts: &[Attempt]) -> anyhow::Result<()> {
        let sql =
            "UPDATE deliveries SET attempts = attempts + 1, state = $1, last_result = $2, due_at = unixepoch() + $3
            WHERE id = $4 AND state = 'pending'";
        for Attempt { delivery, state, result, pause, .. } in attempts {
            self.change(sql, params![as_word(state), result, pause.as_secs(), delivery])?;
        }
        if attempts.iter().any(|attempt| attempt.is_gone) {
            self.change("UPDATE webhooks SET is_disabled = 1 WHERE id = $1", params![webhook])?;
            self.change(
                "UPDATE deliveries SET state = 'failed' WHERE webhook = $1 AND state = 'pending'",
                params![webhook],
            )?;
        }
        let sql = "DELETE FROM deliveries WHERE seq IN (
            SELECT seq FROM deliveries WHERE webhook = $1 AND state IN ('delivered', 'failed')
            ORDER BY seq DESC LIMIT $3 OFFSET $2)";
        self.change(sql, params![webhook, REMEMBERED, MAX_MESSAGES]).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Location, Quotas, Store};
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_webhook_that_falls_far_behind_is_turned_off() {
        let folder = tempfile::tempdir().unwrap();
        let checking = |db: &Db| {
            db.add_tenant("ann", &Quotas::default())?;
            let webhook =
                Webhook { id: "w".into(), url: String::new(), events: vec![WebhookEvent::RunEnded], disabled: false };
            db.add_webhook(1, &webhook, b"")?;
            db.change("UPDATE webhooks SET messages = $1", params![MAX_MESSAGES - 1])?;
            for is_off in [false, true] {
                db.announce(1, WebhookEvent::RunEnded, json!({}))?;
                assert_eq!((db.webhooks(1)?[0].disabled, db.deliveries("w")?.len()), (is_off, 1));
            }
            Ok(())
        };
        let store = Store::open(&Location::Folder(folder.path().into())).await.unwrap();
        store.transact(checking).await.unwrap();
    }
}
