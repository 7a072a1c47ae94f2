//! A batch is one run for each row of a file, with a limit on how many go at once and on failures in a row.

use super::{Db, PlaceInBatch, Queued, Submission, Tenant, TenantId, first, json, time};
use crate::job::Job;
use anyhow::Context;
use bucle_core::{Code, JobDocuments, Outcome, Wrote, random_hex};
use rusqlite::{Row, params};
use serde::Serialize;

/// Such an ending says nothing of how the next row would fare.
pub const SERVER_STOPPED: &str = "the server stopped while the run was in progress";

pub struct NewBatch {
    pub jobs: u32,
    pub max_failures: u32,
    pub sheet: Sheet,
    /// Runs rows too that another batch has done.
    pub is_again: bool,
}

pub struct Sheet {
    pub file: String,
    pub columns: Vec<String>,
    /// Each row's line in the file, and its job.
    pub rows: Vec<(u32, Job)>,
}

/// How many of a batch's rows are in each state. A row's last run counts.
#[derive(Default, Serialize, utoipa::ToSchema)]
pub struct RowCounts {
    pub queued: u32,
    pub running: u32,
    pub done: u32,
    /// They ran, and did not end as done.
    pub not_done: u32,
    /// They were cancelled, or met a quota, before their first step.
    pub left: u32,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct BatchView {
    pub id: String,
    /// The goal's name.
    pub goal: String,
    /// The name of the file with its rows.
    pub file: String,
    /// In RFC 3339.
    pub created_at: String,
    pub jobs: u32,
    pub max_failures: u32,
    pub rows: RowCounts,
    /// The rows that are not done, and may have been saved all the same. Only `retry_rows` runs those again.
    pub in_doubt: Vec<u32>,
    /// Why rows were left, if any were.
    pub stop_reason: Option<String>,
}

impl BatchView {
    pub fn has_ended(&self) -> bool {
        self.rows.queued + self.rows.running == 0
    }
}

impl Db {
    pub fn job_memory(&self, batch: &str) -> anyhow::Result<JobDocuments> {
        let stored = self.one("SELECT job_memory FROM batches WHERE id = ?", [batch], |row| json(row, "job_memory"))?;
        stored.context("the batch is gone")
    }

    pub fn set_job_memory(&self, batch: &str, documents: &JobDocuments) -> anyhow::Result<()> {
        let sql = "UPDATE batches SET job_memory = ? WHERE id = ?";
        self.change(sql, params![serde_json::to_string(documents)?, batch]).map(drop)
    }

    fn batch_view(&self, row: &Row) -> anyhow::Result<BatchView> {
        let id: String = row.get("id")?;
        let sql = "SELECT coalesce(row_status, state), count(*) FROM runs WHERE batch = ? GROUP BY 1";
        let counts: Vec<(String, u32)> = self.all(sql, [&id], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let count = |wanted: &str| counts.iter().find(|(status, _)| status == wanted).map_or(0, |(_, rows)| *rows);
        let sql = "SELECT batch_row FROM runs WHERE batch = ? AND row_status = 'not-done' AND wrote != 'no' ORDER BY 1";
        Ok(BatchView {
            in_doubt: self.all(sql, [&id], first)?,
            id,
            goal: row.get("goal")?,
            file: row.get("file")?,
            created_at: time(row, "created_at")?,
            jobs: row.get("jobs")?,
            max_failures: row.get("max_failures")?,
            rows: RowCounts {
                queued: count("queued"),
                running: count("running"),
                done: count("done"),
                not_done: count("not-done"),
                left: count("left"),
            },
            stop_reason: row.get("stop_reason")?,
        })
    }

    pub fn batch(&self, tenant: TenantId, id: &str) -> anyhow::Result<Option<BatchView>> {
        self.one("SELECT * FROM batches WHERE tenant = ? AND id = ?", params![tenant, id], |row| self.batch_view(row))
    }

    /// The newest first, from the one before `before`.
    pub fn batches(&self, tenant: TenantId, before: Option<&str>, most: u32) -> anyhow::Result<Vec<BatchView>> {
        let sql = "SELECT * FROM batches WHERE tenant = ?1
            AND (?2 IS NULL OR seq < (SELECT seq FROM batches WHERE tenant = ?1 AND id = ?2)) ORDER BY seq DESC LIMIT ?3";
        self.all(sql, params![tenant, before, most], |row| self.batch_view(row))
    }

    /// Returns the id of its run.
    pub(super) fn insert_row(
        &self,
        tenant: TenantId,
        place: &PlaceInBatch,
        job: &Job,
        imposed: &[String],
    ) -> anyhow::Result<String> {
        let run = self.insert_run(tenant, job, &Submission { imposed: imposed.into(), ..Submission::default() })?;
        let sql = "UPDATE runs SET batch = ?, batch_row = ?, batch_line = ? WHERE id = ?";
        self.change(sql, params![place.id, place.row, place.line, run])?;
        Ok(run)
    }

    /// Why a new batch would do some of its work twice, if it would.
    fn overlap_of(&self, tenant: TenantId, batch: &str) -> anyhow::Result<Option<String>> {
        let sql = "SELECT batch_line FROM runs WHERE batch = ?2 AND work IN (
            SELECT work FROM runs WHERE tenant = ?1 AND batch != ?2
            AND (row_status IS NULL OR row_status = 'done' OR row_status = 'not-done' AND wrote != 'no')) ORDER BY 1";
        let lines: Vec<u32> = self.all(sql, params![tenant, batch], first)?;
        let why = |line| {
            let count = lines.len();
            format!(
                "another batch with the same job has done, or may have done, {count} of these rows, the first on line \
                 {line}. Resume that batch with this sheet, or give `\"again\": true` to do them once more"
            )
        };
        Ok(lines.first().map(why))
    }

    /// All of its rows, or none.
    pub fn queue_batch(&self, tenant: &Tenant, batch: &NewBatch, submission: &Submission) -> anyhow::Result<Queued> {
        let transaction = self.0.unchecked_transaction()?;
        if let Some(earlier) = self.earlier_request(tenant.id, submission)? {
            return Ok(earlier);
        }
        if !self.has_room_for(tenant, batch.sheet.rows.len())? {
            return Ok(Queued::QueueFull);
        }
        let id = random_hex::<16>();
        let NewBatch { jobs, max_failures, sheet: Sheet { file, columns, rows }, is_again } = batch;
        let Submission { idempotency_key: key, request_hash: hash, imposed } = submission;
        let (_, Job { goal, recipe, .. }) = rows.first().context("a batch has rows")?;
        let sql =
            "INSERT INTO batches (id, tenant, idempotency_key, request_hash, goal, file, recipe, jobs, max_failures,
            columns) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let columns = serde_json::to_string(columns)?;
        self.change(sql, params![id, tenant.id, key, hash, goal.name, file, recipe, jobs, max_failures, columns])?;
        for (row, (line, job)) in (1..).zip(rows) {
            self.insert_row(tenant.id, &PlaceInBatch { id: id.clone(), row, line: *line }, job, imposed)?;
        }
        if !is_again && let Some(why) = self.overlap_of(tenant.id, &id)? {
            return Ok(Queued::Unsafe(why));
        }
        transaction.commit()?;
        Ok(Queued::As(id))
    }

    pub(super) fn note_row_ended(&self, batch: &str, run: &str, outcome: &Outcome) -> anyhow::Result<()> {
        let has_begun = outcome.steps > 0 || outcome.final_url.is_some() || outcome.wrote != Wrote::No;
        let status = match outcome.code {
            Code::Done => "done",
            Code::Cancelled | Code::Budget | Code::Interrupted if !has_begun => "left",
            _ => "not-done",
        };
        self.change("UPDATE runs SET row_status = ? WHERE id = ?", [status, run])?;
        if outcome.code == Code::Rehearsed {
            return self.change("UPDATE batches SET failures = 0 WHERE id = ?", [batch]).map(drop);
        }
        if outcome.code == Code::Cancelled || outcome.code == Code::Interrupted && outcome.message == SERVER_STOPPED {
            return Ok(());
        }
        if self.rerun_if_site_was_busy(batch, run, outcome)? {
            return Ok(());
        }
        let sql = "UPDATE batches SET successes = successes + ?1, failures = iif(?1, 0, failures + 1) WHERE id = ?2
            RETURNING iif(failures >= max_failures, failures, NULL)";
        match self.one(sql, params![outcome.code == Code::Done, batch], first::<Option<u32>>)?.flatten() {
            Some(1) => self.leave_rows(batch, "the batch stopped at a row that did not end as done"),
            Some(failures) => self.leave_rows(batch, &format!("the batch stopped after {failures} failures in a row")),
            None => Ok(()),
        }
    }

    fn leave_rows(&self, batch: &str, why: &str) -> anyhow::Result<()> {
        let queued: Vec<String> =
            self.all("SELECT id FROM runs WHERE batch = ? AND state = 'queued'", [batch], first)?;
        if !queued.is_empty() {
            self.change("UPDATE batches SET stop_reason = ? WHERE id = ?", [why, batch])?;
        }
        let outcome = Code::Cancelled.because(why).into();
        queued.iter().try_for_each(|run| self.end_run(run, &outcome, 0).map(drop))
    }

    /// Returns the runs in progress, which are only marked.
    pub fn cancel_batch(&self, id: &str) -> anyhow::Result<Vec<String>> {
        let transaction = self.0.unchecked_transaction()?;
        self.leave_rows(id, "the batch was cancelled")?;
        let sql = "UPDATE runs SET is_cancelled = 1 WHERE batch = ? AND state = 'running' RETURNING id";
        let running = self.all(sql, [id], first)?;
        transaction.commit()?;
        Ok(running)
    }

    /// Returns the ids of its runs, or none if it has not ended.
    pub fn remove_batch(&self, id: &str) -> anyhow::Result<Option<Vec<String>>> {
        let runs = self.all("SELECT id FROM runs WHERE batch = ?", [id], first)?;
        let sql = "DELETE FROM batches WHERE id = ?1
            AND NOT EXISTS (SELECT 1 FROM runs WHERE batch = ?1 AND state != 'finished')";
        Ok(self.change(sql, [id])?.then_some(runs))
    }
}
