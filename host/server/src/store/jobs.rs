//! Requests that a tenant keeps by name, with their earlier versions.

use super::value::{Row, first, params};
use super::{Db, TenantId};
use serde_json::Value;

const MAX_JOBS: u32 = 100;
const MAX_VERSIONS: u32 = 20;

pub struct SavedJob {
    pub name: String,
    pub version: u32,
    pub stored_at: String,
    pub request: Value,
}

fn saved_job(row: &Row) -> anyhow::Result<SavedJob> {
    let (name, version) = (row.get("name")?, row.get("version")?);
    Ok(SavedJob { name, version, stored_at: row.time("stored_at")?, request: row.json("request")? })
}

impl Db {
    /// The latest version of each.
    pub fn jobs(&self, tenant: TenantId) -> anyhow::Result<Vec<SavedJob>> {
        let sql = "SELECT * FROM jobs AS own WHERE tenant = $1
            AND version = (SELECT max(version) FROM jobs WHERE tenant = $1 AND name = own.name) ORDER BY name";
        self.all(sql, params![tenant], saved_job)
    }

    /// The latest first.
    pub fn job_versions(&self, tenant: TenantId, name: &str, most: u32) -> anyhow::Result<Vec<SavedJob>> {
        let sql = "SELECT * FROM jobs WHERE tenant = $1 AND name = $2 ORDER BY version DESC LIMIT $3";
        self.all(sql, params![tenant, name, most], saved_job)
    }

    /// With `replaces`, that must be the latest version, or 0 where there is none. The inner error is for the tenant.
    pub fn save_job(
        &self,
        tenant: TenantId,
        name: &str,
        request: &Value,
        replaces: Option<u32>,
    ) -> anyhow::Result<Result<(), String>> {
        let latest = self.job_versions(tenant, name, 1)?.pop();
        if latest.as_ref().is_some_and(|latest| latest.request == *request) {
            return Ok(Ok(()));
        }
        let version = latest.map_or(0, |latest| latest.version);
        let count = self.one("SELECT count(DISTINCT name) FROM jobs WHERE tenant = $1", params![tenant], first)?;
        match replaces.filter(|expected| *expected != version) {
            Some(0) => return Ok(Err(format!("you already have a job called {name}"))),
            Some(_) => return Ok(Err("the job has been changed meanwhile; open it again".into())),
            None if version == 0 && count >= Some(MAX_JOBS) => {
                return Ok(Err(format!("you have {MAX_JOBS} jobs; delete some")));
            }
            None => {}
        }
        let text = request.to_string();
        self.insert(
            "jobs (tenant, name, version, bytes, request)",
            [params![tenant, name, version + 1, text.len(), text]],
        )?;
        let sql = "DELETE FROM jobs WHERE tenant = $1 AND name = $2 AND version <= $3";
        self.change(sql, params![tenant, name, (version + 1).saturating_sub(MAX_VERSIONS)])
            .map(|_| Ok(()))
    }

    pub fn remove_job(&self, tenant: TenantId, name: &str) -> anyhow::Result<bool> {
        self.change("DELETE FROM jobs WHERE tenant = $1 AND name = $2", params![tenant, name])
    }
}
