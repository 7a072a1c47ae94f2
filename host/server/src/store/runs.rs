//! Runs, as their tenant reads them.

use super::{Db, TenantId, first, json, time, unsigned};
use crate::job::Job;
use bucle_core::Outcome;
use rusqlite::{Row, params};
use serde::Serialize;

/// A page of runs ends early once it is this large.
const PAGE_BYTES: u64 = 8 << 20;

pub struct RunRow {
    pub id: String,
    pub job: Job,
    pub outcome: Option<Outcome>,
    pub created_at: String,
    pub has_begun: bool,
    pub is_expired: bool,
    pub batch: Option<PlaceInBatch>,
}

/// The row of a batch that a run stands for.
#[derive(Clone, Serialize, utoipa::ToSchema)]
pub struct PlaceInBatch {
    /// The batch's id.
    pub id: String,
    /// Counts the rows from 1.
    pub row: u32,
    /// Where a person finds it in the file.
    pub line: u32,
}

fn run(row: &Row) -> anyhow::Result<RunRow> {
    let place = |id| anyhow::Ok(PlaceInBatch { id, row: row.get("batch_row")?, line: row.get("batch_line")? });
    Ok(RunRow {
        id: row.get("id")?,
        job: json(row, "job")?,
        outcome: json(row, "outcome")?,
        created_at: time(row, "created_at")?,
        has_begun: row.get::<_, String>("state")? != "queued",
        is_expired: row.get("is_expired")?,
        batch: row.get::<_, Option<String>>("batch")?.map(place).transpose()?,
    })
}

fn id_and_size(row: &Row) -> anyhow::Result<(String, u64)> {
    Ok((first(row)?, unsigned(row, "row_bytes")?))
}

impl Db {
    pub fn remove_run(&self, id: &str) -> anyhow::Result<bool> {
        self.change("DELETE FROM runs WHERE id = ? AND state = 'finished'", [id])
    }

    pub fn run(&self, tenant: TenantId, id: &str) -> anyhow::Result<Option<RunRow>> {
        self.one("SELECT * FROM runs WHERE tenant = ? AND id = ?", params![tenant, id], run)
    }

    /// The newest first, from the one before `before`. Also says whether there are more.
    pub fn runs(&self, tenant: TenantId, before: Option<&str>, most: u32) -> anyhow::Result<(Vec<RunRow>, bool)> {
        let sql = "SELECT id, row_bytes FROM runs WHERE tenant = ?1
            AND (?2 IS NULL OR seq < (SELECT seq FROM runs WHERE tenant = ?1 AND id = ?2)) ORDER BY seq DESC LIMIT ?3";
        self.page(tenant, &self.all(sql, params![tenant, before, most + 1], id_and_size)?, most)
    }

    /// The last run of each row, from the row after `after`.
    pub fn runs_of_batch(
        &self,
        tenant: TenantId,
        batch: &str,
        after: u32,
        most: u32,
    ) -> anyhow::Result<(Vec<RunRow>, bool)> {
        let sql = "SELECT id, row_bytes FROM runs WHERE batch = ? AND batch_row > ? AND row_status IS NOT 'replaced'
            ORDER BY batch_row LIMIT ?";
        self.page(tenant, &self.all(sql, params![batch, after, most + 1], id_and_size)?, most)
    }

    fn page(&self, tenant: TenantId, listed: &[(String, u64)], most: u32) -> anyhow::Result<(Vec<RunRow>, bool)> {
        let mut page = Vec::new();
        let mut bytes = 0;
        for (id, size) in listed.iter().take(most as usize) {
            page.extend(self.run(tenant, id)?);
            bytes += size;
            if bytes > PAGE_BYTES {
                break;
            }
        }
        let has_more = page.len() < listed.len();
        Ok((page, has_more))
    }
}
