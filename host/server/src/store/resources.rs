//! A tenant's secrets and spending.

use super::value::{Row, as_word, params};
use super::{Db, TenantId};
use crate::job::SecretKind;
use bucle_core::Usage;
use serde::Serialize;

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
    // Sums of fractions drift in their last digits.
    let cost_usd = (row.get::<f64>("cost_usd")? * 1e10).round() / 1e10;
    Ok(Spending { day: row.get("day")?, model_calls: row.get("model_calls")?, tokens: row.get("tokens")?, cost_usd })
}

fn today() -> String {
    jiff::Timestamp::now().strftime("%F").to_string()
}

impl Db {
    pub fn put_secret(&self, tenant: TenantId, secret: &StoredSecret) -> anyhow::Result<()> {
        let StoredSecret { name, origin, any_field, kind, sealed } = secret;
        self.remove_secret(tenant, name)?;
        let row = params![tenant, name, origin, any_field, sealed[..], as_word(kind)];
        self.insert("secrets (tenant, name, origin, any_field, sealed, kind)", [row])
    }

    pub fn secrets(&self, tenant: TenantId) -> anyhow::Result<Vec<StoredSecret>> {
        self.all("SELECT * FROM secrets WHERE tenant = $1 ORDER BY name", params![tenant], |row| {
            Ok(StoredSecret {
                name: row.get("name")?,
                origin: row.get("origin")?,
                any_field: row.get("any_field")?,
                kind: row.word("kind")?,
                sealed: row.get("sealed")?,
            })
        })
    }

    pub fn remove_secret(&self, tenant: TenantId, name: &str) -> anyhow::Result<bool> {
        self.change("DELETE FROM secrets WHERE tenant = $1 AND name = $2", params![tenant, name])
    }

    pub(super) fn add_spending(&self, tenant: TenantId, usage: &Usage) -> anyhow::Result<()> {
        if usage.model_calls == 0 {
            return Ok(());
        }
        let sql = "INSERT INTO spending VALUES ($1, $2, $3, $4, $5) ON CONFLICT (tenant, day) DO UPDATE
            SET model_calls = spending.model_calls + $3, tokens = spending.tokens + $4, cost_usd = spending.cost_usd + $5";
        let tokens = usage.tokens().min(u32::MAX.into());
        self.change(sql, params![tenant, today(), usage.model_calls, tokens, usage.cost_usd.unwrap_or(0.0)])
            .map(drop)
    }

    pub fn spent_today(&self, tenant: TenantId) -> anyhow::Result<Spending> {
        let sql = "SELECT * FROM spending WHERE tenant = $1 AND day = $2";
        Ok(self.one(sql, params![tenant, today()], spending)?.unwrap_or_default())
    }

    /// The latest days first.
    pub fn spending(&self, tenant: TenantId) -> anyhow::Result<Vec<Spending>> {
        self.all("SELECT * FROM spending WHERE tenant = $1 ORDER BY day DESC LIMIT 90", params![tenant], spending)
    }
}
