//! Runs a batch's rows again. The new run takes the old one's place, and counts for the batch.

use super::{Db, PlaceInBatch, Queued, Sheet, Tenant, TenantId, first, json};
use crate::job::Job;
use anyhow::Context;
use bucle_core::Outcome;
use rusqlite::params;

/// Which rows are to run, besides those that were left, or were cut off before they wrote.
pub struct Rerun {
    /// All that are not done and wrote nothing.
    pub unwritten: bool,
    /// These, whatever they wrote, unless they are done.
    pub rows: Vec<u32>,
    /// In place of the batch's own. Only rows that are to run may differ, and rows may be added at the end.
    pub sheet: Option<Sheet>,
}

impl Db {
    /// A row's job, and the columns that fill it. Without a list of those, all its parameters count.
    pub fn sample_of_batch(&self, batch: &str) -> anyhow::Result<(Job, Vec<String>)> {
        let sql = "SELECT job, columns FROM runs JOIN batches ON batches.id = batch WHERE batch = ? LIMIT 1";
        let found = self.one(sql, [batch], |row| Ok((json::<Job>(row, "job")?, json::<Option<_>>(row, "columns")?)))?;
        let (job, columns) = found.context("a batch has rows")?;
        let columns = columns.unwrap_or_else(|| job.parameters.keys().cloned().collect());
        Ok((job, columns))
    }

    fn replace_row(
        &self,
        tenant: TenantId,
        run: &str,
        newer: Option<&(u32, Job)>,
        imposed: &[String],
    ) -> anyhow::Result<String> {
        let earlier = self.run(tenant, run)?.context("a row has its run")?;
        let place = earlier.batch.context("a row has its place")?;
        let (line, job) = newer.map_or((place.line, &earlier.job), |(line, job)| (*line, job));
        self.change("UPDATE runs SET row_status = 'replaced' WHERE id = ?", [run])?;
        self.insert_row(tenant, &PlaceInBatch { line, ..place }, job, imposed)
    }

    pub fn resume_batch(&self, tenant: &Tenant, id: &str, rerun: &Rerun, imposed: &[String]) -> anyhow::Result<Queued> {
        let transaction = self.0.unchecked_transaction()?;
        let sql = "SELECT id, job, row_status = 'left' OR row_status = 'not-done' AND (
                wrote = 'no' AND (?2 OR outcome ->> '$.code' IN ('interrupted', 'cancelled'))
                OR batch_row IN (SELECT value FROM json_each(?3))), state
            FROM runs WHERE batch = ?1 AND row_status IS NOT 'replaced' ORDER BY batch_row";
        let named = serde_json::to_string(&rerun.rows)?;
        let rows = self.all(sql, params![id, rerun.unwritten, named], |row| {
            let is_due = row.get::<_, Option<bool>>(2)?;
            Ok((first::<String>(row)?, json::<Job>(row, "job")?.parameters, is_due))
        })?;
        let new_rows = rerun.sheet.as_ref().map(|sheet| &sheet.rows[..]);
        for (at, (_, parameters, is_due)) in rows.iter().enumerate() {
            let is_same = |(_, job): &(u32, Job)| job.parameters == *parameters;
            let is_kept =
                new_rows.is_none_or(|new| new.get(at).is_some_and(|row| *is_due == Some(true) || is_same(row)));
            if is_due.is_none() {
                return Ok(Queued::Unsafe("the batch has not ended".into()));
            }
            if !is_kept {
                let why = "has changed or is gone. Only a row that is run again may change, and new rows go at the end";
                return Ok(Queued::Unsafe(format!("row {} {why}", at + 1)));
            }
        }
        if let Some(row) = rerun.rows.iter().find(|row| !(1..=rows.len()).contains(&(**row as usize))) {
            return Ok(Queued::Unsafe(format!("the batch has no row {row}; its rows count from 1 to {}", rows.len())));
        }
        let due: Vec<_> = rows.iter().enumerate().filter(|(_, (.., is_due))| *is_due == Some(true)).collect();
        let added = &new_rows.unwrap_or_default().get(rows.len()..).unwrap_or_default();
        if !self.has_room_for(tenant, due.len() + added.len())? {
            return Ok(Queued::QueueFull);
        }
        for (at, (run, ..)) in due {
            self.replace_row(tenant.id, run, new_rows.map(|new| &new[at]), imposed)?;
        }
        for (row, (line, job)) in (rows.len() as u32 + 1..).zip(*added) {
            self.insert_row(tenant.id, &PlaceInBatch { id: id.into(), row, line: *line }, job, imposed)?;
        }
        let sql = "UPDATE batches SET failures = 0, stop_reason = NULL, file = coalesce(?, file) WHERE id = ?";
        self.change(sql, params![rerun.sheet.as_ref().map(|sheet| &sheet.file), id])?;
        transaction.commit()?;
        Ok(Queued::As(id.into()))
    }

    /// Returns whether the row is queued again. The whole batch pauses meanwhile.
    pub(super) fn rerun_if_site_was_busy(&self, batch: &str, run: &str, outcome: &Outcome) -> anyhow::Result<bool> {
        let sql = "SELECT runs.tenant, reruns FROM runs JOIN batches ON batches.id = batch
            WHERE runs.id = ? AND NOT is_cancelled AND stop_reason IS NULL";
        let found: Option<(TenantId, u32)> = self.one(sql, [run], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let Some((tenant, reruns)) = found else { return Ok(false) };
        let Some(pause) = outcome.pause_before_rerun(reruns) else { return Ok(false) };
        let sql = "SELECT digest FROM run_plugins JOIN runs ON runs.seq = run WHERE id = ?";
        let again = self.replace_row(tenant, run, None, &self.all(sql, [run], first)?)?;
        self.change("UPDATE runs SET reruns = ? WHERE id = ?", params![reruns + 1, again])?;
        let sql = "UPDATE batches SET paused_until = unixepoch() + ? WHERE id = ?";
        self.change(sql, params![pause.as_secs() as i64 + 1, batch])
    }
}
