use super::{Db, Tenant, TenantId, first, json, unsigned};
use crate::domain::{Code, Outcome, Usage, random_hex};
use crate::server::job::Job;
use anyhow::Context;
use rusqlite::{Row, params};

/// What a row costs beyond its JSON, indexes included.
const ROW_OVERHEAD: usize = 500;

pub struct NewRun {
    pub job: Job,
    pub idempotency_key: Option<String>,
    pub request_hash: String,
    /// Policies that the operator imposes, which its trace will need too.
    pub imposed: Vec<String>,
}

pub enum Queued {
    /// Now, or by an earlier request with this key.
    As(String),
    KeyReused,
    QueueFull,
}

pub struct RunRow {
    pub id: String,
    pub job: Job,
    pub outcome: Option<Outcome>,
    pub created_at: u64,
    pub has_begun: bool,
    pub is_expired: bool,
}

/// A run that was in progress when the last server stopped.
pub struct LeftRunning {
    pub id: String,
    pub tenant: TenantId,
    pub attempt: Option<String>,
    pub is_cancelled: bool,
}

fn run(row: &Row) -> anyhow::Result<RunRow> {
    let job = json(row, "job")?;
    let outcome = json(row, "outcome")?;
    let created_at = unsigned(row, "created_at")?;
    Ok(RunRow {
        id: row.get("id")?,
        job,
        outcome,
        created_at,
        has_begun: row.get::<_, String>("state")? != "queued",
        is_expired: row.get("is_expired")?,
    })
}

impl Db {
    pub fn earlier_request(&self, tenant: TenantId, key: Option<&str>, hash: &str) -> anyhow::Result<Option<Queued>> {
        self.one(
            "SELECT id, request_hash FROM runs WHERE tenant = ? AND idempotency_key = ?",
            params![tenant, key],
            |row| Ok(if row.get::<_, String>(1)? == hash { Queued::As(row.get(0)?) } else { Queued::KeyReused }),
        )
    }

    pub fn queue_run(&self, tenant: &Tenant, new: &NewRun) -> anyhow::Result<Queued> {
        let transaction = self.0.unchecked_transaction()?;
        if let Some(earlier) = self.earlier_request(tenant.id, new.idempotency_key.as_deref(), &new.request_hash)? {
            return Ok(earlier);
        }
        let queued: Option<i64> =
            self.one("SELECT count(*) FROM runs WHERE state = 'queued' AND tenant = ?", [tenant.id], first)?;
        if queued.unwrap_or(0) as u64 >= tenant.quotas.max_queued.0 {
            return Ok(Queued::QueueFull);
        }
        let id = random_hex::<16>();
        let job = serde_json::to_string(&new.job)?;
        let sql =
            "INSERT INTO runs (id, tenant, idempotency_key, request_hash, job, row_bytes) VALUES (?, ?, ?, ?, ?, ?)";
        self.change(
            sql,
            params![id, tenant.id, new.idempotency_key, new.request_hash, job, (job.len() + ROW_OVERHEAD) as i64],
        )?;
        let seq = self.0.last_insert_rowid();
        for digest in new
            .job
            .policies
            .iter()
            .chain([&new.job.goal])
            .map(|choice| &choice.digest)
            .chain(&new.imposed)
        {
            self.change("INSERT INTO run_plugins VALUES (?, ?) ON CONFLICT DO NOTHING", params![seq, digest])?;
        }
        transaction.commit()?;
        Ok(Queued::As(id))
    }

    pub fn start_next_run(&self, tenant: TenantId) -> anyhow::Result<Option<String>> {
        let sql = "UPDATE runs SET state = 'running'
            WHERE seq = (SELECT min(seq) FROM runs WHERE state = 'queued' AND tenant = ?) RETURNING id";
        self.one(sql, [tenant], first)
    }

    /// Does nothing to a run that has ended already. `unrecorded` is spending that has not been added yet.
    pub fn finish_run(&self, id: &str, outcome: &Outcome, trace_bytes: u64, unrecorded: &Usage) -> anyhow::Result<()> {
        let transaction = self.0.unchecked_transaction()?;
        let sql = "UPDATE runs SET state = 'finished', finished_at = unixepoch(), attempt = NULL, outcome = ?1, trace_bytes = ?2,
            row_bytes = row_bytes + length(?1) WHERE id = ?3 AND state != 'finished' RETURNING tenant";
        if let Some(tenant) = self.one(sql, params![serde_json::to_string(outcome)?, trace_bytes as i64, id], first)? {
            self.add_spending(tenant, unrecorded)?;
        }
        Ok(transaction.commit()?)
    }

    /// A queued run ends here. One in progress is only marked.
    pub fn cancel_run(&self, id: &str) -> anyhow::Result<()> {
        let state: Option<String> =
            self.one("UPDATE runs SET is_cancelled = 1 WHERE id = ? RETURNING state", [id], first)?;
        match state.as_deref() {
            Some("queued") => {
                self.finish_run(id, &Code::Cancelled.because("the run was cancelled").into(), 0, &Usage::default())
            }
            _ => Ok(()),
        }
    }

    pub fn is_cancelled(&self, id: &str) -> anyhow::Result<bool> {
        self.one("SELECT is_cancelled FROM runs WHERE id = ?", [id], first)?
            .context("there is no such run")
    }

    #[cfg(feature = "temporal")]
    pub fn set_attempt(&self, id: &str, attempt: Option<&str>) -> anyhow::Result<()> {
        self.change("UPDATE runs SET attempt = ? WHERE id = ?", params![attempt, id]).map(drop)
    }

    pub fn remove_run(&self, id: &str) -> anyhow::Result<bool> {
        self.change("DELETE FROM runs WHERE id = ? AND state = 'finished'", [id])
    }

    pub fn running(&self) -> anyhow::Result<Vec<LeftRunning>> {
        self.all("SELECT id, tenant, attempt, is_cancelled FROM runs WHERE state = 'running'", [], |row| {
            Ok(LeftRunning { id: row.get(0)?, tenant: row.get(1)?, attempt: row.get(2)?, is_cancelled: row.get(3)? })
        })
    }

    pub fn job(&self, id: &str) -> anyhow::Result<Option<Job>> {
        self.one("SELECT job FROM runs WHERE id = ?", [id], |row| json(row, "job"))
    }

    pub fn run(&self, tenant: TenantId, id: &str) -> anyhow::Result<Option<RunRow>> {
        self.one("SELECT * FROM runs WHERE tenant = ? AND id = ?", params![tenant, id], run)
    }

    /// The newest first, from the one before `before`. A page ends early once it is large.
    pub fn runs(&self, tenant: TenantId, before: Option<&str>, most: u32) -> anyhow::Result<(Vec<RunRow>, bool)> {
        const PAGE_BYTES: u64 = 8 << 20;
        let sql = "SELECT id, row_bytes FROM runs WHERE tenant = ?1
            AND (?2 IS NULL OR seq < (SELECT seq FROM runs WHERE tenant = ?1 AND id = ?2)) ORDER BY seq DESC LIMIT ?3";
        let listed = self.all(sql, params![tenant, before, most + 1], |row| {
            Ok((first::<String>(row)?, unsigned(row, "row_bytes")?))
        })?;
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

    /// For each tenant that has any: its name, and how many runs are queued.
    pub fn queue_lengths(&self) -> anyhow::Result<Vec<(String, i64)>> {
        let sql =
            "SELECT name, count(*) FROM runs JOIN tenants ON tenants.id = tenant WHERE state = 'queued' GROUP BY name";
        self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }
}
