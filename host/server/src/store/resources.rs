//! What a tenant has besides runs: plugins, secrets and spending.

use super::{Db, TenantId, as_word, first, json, unsigned, word};
use crate::job::SecretKind;
use bucle_core::Usage;
use rusqlite::{Row, params};
use serde::{Serialize, de::DeserializeOwned};
use std::collections::BTreeMap;

/// What was spent on the model in one day.
#[derive(Default, Serialize, utoipa::ToSchema)]
pub struct Spending {
    /// In UTC, as 2030-12-31.
    pub day: String,
    pub model_calls: u64,
    pub tokens: u64,
    pub cost_usd: f64,
}

/// A secret, without its value.
#[derive(Serialize, utoipa::ToSchema)]
pub struct StoredSecret {
    pub name: String,
    pub origin: String,
    pub any_field: bool,
    pub kind: SecretKind,
    #[serde(skip)]
    pub sealed: Vec<u8>,
}

fn spending(row: &Row) -> anyhow::Result<Spending> {
    let model_calls = unsigned(row, "model_calls")?;
    let tokens = unsigned(row, "tokens")?;
    Ok(Spending { day: row.get("day")?, model_calls, tokens, cost_usd: row.get("cost_usd")? })
}

impl Db {
    pub fn add_plugin(
        &self,
        tenant: TenantId,
        digest: &str,
        info: &impl Serialize,
        bytes: usize,
    ) -> anyhow::Result<()> {
        let sql = "INSERT INTO plugins VALUES (?, ?, ?, ?, 0) ON CONFLICT DO UPDATE SET is_deleted = 0";
        self.change(sql, params![tenant, digest, serde_json::to_string(info)?, bytes as i64])
            .map(drop)
    }

    pub fn plugins<T: DeserializeOwned>(&self, tenant: TenantId) -> anyhow::Result<Vec<T>> {
        let sql = "SELECT info FROM plugins WHERE tenant = ? AND NOT is_deleted ORDER BY rowid DESC";
        self.all(sql, [tenant], |row| json(row, "info"))
    }

    pub fn plugin_digests(&self, tenant: TenantId) -> anyhow::Result<Vec<String>> {
        self.all("SELECT digest FROM plugins WHERE tenant = ? AND NOT is_deleted", [tenant], first)
    }

    pub fn remove_plugin(&self, tenant: TenantId, digest: &str) -> anyhow::Result<bool> {
        self.change("DELETE FROM plugin_names WHERE tenant = ? AND digest = ?", params![tenant, digest])?;
        let sql = "UPDATE plugins SET is_deleted = 1 WHERE tenant = ? AND digest = ? AND NOT is_deleted";
        self.change(sql, params![tenant, digest])
    }

    /// The digest for each of the tenant's names.
    pub fn plugin_names(&self, tenant: TenantId) -> anyhow::Result<BTreeMap<String, String>> {
        let sql = "SELECT name, digest FROM plugin_names WHERE tenant = ?";
        Ok(self.all(sql, [tenant], |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
    }

    /// False if the tenant has no such plugin.
    pub fn name_plugin(&self, tenant: TenantId, name: &str, digest: &str) -> anyhow::Result<bool> {
        let sql = "INSERT OR REPLACE INTO plugin_names
            SELECT tenant, ?, digest FROM plugins WHERE tenant = ? AND digest = ? AND NOT is_deleted";
        self.change(sql, params![name, tenant, digest])
    }

    pub fn remove_plugin_name(&self, tenant: TenantId, name: &str) -> anyhow::Result<bool> {
        self.change("DELETE FROM plugin_names WHERE tenant = ? AND name = ?", params![tenant, name])
    }

    pub fn put_secret(&self, tenant: TenantId, secret: &StoredSecret) -> anyhow::Result<()> {
        let StoredSecret { name, origin, any_field, kind, sealed } = secret;
        let sql = "INSERT OR REPLACE INTO secrets VALUES (?, ?, ?, ?, ?, ?)";
        self.change(sql, params![tenant, name, origin, any_field, sealed, as_word(kind)])
            .map(drop)
    }

    pub fn secrets(&self, tenant: TenantId) -> anyhow::Result<Vec<StoredSecret>> {
        self.all("SELECT * FROM secrets WHERE tenant = ? ORDER BY name", [tenant], |row| {
            Ok(StoredSecret {
                name: row.get("name")?,
                origin: row.get("origin")?,
                any_field: row.get("any_field")?,
                kind: word(row, "kind")?,
                sealed: row.get("sealed")?,
            })
        })
    }

    pub fn remove_secret(&self, tenant: TenantId, name: &str) -> anyhow::Result<bool> {
        self.change("DELETE FROM secrets WHERE tenant = ? AND name = ?", params![tenant, name])
    }

    pub fn add_spending(&self, tenant: TenantId, usage: &Usage) -> anyhow::Result<()> {
        let sql = "INSERT INTO spending SELECT id, date(), ?2, ?3, ?4 FROM tenants WHERE id = ?1 AND ?2 > 0 ON CONFLICT DO UPDATE
            SET model_calls = model_calls + ?2, tokens = tokens + ?3, cost_usd = round(cost_usd + ?4, 10)";
        let tokens = usage.tokens().min(u32::MAX.into()) as i64;
        self.change(sql, params![tenant, usage.model_calls as i64, tokens, usage.cost_usd.unwrap_or(0.0)])
            .map(drop)
    }

    pub fn spent_today(&self, tenant: TenantId) -> anyhow::Result<Spending> {
        Ok(self
            .one("SELECT * FROM spending WHERE tenant = ? AND day = date()", [tenant], spending)?
            .unwrap_or_default())
    }

    /// The latest days first.
    pub fn spending(&self, tenant: TenantId) -> anyhow::Result<Vec<Spending>> {
        self.all("SELECT * FROM spending WHERE tenant = ? ORDER BY day DESC LIMIT 90", [tenant], spending)
    }
}
