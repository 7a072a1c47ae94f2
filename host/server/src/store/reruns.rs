//! Runs a batch's rows again. The new run takes the old one's place, and counts for the batch.

use super::queue::RunOrigin;
use super::value::{Row, first, params};
use super::{Db, NewRun, Queued, Sheet, Tenant, TenantId};
use crate::job::Job;
use anyhow::Context;
use bucle_core::{Outcome, random_hex};

/// Which rows are to run, besides those that were left, or were cut off before they wrote.
pub struct Rerun {
    /// All that are not done and wrote nothing.
    pub unwritten: bool,
    /// These, whatever they wrote, unless they are done.
    pub rows: Vec<u32>,
    /// In place of the batch's own. Only rows that are to run may differ, and rows may be added at the end.
    pub sheet: Option<Sheet>,
}

/// Worked out before anything is locked, since that takes a while for 10,000 rows.
pub struct RerunPlan {
    /// How many runs the batch had then.
    known_runs: Option<u64>,
    replaced: Vec<i64>,
    runs: Vec<NewRun>,
    /// Of a new sheet: its file's name, and its headings as JSON.
    sheet: Option<(String, String)>,
}

impl Rerun {
    fn is_due(&self, row: &Row) -> anyhow::Result<bool> {
        let word = |column| row.get::<Option<String>>(column).map(Option::unwrap_or_default);
        let was_cut_off = matches!(word("code")?.as_str(), "interrupted" | "cancelled");
        let is_wanted =
            word("wrote")? == "no" && (self.unwritten || was_cut_off) || self.rows.contains(&row.get("batch_row")?);
        Ok(word("row_status")? == "left" || word("row_status")? == "not-done" && is_wanted)
    }
}

fn again(row: &Row) -> anyhow::Result<NewRun> {
    let place = (row.get("batch_row")?, row.get("batch_line")?);
    Ok(NewRun { cells: row.get("cells")?, ..NewRun::of(&row.json("job")?, Some(place)) })
}

impl Db {
    /// A row's job, and the columns that fill it. Without a list of those, all its parameters count.
    pub fn sample_of_batch(&self, batch: &str) -> anyhow::Result<(Job, Vec<String>)> {
        let sql = "SELECT job, columns FROM runs JOIN batches ON batches.id = batch WHERE batch = $1 LIMIT 1";
        let found =
            self.one(sql, params![batch], |row| Ok((row.json::<Job>("job")?, row.json::<Option<_>>("columns")?)))?;
        let (job, columns) = found.context("a batch has rows")?;
        let columns = columns.unwrap_or_else(|| job.parameters.keys().cloned().collect());
        Ok((job, columns))
    }

    /// None while it has not ended.
    fn count_runs_of(&self, batch: &str) -> anyhow::Result<Option<u64>> {
        let sql = "SELECT (SELECT count(*) FROM runs WHERE batch = $1) FROM batches WHERE id = $1 AND is_open = 0";
        self.one(sql, params![batch], first)
    }

    /// The inner error is for the tenant.
    pub fn plan_rerun(&self, batch: &str, rerun: Rerun) -> anyhow::Result<Result<RerunPlan, String>> {
        let known_runs = self.count_runs_of(batch)?;
        let sql = "SELECT seq, job, cells, batch_row, batch_line, row_status, code, wrote FROM runs
            WHERE batch = $1 AND row_status IS DISTINCT FROM 'replaced' ORDER BY batch_row";
        let rows = self.all(sql, params![batch], |row| Ok((row.get("seq")?, again(row)?, rerun.is_due(row)?)))?;
        if let Some(row) = rerun.rows.iter().find(|row| !(1..=rows.len()).contains(&(**row as usize))) {
            return Ok(Err(format!("the batch has no row {row}; its rows count from 1 to {}", rows.len())));
        }
        let parts =
            |sheet: Sheet| ((sheet.file, serde_json::json!(sheet.headings).to_string()), sheet.rows.into_iter());
        let (sheet, mut newer) = rerun.sheet.map(parts).unzip();
        let mut plan = RerunPlan { known_runs, replaced: Vec::new(), runs: Vec::new(), sheet };
        for (number, (seq, earlier, is_due)) in (1..).zip(rows) {
            let run = match &mut newer {
                Some(newer) => newer.next().filter(|run| is_due || run.parameters == earlier.parameters),
                None => Some(earlier),
            };
            let why = "has changed or is gone. Only a row that is run again may change, and new rows go at the end";
            let Some(run) = run else { return Ok(Err(format!("row {number} {why}"))) };
            if is_due {
                plan.replaced.push(seq);
                plan.runs.push(run);
            }
        }
        plan.runs.extend(newer.into_iter().flatten());
        Ok(Ok(plan))
    }

    pub fn resume_batch(
        &self,
        tenant: &Tenant,
        id: &str,
        plan: &RerunPlan,
        imposed: &[String],
    ) -> anyhow::Result<Queued> {
        if plan.known_runs.is_none() || self.count_runs_of(id)? != plan.known_runs {
            return Ok(Queued::Unsafe("the batch has not ended, or has just been resumed".into()));
        }
        if !self.has_room_for(tenant, plan.runs.len())? {
            return Ok(Queued::QueueFull);
        }
        self.replace_rows(tenant.id, id, &plan.replaced, &plan.runs, imposed, 0)?;
        let sql = "UPDATE batches SET failures = 0, stop_reason = NULL, is_open = $1,
            file = coalesce($2, file), headings = coalesce($3, headings) WHERE id = $4";
        let (file, headings) = plan.sheet.clone().unzip();
        self.change(sql, params![!plan.runs.is_empty(), file, headings, id])?;
        self.skip_repeats(tenant.id, id, true)?;
        Ok(Queued::As(id.into()))
    }

    pub(super) fn replace_rows(
        &self,
        tenant: TenantId,
        batch: &str,
        replaced: &[i64],
        runs: &[NewRun],
        imposed: &[String],
        reruns: u32,
    ) -> anyhow::Result<()> {
        for some in replaced.chunks(2000) {
            let listed = Vec::from_iter(some.iter().map(i64::to_string)).join(", ");
            self.change(&format!("UPDATE runs SET row_status = 'replaced' WHERE seq IN ({listed})"), params![])?;
        }
        let schedule: Option<String> =
            self.one("SELECT schedule FROM batches WHERE id = $1", params![batch], first)?.flatten();
        let origin =
            RunOrigin { batch: Some(batch), schedule: schedule.as_deref(), imposed, reruns, ..RunOrigin::default() };
        self.insert_runs(tenant, &random_hex::<16>(), runs, &origin)
    }

    /// Returns whether the row is queued again. The whole batch pauses meanwhile.
    pub(super) fn rerun_if_site_was_busy(
        &self,
        tenant: TenantId,
        batch: &str,
        run: &str,
        outcome: &Outcome,
    ) -> anyhow::Result<bool> {
        if outcome.pause_before_rerun(0).is_none() {
            return Ok(false);
        }
        let sql =
            "SELECT runs.seq, job, cells, batch_row, batch_line, reruns FROM runs JOIN batches ON batches.id = batch
            WHERE runs.id = $1 AND stop_reason IS NULL";
        let found = self.one(sql, params![run], |row| Ok((row.get::<i64>("seq")?, again(row)?, row.get("reruns")?)))?;
        let Some((seq, new, reruns)) = found else { return Ok(false) };
        let Some(pause) = outcome.pause_before_rerun(reruns) else { return Ok(false) };
        let plugins = self.all("SELECT digest FROM run_plugins WHERE run = $1", params![seq], first)?;
        self.replace_rows(tenant, batch, &[seq], &[new], &plugins, reruns + 1)?;
        let sql = "UPDATE batches SET paused_until = unixepoch() + $1 WHERE id = $2";
        self.change(sql, params![pause.as_secs() + 1, batch])
    }
}
