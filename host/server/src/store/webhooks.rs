//! Webhooks and their pending deliveries.

use super::{Db, TenantId, as_word, first, json, time, word};
use bucle_core::random_hex;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::time::{Duration, SystemTime};

/// How many settled deliveries are kept for each webhook, and how many of any state are listed.
const REMEMBERED: u32 = 50;
/// A webhook that falls this far behind is turned off. It is more than a batch has rows.
const MAX_MESSAGES: u32 = 20_000;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub enum WebhookEvent {
    #[serde(rename = "run.ended")]
    RunEnded,
    #[serde(rename = "run.waiting")]
    RunWaiting,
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
    /// In RFC 3339.
    created_at: String,
    state: DeliveryState,
    attempts: u32,
    /// What came of the last attempt.
    last_result: Option<String>,
    /// While it is pending; in RFC 3339.
    next_attempt_at: Option<String>,
}

#[derive(Clone)]
pub struct DueDelivery {
    pub id: String,
    pub webhook: String,
    pub tenant: TenantId,
    pub url: String,
    pub sealed_secret: Vec<u8>,
    pub attempts: usize,
    pub body: String,
}

impl Db {
    pub fn add_webhook(&self, tenant: TenantId, webhook: &Webhook, sealed_secret: &[u8]) -> anyhow::Result<()> {
        let sql = "INSERT INTO webhooks (id, tenant, url, events, sealed) VALUES (?, ?, ?, ?, ?)";
        let events = serde_json::to_string(&webhook.events)?;
        self.change(sql, params![webhook.id, tenant, webhook.url, events, sealed_secret])
            .map(drop)
    }

    pub fn webhooks(&self, tenant: TenantId) -> anyhow::Result<Vec<Webhook>> {
        self.all("SELECT * FROM webhooks WHERE tenant = ? ORDER BY rowid", [tenant], |row| {
            let events = json(row, "events")?;
            Ok(Webhook { id: row.get("id")?, url: row.get("url")?, events, disabled: row.get("is_disabled")? })
        })
    }

    pub fn remove_webhook(&self, id: &str) -> anyhow::Result<()> {
        self.change("DELETE FROM webhooks WHERE id = ?", [id]).map(drop)
    }

    fn owe(&self, tenant: TenantId, webhook: &str, event: WebhookEvent, data: &Value) -> anyhow::Result<()> {
        if self.change(
            "UPDATE webhooks SET is_disabled = 1 WHERE id = ? AND messages >= ?",
            params![webhook, MAX_MESSAGES],
        )? {
            return Ok(());
        }
        let timestamp = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let body = json!({"type": event, "timestamp": timestamp, "data": data}).to_string();
        let id = format!("msg_{}", random_hex::<16>());
        let sql = "INSERT INTO deliveries (id, webhook, tenant, event, body) VALUES (?, ?, ?, ?, ?)";
        self.change(sql, params![id, webhook, tenant, as_word(event), body]).map(drop)
    }

    /// Owes a delivery to each of the tenant's webhooks that wants this event.
    pub fn announce(&self, tenant: TenantId, event: WebhookEvent, data: Value) -> anyhow::Result<()> {
        let wanting = self
            .webhooks(tenant)?
            .into_iter()
            .filter(|hook| !hook.disabled && hook.events.contains(&event));
        wanting.into_iter().try_for_each(|hook| self.owe(tenant, &hook.id, event, &data))
    }

    pub fn test_webhook(&self, tenant: TenantId, id: &str) -> anyhow::Result<()> {
        self.change("UPDATE webhooks SET is_disabled = 0 WHERE id = ?", [id])?;
        self.owe(tenant, id, WebhookEvent::Test, &json!({"id": id}))
    }

    /// The newest first.
    pub fn deliveries(&self, webhook: &str) -> anyhow::Result<Vec<WebhookDelivery>> {
        let sql = "SELECT * FROM deliveries WHERE webhook = ? ORDER BY seq DESC LIMIT ?";
        self.all(sql, params![webhook, REMEMBERED], |row| {
            let state = word(row, "state")?;
            Ok(WebhookDelivery {
                id: row.get("id")?,
                event: word(row, "event")?,
                created_at: time(row, "created_at")?,
                state,
                attempts: row.get("attempts")?,
                last_result: row.get("last_result")?,
                next_attempt_at: Some(time(row, "due_at")?).filter(|_| state == DeliveryState::Pending),
            })
        })
    }

    /// For each webhook, the one that has been due for longest.
    pub fn due_deliveries(&self) -> anyhow::Result<Vec<DueDelivery>> {
        let sql = "SELECT deliveries.id, webhook, webhooks.tenant, url, sealed, attempts, body
            FROM webhooks CROSS JOIN deliveries ON seq = (
                SELECT seq FROM deliveries WHERE webhook = webhooks.id AND state = 'pending' AND due_at <= unixepoch()
                ORDER BY due_at, seq LIMIT 1
            ) WHERE NOT (SELECT is_removed FROM tenants WHERE id = webhooks.tenant)";
        self.all(sql, [], |row| {
            Ok(DueDelivery {
                id: first(row)?,
                webhook: row.get("webhook")?,
                tenant: row.get("tenant")?,
                url: row.get("url")?,
                sealed_secret: row.get("sealed")?,
                attempts: row.get::<_, u32>("attempts")? as usize,
                body: row.get("body")?,
            })
        })
    }

    /// A pending one is tried again after `pause`.
    pub fn note_attempt(
        &self,
        delivery: &DueDelivery,
        state: DeliveryState,
        result: &str,
        pause: Duration,
    ) -> anyhow::Result<()> {
        let transaction = self.0.unchecked_transaction()?;
        let sql = "UPDATE deliveries SET attempts = attempts + 1, state = ?, last_result = ?, due_at = unixepoch() + ?
            WHERE id = ?";
        self.change(sql, params![as_word(state), result, pause.as_secs() as i64, delivery.id])?;
        let sql = "DELETE FROM deliveries WHERE seq IN (
            SELECT seq FROM deliveries WHERE webhook = ? AND state IN ('delivered', 'failed')
            ORDER BY seq DESC LIMIT -1 OFFSET ?)";
        self.change(sql, params![delivery.webhook, REMEMBERED])?;
        Ok(transaction.commit()?)
    }

    pub fn disable_webhook(&self, id: &str) -> anyhow::Result<()> {
        self.change("UPDATE webhooks SET is_disabled = 1 WHERE id = ?", [id])?;
        self.change("UPDATE deliveries SET state = 'failed' WHERE webhook = ? AND state = 'pending'", [id])
            .map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Quotas, Store};
    use super::*;

    #[test]
    fn a_webhook_that_falls_far_behind_is_turned_off() {
        let folder = tempfile::tempdir().unwrap();
        let checking = |db: &mut Db| {
            db.add_tenant("ann", &Quotas::default())?;
            let webhook =
                Webhook { id: "w".into(), url: String::new(), events: vec![WebhookEvent::RunEnded], disabled: false };
            db.add_webhook(1, &webhook, b"")?;
            db.change("UPDATE webhooks SET messages = ?", [MAX_MESSAGES - 1])?;
            for is_off in [false, true] {
                db.announce(1, WebhookEvent::RunEnded, json!({}))?;
                assert_eq!((db.webhooks(1)?[0].disabled, db.deliveries("w")?.len()), (is_off, 1));
            }
            Ok(())
        };
        Store::open(folder.path()).unwrap().with(checking).unwrap();
    }
}
