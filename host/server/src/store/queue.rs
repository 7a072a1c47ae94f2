//! The run queue: enqueueing, claiming and finishing.

use super::{Db, Tenant, TenantId, WebhookEvent, first};
use crate::job::Job;
use anyhow::Context;
use bucle_core::text::clip;
use bucle_core::{Code, Outcome, Usage, random_hex};
use rusqlite::params;
use serde_json::json;

/// What a row costs beyond its JSON, indexes included.
const ROW_OVERHEAD: usize = 500;

/// What comes with a request, besides its job.
#[derive(Clone, Default)]
pub struct Submission {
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
    /// It could enter a row twice, and why.
    Unsafe(String),
}

/// A run that was in progress when the last server stopped.
pub struct LeftRunning {
    pub id: String,
    pub tenant: TenantId,
    pub attempt: Option<String>,
    pub is_cancelled: bool,
}

impl Db {
    /// Runs and batches share their keys.
    pub fn earlier_request(&self, tenant: TenantId, submission: &Submission) -> anyhow::Result<Option<Queued>> {
        let sql = "SELECT id, request_hash FROM runs WHERE tenant = ?1 AND idempotency_key = ?2
            UNION ALL SELECT id, request_hash FROM batches WHERE tenant = ?1 AND idempotency_key = ?2";
        self.one(sql, params![tenant, submission.idempotency_key], |row| {
            let is_same = row.get::<_, String>(1)? == submission.request_hash;
            Ok(if is_same { Queued::As(row.get(0)?) } else { Queued::KeyReused })
        })
    }

    pub(super) fn has_room_for(&self, tenant: &Tenant, runs: usize) -> anyhow::Result<bool> {
        let sql = "SELECT count(*) FROM runs WHERE state = 'queued' AND tenant = ?";
        let queued: i64 = self.one(sql, [tenant.id], first)?.unwrap_or(0);
        Ok(queued as u64 + runs as u64 <= tenant.quotas.max_queued.0)
    }

    pub(super) fn insert_run(&self, tenant: TenantId, job: &Job, submission: &Submission) -> anyhow::Result<String> {
        let Submission { idempotency_key, request_hash, imposed } = submission;
        let id = random_hex::<16>();
        let stored = serde_json::to_string(job)?;
        let bytes = (stored.len() + ROW_OVERHEAD) as i64;
        let sql =
            "INSERT INTO runs (id, tenant, idempotency_key, request_hash, job, row_bytes) VALUES (?, ?, ?, ?, ?, ?)";
        self.change(sql, params![id, tenant, idempotency_key, request_hash, stored, bytes])?;
        let seq = self.0.last_insert_rowid();
        let chosen = job.policies.iter().chain([&job.goal]).map(|choice| &choice.digest);
        for digest in chosen.chain(job.goal.delegates.values()).chain(imposed) {
            self.change("INSERT INTO run_plugins VALUES (?, ?) ON CONFLICT DO NOTHING", params![seq, digest])?;
        }
        Ok(id)
    }

    pub fn queue_run(&self, tenant: &Tenant, job: &Job, submission: &Submission) -> anyhow::Result<Queued> {
        let transaction = self.0.unchecked_transaction()?;
        if let Some(earlier) = self.earlier_request(tenant.id, submission)? {
            return Ok(earlier);
        }
        if !self.has_room_for(tenant, 1)? {
            return Ok(Queued::QueueFull);
        }
        let id = self.insert_run(tenant.id, job, submission)?;
        transaction.commit()?;
        Ok(Queued::As(id))
    }

    pub fn start_next_run(&self, tenant: TenantId) -> anyhow::Result<Option<String>> {
        let sql = "UPDATE runs SET state = 'running'
            WHERE seq = (SELECT seq FROM startable_runs WHERE tenant = ? ORDER BY seq LIMIT 1) RETURNING id";
        self.one(sql, [tenant], first)
    }

    /// Does nothing to a run that has ended already. `unrecorded` is spending that has not been added yet.
    pub fn finish_run(&self, id: &str, outcome: &Outcome, trace_bytes: u64, unrecorded: &Usage) -> anyhow::Result<()> {
        let transaction = self.0.unchecked_transaction()?;
        if let Some(tenant) = self.end_run(id, outcome, trace_bytes)? {
            self.add_spending(tenant, unrecorded)?;
        }
        Ok(transaction.commit()?)
    }

    /// Within a transaction, so that no ending lacks its webhooks. Returns whose run it was.
    pub(super) fn end_run(&self, id: &str, outcome: &Outcome, trace_bytes: u64) -> anyhow::Result<Option<TenantId>> {
        let sql = "UPDATE runs SET state = 'finished', finished_at = unixepoch(), attempt = NULL, outcome = ?1,
            trace_bytes = ?2, row_bytes = row_bytes + octet_length(?1)
            WHERE id = ?3 AND state != 'finished' RETURNING tenant, batch, batch_row";
        let ended = self.one(sql, params![serde_json::to_string(outcome)?, trace_bytes as i64, id], |row| {
            Ok((row.get(0)?, row.get::<_, Option<String>>(1)?, row.get::<_, Option<u32>>(2)?))
        })?;
        let Some((tenant, batch, row)) = ended else { return Ok(None) };
        let facts = json!({
            "id": id, "status": outcome.status, "code": outcome.code, "message": clip(&outcome.message, 2000),
            "steps": outcome.steps, "wrote": outcome.wrote, "usage": outcome.usage, "batch": batch, "row": row,
        });
        self.announce(tenant, WebhookEvent::RunEnded, facts)?;
        if let Some(batch) = batch {
            self.note_row_ended(&batch, id, outcome)?;
        }
        Ok(Some(tenant))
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

    pub fn running(&self) -> anyhow::Result<Vec<LeftRunning>> {
        self.all("SELECT id, tenant, attempt, is_cancelled FROM runs WHERE state = 'running'", [], |row| {
            Ok(LeftRunning { id: row.get(0)?, tenant: row.get(1)?, attempt: row.get(2)?, is_cancelled: row.get(3)? })
        })
    }

    /// For each tenant that has any: its name, and how many runs are queued.
    pub fn queue_lengths(&self) -> anyhow::Result<Vec<(String, i64)>> {
        let sql =
            "SELECT name, count(*) FROM runs JOIN tenants ON tenants.id = tenant WHERE state = 'queued' GROUP BY name";
        self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }
}
