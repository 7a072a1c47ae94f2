//! A run's journal as rows, from its first entry to its ending.

use super::files::screenshot_path;
use super::value::{as_word, first, params};
use super::{Claim, Db, Lease, RunRow, Store, TenantId, Topic, WebhookEvent};
use bucle_core::text::clip;
use bucle_core::{Code, Ending, Entry, Event, Outcome};
use bucle_runtime::trace::{JournalWriter, plugin_file};
use serde_json::json;
use std::{path::Path, time::Duration};

/// What an entry's row costs beyond its JSON.
const ENTRY_OVERHEAD: usize = 50;
const PAGE: u32 = 200;

/// Entries from the `first`-th on, each with its JSON. Those that are stored already are skipped.
#[derive(Clone, Default)]
pub struct NewEntries {
    pub first: u64,
    pub entries: Vec<(Entry, String)>,
}

impl NewEntries {
    fn after(&self, lease: &Lease) -> Result<&[(Entry, String)], Ending> {
        let lost = || Code::Interrupted.because("the server has lost part of the run's journal");
        let known = lease.entries.checked_sub(self.first).ok_or_else(lost)?;
        Ok(self.entries.get(known as usize..).unwrap_or_default())
    }
}

impl Db {
    pub(super) fn insert_entries(&self, run: i64, known: u64, entries: &[(Entry, String)]) -> anyhow::Result<()> {
        let kind = |entry: &Entry| entry.public().map_or("", |told| told.kind);
        let rows = (known + 1..)
            .zip(entries)
            .map(|(number, (entry, body))| params![run, number, kind(entry), body]);
        self.insert("entries (run, number, kind, body)", rows)
    }

    /// The caller saves the lease.
    fn extend(&self, lease: &mut Lease, entries: &[(Entry, String)]) -> anyhow::Result<()> {
        self.insert_entries(lease.run, lease.entries, entries)?;
        for (entry, body) in entries {
            lease.progress.follow(entry);
            lease.entries += 1;
            lease.bytes += (body.len() + ENTRY_OVERHEAD) as u64;
        }
        self.signal(Topic::Journal(lease.claim.id.clone()));
        Ok(())
    }

    /// Counts the tenant's runs in progress, and `more` bytes. A refusal is an ending.
    fn check_storage(&self, tenant: TenantId, more: u64) -> anyhow::Result<()> {
        let sql = "SELECT CAST(coalesce(sum(bytes), 0) AS BIGINT) FROM leases WHERE tenant = $1";
        let in_progress = self.one(sql, params![tenant], first)?.unwrap_or(0);
        let tenant = self.tenant(tenant)?.ok_or_else(Claim::lost)?;
        Ok(tenant
            .quotas
            .check_storage(tenant.stored + in_progress + more)
            .map_err(|why| Code::Budget.because(why))?)
    }

    /// Whether the run may do what this entry announces.
    fn check_gate(&self, lease: &Lease, event: &Event) -> anyhow::Result<()> {
        let tenant = lease.claim.tenant;
        match event {
            Event::Start(_) | Event::Intent | Event::Writing if lease.is_cancelled => {
                Err(Code::Cancelled.because("the run was cancelled").into())
            }
            Event::Step => self.check_storage(tenant, 0),
            Event::Prompt { .. } => {
                let quotas = self.tenant(tenant)?.ok_or_else(Claim::lost)?.quotas;
                Ok(quotas
                    .check_spending(&self.spent_today(tenant)?)
                    .map_err(|why| Code::Budget.because(why))?)
            }
            _ => Ok(()),
        }
    }

    /// Fails with an ending, and stores nothing, if the run may not go on as its last entry says.
    pub fn append(&self, claim: &Claim, sent: &NewEntries) -> anyhow::Result<()> {
        let asks = sent.entries.iter().any(|(entry, _)| matches!(entry.event, Event::Escalation { .. }));
        if asks {
            self.lock_tenant(claim.tenant)?;
        }
        let mut lease = self.hold(claim)?;
        let (new, spent) = (sent.after(&lease)?, lease.progress.usage);
        let Some((last, _)) = new.last() else { return Ok(()) };
        self.check_gate(&lease, &last.event)?;
        self.extend(&mut lease, new)?;
        self.save_lease(&lease)?;
        if asks && let Some(approval) = lease.progress.open_approval(&claim.id, false) {
            self.announce(claim.tenant, WebhookEvent::RunWaiting, json!(approval))?;
        } else if asks {
            tracing::warn!("run {} waits for the operator; `bucle approvals list` shows it", claim.id);
        }
        self.add_spending(claim.tenant, &lease.progress.usage.beyond(&spent))
    }

    /// Before a file is stored, so that only the run's own attempt stores any.
    pub fn add_file_bytes(&self, claim: &Claim, bytes: u64, must_fit: bool) -> anyhow::Result<()> {
        let lease = self.hold(claim)?;
        if must_fit {
            self.check_storage(claim.tenant, bytes)?;
        }
        self.save_lease(&Lease { bytes: lease.bytes + bytes, ..lease })
    }

    /// Gives a run in progress its last entries and its final state. Returns the outcome as it was stored.
    pub fn finish_run(&self, mut lease: Lease, last: &NewEntries, mut outcome: Outcome) -> anyhow::Result<Outcome> {
        let spent = lease.progress.usage;
        let new = last.after(&lease).unwrap_or_default();
        self.extend(&mut lease, new)?;
        lease.progress.complete(&mut outcome);
        if lease.entries > 0 {
            let end = lease.progress.last_entry(&outcome);
            let body = serde_json::to_string(&end)?;
            self.extend(&mut lease, &[(end, body)])?;
        }
        self.release(&lease)?;
        self.end_run(&lease.claim.id, &outcome, lease.bytes, lease.is_cancelled)?;
        self.add_spending(lease.claim.tenant, &outcome.usage.beyond(&spent))?;
        Ok(outcome)
    }

    /// Ends the runs that fit `condition`, in which `$1` is `subject`. Returns whether there were any.
    pub(super) fn store_outcome(
        &self,
        condition: &str,
        subject: &str,
        outcome: &Outcome,
        trace_bytes: u64,
        row_status: Option<&str>,
    ) -> anyhow::Result<bool> {
        let sql = format!(
            "UPDATE runs SET state = 'finished', finished_at = unixepoch(), outcome = $2, row_bytes = row_bytes + $3,
            trace_bytes = $4, status = $5, code = $6, wrote = $7, row_status = $8 WHERE {condition}"
        );
        let stored = serde_json::to_string(outcome)?;
        let (status, code, wrote) = (as_word(outcome.status), as_word(outcome.code), as_word(outcome.wrote));
        self.change(&sql, params![subject, stored, stored.len(), trace_bytes, status, code, wrote, row_status])
    }

    /// In the same transaction as its webhooks, so that no ending lacks them.
    fn end_run(&self, id: &str, outcome: &Outcome, trace_bytes: u64, is_cancelled: bool) -> anyhow::Result<()> {
        let sql = "SELECT tenant, batch, batch_row, schedule,
            EXISTS (SELECT 1 FROM schedules WHERE id = runs.schedule AND needs_comparison = 1) AS is_compared
            FROM runs WHERE id = $1 AND state != 'finished'";
        let ending = self.one(sql, params![id], |run| {
            let (tenant, batch) = (run.get("tenant")?, run.get::<Option<String>>("batch")?);
            let row_status = batch.as_ref().map(|_| super::batches::row_status(outcome));
            self.store_outcome("id = $1", id, outcome, trace_bytes, row_status)?;
            let facts = json!({
                "id": id, "status": outcome.status, "code": outcome.code, "message": clip(&outcome.message, 2000),
                "steps": outcome.steps, "wrote": outcome.wrote, "usage": outcome.usage, "batch": batch,
                "row": run.get::<Option<u32>>("batch_row")?, "schedule": run.get::<Option<String>>("schedule")?,
            });
            // Its schedule tells only of changes and failures.
            if outcome.code != Code::Done || !run.get::<bool>("is_compared")? {
                self.announce(tenant, WebhookEvent::RunEnded, facts)?;
            }
            self.signal(Topic::Journal(id.into()));
            batch.map_or(Ok(()), |batch| self.note_row_ended(tenant, &batch, id, outcome, is_cancelled))
        });
        ending.map(drop)
    }

    /// A run that has opened no page ends here. Another is only marked, and is refused its next action.
    pub fn cancel_run(&self, id: &str) -> anyhow::Result<()> {
        let cancelled = Code::Cancelled.because("the run was cancelled").into();
        match self.lock_lease(id)? {
            None => self.end_run(id, &cancelled, 0, true),
            Some(lease) if lease.entries == 0 => self.finish_run(lease, &NewEntries::default(), cancelled).map(drop),
            Some(_) => {
                self.signal(Topic::Lease(id.into()));
                self.change("UPDATE leases SET is_cancelled = 1 WHERE id = $1", params![id]).map(drop)
            }
        }
    }

    /// Up to its last entry.
    pub fn length_of_run(&self, run: i64) -> anyhow::Result<Duration> {
        let sql = "SELECT body FROM entries WHERE run = $1 ORDER BY number DESC LIMIT 1";
        let last = self.one(sql, params![run], |row| row.json::<Entry>("body"))?;
        Ok(Duration::from_millis(last.map_or(0, |entry| entry.at_ms)))
    }

    /// The next entries that a tenant is told of, each with its number.
    pub fn public_entries(&self, run: i64, after: u64, most: u32) -> anyhow::Result<Vec<(u64, Entry)>> {
        let sql =
            "SELECT number, body FROM entries WHERE run = $1 AND number > $2 AND kind != '' ORDER BY number LIMIT $3";
        self.all(sql, params![run, after, most], |row| Ok((row.get("number")?, row.json("body")?)))
    }
}

/// These block.
impl Store {
    /// The JSON of each entry, or of those of one kind.
    pub(crate) fn each_entry(
        &self,
        run: i64,
        kind: Option<&str>,
        mut take: impl FnMut(&str) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let sql = "SELECT number, body FROM entries WHERE run = $1 AND number > $2 AND ($3 IS NULL OR kind = $3)
            ORDER BY number LIMIT $4";
        let mut after = 0u64;
        loop {
            let wanted = params![run, after, kind, PAGE];
            let page: Vec<(u64, String)> =
                self.read_blocking(|db| db.all(sql, wanted, |row| Ok((row.get("number")?, row.get("body")?))))?;
            page.iter().try_for_each(|(_, body)| take(body))?;
            match page.last() {
                Some((number, _)) if page.len() == PAGE as usize => after = *number,
                _ => return Ok(()),
            }
        }
    }

    pub(crate) fn each_record(
        &self,
        run: i64,
        mut take: impl FnMut(serde_json::Value) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.each_entry(run, Some("record"), |body| match serde_json::from_str::<Entry>(body)?.event {
            Event::Record { record } => take(record),
            _ => Ok(()),
        })
    }

    /// Writes the run's trace into a folder, as `--trace` would have.
    pub(crate) fn unpack_trace(&self, run: &RunRow, folder: &Path, with_plugins: bool) -> anyhow::Result<()> {
        let mut journal = JournalWriter::of_version(folder, run.trace_version.unwrap_or_default())?;
        let mut plugins = Vec::new();
        self.each_entry(run.seq, None, |body| {
            if with_plugins
                && journal.entries == 0
                && let Event::Start(header) = serde_json::from_str::<Entry>(body)?.event
            {
                plugins.extend(header.digests().map(|digest| plugin_file(digest)));
            }
            Ok(journal.append_json(body.as_bytes())?)
        })?;
        let pictures = self.runtime.block_on(self.files.list(&screenshot_path(&run.id, "")))?;
        let pictures = pictures.iter().filter_map(|file| file.location.filename());
        let pictures = pictures.map(|file| (screenshot_path(&run.id, file), format!("screenshots/{file}")));
        for (stored, name) in pictures.chain(plugins.into_iter().map(|name| (name.clone(), name))) {
            if let Some(content) = self.runtime.block_on(self.files.read(&stored))? {
                let path = folder.join(name);
                path.parent().map(std::fs::create_dir_all).transpose()?;
                std::fs::write(path, content)?;
            }
        }
        Ok(())
    }
}
