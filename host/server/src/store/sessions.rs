//! The browsers that are signed in to the console.

use super::value::{first, params};
use super::{Db, Tenant};
use bucle_core::{random_hex, sha256};

/// In seconds.
const LIFETIME: u32 = 7 * 86_400;
/// Beyond these, a tenant's oldest ends.
const MAX_SESSIONS: u32 = 100;

impl Db {
    /// Returns the cookie's value, which is not stored.
    pub fn open_session(&self, tenant: &Tenant) -> anyhow::Result<String> {
        let sql = "DELETE FROM sessions WHERE tenant = $1 AND hash NOT IN (
            SELECT hash FROM sessions WHERE tenant = $1 ORDER BY expires_at DESC LIMIT $2)";
        self.change(sql, params![tenant.id, MAX_SESSIONS - 1])?;
        let key = random_hex::<32>();
        let sql = "INSERT INTO sessions VALUES ($1, $2, $3, unixepoch() + $4)";
        self.change(sql, params![sha256(key.as_bytes()), tenant.id, tenant.token_hash, LIFETIME])?;
        Ok(key)
    }

    pub fn close_session(&self, key: &str) -> anyhow::Result<()> {
        self.change("DELETE FROM sessions WHERE hash = $1", params![sha256(key.as_bytes())])
            .map(drop)
    }

    pub fn tenant_with_session(&self, key: &str) -> anyhow::Result<Option<Tenant>> {
        let sql =
            "SELECT id FROM sessions JOIN tenants USING (token_hash) WHERE hash = $1 AND expires_at > unixepoch()";
        self.one(sql, params![sha256(key.as_bytes())], first)?
            .map_or(Ok(None), |id| self.tenant(id))
    }
}
