//! A batch is one run for each row of a file, with a limit on how many go at once and on failures in a row.

use super::queue::RunOrigin;
use super::value::{Row, first, params};
use super::{Db, Lease, NewRun, Queued, Repeats, Submission, Tenant, TenantId, Topic, WebhookEvent};
use anyhow::Context;
use bucle_core::{Code, JobDocuments, Outcome, Wrote, random_hex};
use serde::Serialize;
use serde_json::json;

/// Such an ending says nothing of how the next row would fare.
pub const SERVER_STOPPED: &str = "the server stopped while the run was in progress";

pub struct NewBatch {
    pub jobs: u32,
    pub max_failures: u32,
    pub recipe: Option<String>,
    pub sheet: Sheet,
    pub repeats: Repeats,
    pub is_rehearsal: bool,
}

pub struct Sheet {
    pub file: String,
    /// The parameters that its rows fill.
    pub columns: Vec<String>,
    /// Of all its columns, and no two alike.
    pub headings: Vec<String>,
    pub rows: Vec<NewRun>,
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
    /// Another run had done them.
    #[serde(skip_serializing_if = "is_zero")]
    pub skipped: u32,
    /// They were in doubt, and you have said that the site has them.
    #[serde(skip_serializing_if = "is_zero")]
    pub saved: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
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
    /// The id of the schedule that started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<String>,
    /// The name of the saved job that it came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// Each row stops at its first write.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rehearse: bool,
}

impl BatchView {
    pub fn has_ended(&self) -> bool {
        self.rows.queued + self.rows.running == 0
    }
}

pub fn row_status(outcome: &Outcome) -> &'static str {
    let has_begun = outcome.steps > 0 || outcome.final_url.is_some() || outcome.wrote != Wrote::No;
    match outcome.code {
        Code::Done => "done",
        Code::Cancelled | Code::Budget | Code::Interrupted if !has_begun => "left",
        _ => "not-done",
    }
}

impl Db {
    /// None while another run holds it. The holder gets it again, so a request can be repeated.
    pub fn lock_job_memory(&self, lease: &Lease) -> anyhow::Result<Option<JobDocuments>> {
        let sql = "UPDATE batches SET memory_holder = $1 WHERE id = $2 AND coalesce(memory_holder, $1) = $1
            RETURNING job_memory";
        self.one(sql, params![lease.claim.id, lease.batch], |row| row.json("job_memory"))
    }

    /// False if the run does not hold it.
    pub fn save_job_memory(&self, lease: &Lease, documents: &JobDocuments) -> anyhow::Result<bool> {
        let sql = "UPDATE batches SET job_memory = $3 WHERE id = $2 AND memory_holder = $1";
        self.change(sql, params![lease.claim.id, lease.batch, serde_json::to_string(documents)?])
    }

    pub fn unlock_job_memory(&self, lease: &Lease) -> anyhow::Result<()> {
        let sql = "UPDATE batches SET memory_holder = NULL WHERE id = $2 AND memory_holder = $1";
        if let Some(batch) = &lease.batch
            && self.change(sql, params![lease.claim.id, batch])?
        {
            self.signal(Topic::Memory(batch.clone()));
        }
        Ok(())
    }

    fn batch_view(&self, row: &Row) -> anyhow::Result<BatchView> {
        let id: String = row.get("id")?;
        let sql =
            "SELECT coalesce(row_status, state) AS status, count(*) AS count FROM runs WHERE batch = $1 GROUP BY 1";
        let counts: Vec<(String, u32)> =
            self.all(sql, params![id], |row| Ok((row.get("status")?, row.get("count")?)))?;
        let count = |wanted: &str| counts.iter().find(|(status, _)| status == wanted).map_or(0, |(_, rows)| *rows);
        let sql =
            "SELECT batch_row FROM runs WHERE batch = $1 AND row_status = 'not-done' AND wrote != 'no' ORDER BY 1";
        // Read after the counts, so that a batch that has ended has its reason.
        let stop_reason = self.one("SELECT stop_reason FROM batches WHERE id = $1", params![id], first)?.flatten();
        Ok(BatchView {
            in_doubt: self.all(sql, params![id], first)?,
            id,
            goal: row.get("goal")?,
            file: row.get("file")?,
            created_at: row.time("created_at")?,
            jobs: row.get("jobs")?,
            max_failures: row.get("max_failures")?,
            rows: RowCounts {
                queued: count("queued"),
                running: count("running"),
                done: count("done"),
                not_done: count("not-done"),
                left: count("left"),
                skipped: count("skipped"),
                saved: count("saved"),
            },
            stop_reason,
            schedule: row.get("schedule")?,
            job: row.get("saved_job")?,
            rehearse: row.get("is_rehearsal")?,
        })
    }

    pub fn batch(&self, tenant: TenantId, id: &str) -> anyhow::Result<Option<BatchView>> {
        self.one("SELECT * FROM batches WHERE tenant = $1 AND id = $2", params![tenant, id], |row| self.batch_view(row))
    }

    /// The newest first, from the one before `before`.
    pub fn batches(
        &self,
        tenant: TenantId,
        before: Option<&str>,
        job: Option<&str>,
        most: u32,
    ) -> anyhow::Result<Vec<BatchView>> {
        let sql = "SELECT * FROM batches WHERE tenant = $1 AND ($4 IS NULL OR saved_job = $4)
            AND ($2 IS NULL OR seq < (SELECT seq FROM batches WHERE tenant = $1 AND id = $2)) ORDER BY seq DESC LIMIT $3";
        self.all(sql, params![tenant, before, most, job], |row| self.batch_view(row))
    }

    pub fn has_batch_expired(&self, id: &str) -> anyhow::Result<bool> {
        Ok(!self.has("SELECT seq FROM runs WHERE batch = $1 AND is_expired = 0", params![id])?)
    }

    /// All of its rows, or none.
    pub fn queue_batch(&self, tenant: &Tenant, batch: &NewBatch, submission: &Submission) -> anyhow::Result<Queued> {
        let id = random_hex::<16>();
        let NewBatch {
            jobs,
            max_failures,
            recipe,
            sheet: Sheet { file, columns, headings, rows },
            repeats,
            is_rehearsal,
        } = batch;
        if let Some(refusal) = self.refusal_of(tenant, submission, rows.len(), &id)? {
            return Ok(refusal);
        }
        let Submission { idempotency_key: key, request_hash: hash, imposed, firing } = submission;
        let schedule = firing.as_ref().map(|firing| firing.schedule.as_str());
        let NewRun { goal, saved_job, .. } = rows.first().context("a batch has rows")?;
        let into = "batches (id, tenant, idempotency_key, request_hash, goal, recipe, jobs, max_failures, schedule,
            saved_job, is_rehearsal, file, columns, headings)";
        let own =
            params![id, tenant.id, key, hash, goal, recipe, jobs, max_failures, schedule, saved_job, is_rehearsal];
        let of_sheet = params![file, json!(columns).to_string(), json!(headings).to_string()];
        self.insert(into, [[own, of_sheet].concat()])?;
        let origin = RunOrigin { batch: Some(&id), schedule, imposed, ..RunOrigin::default() };
        self.insert_runs(tenant.id, &random_hex::<16>(), rows, &origin)?;
        if *repeats == Repeats::Skip {
            self.skip_repeats(tenant.id, &id, false)?;
        } else if *repeats == Repeats::Refuse
            && let Some(why) = self.overlap_of(tenant.id, &id)?
        {
            return self.undo(Queued::Unsafe(why));
        }
        Ok(Queued::As(id))
    }

    pub(super) fn note_row_ended(
        &self,
        tenant: TenantId,
        batch: &str,
        run: &str,
        outcome: &Outcome,
        is_cancelled: bool,
    ) -> anyhow::Result<()> {
        let was_stopped =
            outcome.code == Code::Cancelled || outcome.code == Code::Interrupted && outcome.message == SERVER_STOPPED;
        if outcome.code == Code::Rehearsed {
            self.change("UPDATE batches SET failures = 0 WHERE id = $1", params![batch])?;
        } else if !was_stopped && (is_cancelled || !self.rerun_if_site_was_busy(tenant, batch, run, outcome)?) {
            self.count_row(tenant, batch, outcome.code == Code::Done)?;
        }
        self.close_if_ended(tenant, batch)
    }

    fn count_row(&self, tenant: TenantId, batch: &str, is_done: bool) -> anyhow::Result<()> {
        let sql = "UPDATE batches SET successes = successes + $1, failures = (failures + 1) * (1 - $1) WHERE id = $2
            RETURNING CASE WHEN failures >= max_failures THEN failures END";
        match self.one(sql, params![is_done, batch], first::<Option<u32>>)?.flatten() {
            Some(1) => self.leave_rows(tenant, batch, "the batch stopped at a row that did not end as done"),
            Some(count) => {
                self.leave_rows(tenant, batch, &format!("the batch stopped after {count} failures in a row"))
            }
            None => Ok(()),
        }
    }

    /// In one statement, and with no webhook for each.
    fn leave_rows(&self, tenant: TenantId, batch: &str, why: &str) -> anyhow::Result<()> {
        let queued = format!("tenant = {tenant} AND batch = $1 AND state = 'queued'");
        if self.store_outcome(&queued, batch, &Code::Cancelled.because(why).into(), 0, Some("left"))? {
            self.change("UPDATE batches SET stop_reason = $1 WHERE id = $2", params![why, batch])?;
        }
        Ok(())
    }

    pub(super) fn close_if_ended(&self, tenant: TenantId, batch: &str) -> anyhow::Result<()> {
        let sql = "UPDATE batches SET is_open = 0 WHERE id = $2 AND is_open = 1
            AND NOT EXISTS (SELECT 1 FROM leases WHERE batch = $2)
            AND NOT EXISTS (SELECT 1 FROM runs WHERE tenant = $1 AND batch = $2 AND state = 'queued')";
        if self.change(sql, params![tenant, batch])? {
            self.announce(tenant, WebhookEvent::BatchEnded, json!(self.batch(tenant, batch)?))?;
        }
        Ok(())
    }

    pub fn cancel_batch(&self, tenant: TenantId, id: &str) -> anyhow::Result<()> {
        // The leases are locked before the batch is, as in every other transaction.
        let sql = self.locking("SELECT id FROM leases WHERE batch = $1");
        let running: Vec<String> = self.all(&sql, params![id], first)?;
        self.leave_rows(tenant, id, "the batch was cancelled")?;
        running.iter().try_for_each(|run| self.cancel_run(run))?;
        self.close_if_ended(tenant, id)
    }

    /// False if it has not ended.
    pub fn remove_batch(&self, id: &str) -> anyhow::Result<bool> {
        if self.has("SELECT id FROM batches WHERE id = $1 AND is_open = 1", params![id])? {
            return Ok(false);
        }
        self.trash_traces("batch = $1", params![id])?;
        self.change("DELETE FROM batches WHERE id = $1", params![id]).map(|_| true)
    }
}
