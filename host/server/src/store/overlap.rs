//! Keeps a row from being entered twice: by two batches, or by a batch and a single run of a saved job.

use super::value::{first, params};
use super::{Db, NewRun, TenantId};
use bucle_core::Code;

/// A run that is under way, or has written, or may have.
const MAY_WRITE: &str = "row_status IS DISTINCT FROM 'replaced' AND (state != 'finished' OR wrote != 'no')";
pub const WRITTEN_BEFORE: &str =
    "another run of this job has entered, or may have entered, these values. Give `\"again\": true` to do so once more";

/// What becomes of a new batch's rows that another run has done.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeats {
    Refuse,
    Skip,
    Run,
}

/// The queued rows of the batch `$1` that a run after `since` has done, or may have.
fn repeated(tenant: TenantId, since: &str) -> String {
    format!(
        "tenant = {tenant} AND batch = $1 AND state = 'queued' AND EXISTS (
        SELECT 1 FROM runs AS other WHERE tenant = {tenant} AND work = runs.work AND batch IS DISTINCT FROM $1
        AND seq > {since} AND (row_status = 'done' OR {MAY_WRITE}))"
    )
}

impl Db {
    pub(super) fn has_written(&self, tenant: TenantId, run: &NewRun) -> anyhow::Result<bool> {
        self.has(
            &format!("SELECT 1 FROM runs WHERE tenant = $1 AND work = $2 AND {MAY_WRITE}"),
            params![tenant, run.work],
        )
    }

    /// Why a new batch would do some of its work twice, if it would.
    pub(super) fn overlap_of(&self, tenant: TenantId, batch: &str) -> anyhow::Result<Option<String>> {
        let sql = format!("SELECT batch_line FROM runs WHERE {} ORDER BY 1", repeated(tenant, "0"));
        let lines: Vec<u32> = self.all(&sql, params![batch], first)?;
        let named = Vec::from_iter(lines.iter().take(20).map(u32::to_string)).join(", ");
        let (count, more) = (lines.len(), if lines.len() > 20 { " and more" } else { "" });
        Ok((count > 0).then(|| {
            format!(
                "another batch or run of the same job has done, or may have done, {count} of these rows, on line \
                 {named}{more}. Give `\"skip_done\": true` to leave them out, or `\"again\": true` to do them once more"
            )
        }))
    }

    /// For a batch that is resumed, only runs that came after it count: about the others its tenant has decided.
    pub(super) fn skip_repeats(&self, tenant: TenantId, batch: &str, is_resumed: bool) -> anyhow::Result<()> {
        let since = if is_resumed { "(SELECT min(seq) FROM runs AS first WHERE batch = $1)" } else { "0" };
        let outcome = Code::Cancelled.because("another run has done this row, or may have").into();
        self.store_outcome(&repeated(tenant, since), batch, &outcome, 0, Some("skipped"))?;
        self.close_if_ended(tenant, batch)
    }
}
