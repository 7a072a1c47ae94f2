//! Tenants, their tokens and their quotas.

use super::value::{Row, first, params};
use super::{Db, Spending, TenantId};
use crate::Choice;
use anyhow::ensure;
use bucle_core::{Count, Dollars, Size, random_hex, sha256};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(default)]
pub struct Quotas {
    /// Runs in progress at a time.
    #[schema(value_type = u64)]
    pub max_running: Count,
    /// Runs in the queue.
    #[schema(value_type = u64)]
    pub max_queued: Count,
    /// Bytes of plugins, files, results and traces.
    #[schema(value_type = u64)]
    pub max_storage: Size,
    /// US dollars per day, in UTC.
    #[schema(value_type = Option<f64>)]
    pub daily_cost: Option<Dollars>,
    /// Tokens per day, in UTC.
    #[schema(value_type = Option<u64>)]
    pub daily_tokens: Option<Count>,
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            max_running: Count(4),
            max_queued: Count(1000),
            max_storage: Size(5 << 30),
            daily_cost: None,
            daily_tokens: None,
        }
    }
}

impl Quotas {
    pub fn check_spending(&self, today: &Spending) -> Result<(), String> {
        let quota = match (self.daily_cost, self.daily_tokens) {
            (Some(most), _) if today.cost_usd >= most.0 => most.to_string(),
            (_, Some(most)) if today.tokens >= most.0 => format!("{most} tokens"),
            _ => return Ok(()),
        };
        Err(format!("the daily quota of {quota} is spent; it renews at midnight UTC"))
    }

    pub fn check_storage(&self, stored: u64) -> Result<(), String> {
        match stored <= self.max_storage.0 {
            true => Ok(()),
            false => {
                Err(format!("the storage quota of {} is used up; delete runs, files or plugins", self.max_storage))
            }
        }
    }
}

#[derive(Clone, Serialize)]
pub struct Tenant {
    #[serde(skip)]
    pub id: TenantId,
    #[serde(skip)]
    pub token_hash: String,
    pub name: String,
    pub quotas: Quotas,
    /// Imposed by the operator.
    pub policies: Vec<Choice>,
    pub stored: u64,
}

fn tenant(row: &Row) -> anyhow::Result<Tenant> {
    Ok(Tenant {
        id: row.get("id")?,
        token_hash: row.get("token_hash")?,
        name: row.get("name")?,
        quotas: row.json("quotas")?,
        policies: row.json("policies")?,
        stored: row.get::<i64>("stored")?.max(0) as u64,
    })
}

/// A token is 256 random bits, so a fast hash is enough to store it by.
fn new_token() -> (String, String) {
    let token = format!("bucle_{}", random_hex::<32>());
    (sha256(token.as_bytes()), token)
}

impl Db {
    /// Returns the token, which is not stored.
    pub fn add_tenant(&self, name: &str, quotas: &Quotas) -> anyhow::Result<String> {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        ensure!(is_plain && (1..=64).contains(&name.len()), "a tenant's name is 1 to 64 letters, digits, dots, - or _");
        let (hash, token) = new_token();
        let sql = "INSERT INTO tenants (name, token_hash, quotas) VALUES ($1, $2, $3) ON CONFLICT (name) DO NOTHING";
        let is_new = self.change(sql, params![name, hash, serde_json::to_string(quotas)?])?;
        ensure!(is_new, "there already is a tenant {name}; `bucle tenant rotate` gives it a new token");
        Ok(token)
    }

    pub fn rotate_token(&self, id: TenantId) -> anyhow::Result<String> {
        let (hash, token) = new_token();
        self.change("UPDATE tenants SET token_hash = $1 WHERE id = $2", params![hash, id])
            .map(|_| token)
    }

    pub fn update_tenant(&self, tenant: &Tenant) -> anyhow::Result<()> {
        let quotas = serde_json::to_string(&tenant.quotas)?;
        let policies = serde_json::to_string(&tenant.policies)?;
        self.change("UPDATE tenants SET quotas = $1, policies = $2 WHERE id = $3", params![quotas, policies, tenant.id])
            .map(drop)
    }

    /// Ends the tenant's access and its runs, and frees its name. What it has stored is left to be purged.
    pub fn remove_tenant(&self, id: TenantId) -> anyhow::Result<()> {
        self.change("DELETE FROM leases WHERE tenant = $1", params![id])?;
        let sql = "UPDATE tenants SET is_removed = 1, name = $2, token_hash = $2 WHERE id = $1";
        self.change(sql, params![id, format!("removed {id}")]).map(drop)
    }

    pub fn tenants(&self) -> anyhow::Result<Vec<Tenant>> {
        self.all("SELECT * FROM tenants WHERE is_removed = 0 ORDER BY name", params![], tenant)
    }

    pub fn tenant(&self, id: TenantId) -> anyhow::Result<Option<Tenant>> {
        self.one("SELECT * FROM tenants WHERE id = $1 AND is_removed = 0", params![id], tenant)
    }

    pub fn tenant_with_token(&self, token: &str) -> anyhow::Result<Option<Tenant>> {
        self.one("SELECT * FROM tenants WHERE token_hash = $1", params![sha256(token.as_bytes())], tenant)
    }

    pub fn token_hashes(&self) -> anyhow::Result<Vec<String>> {
        self.all("SELECT token_hash FROM tenants WHERE is_removed = 0", params![], first)
    }
}
