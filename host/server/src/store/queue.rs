//! The run queue: what enters it, and which run leaves it next.

use super::overlap::WRITTEN_BEFORE;
use super::value::{first, params};
use super::{Db, Firing, Quotas, Tenant, TenantId, Topic};
use crate::job::Job;
use bucle_core::{random_hex, sha256};
use serde_json::json;
use std::collections::BTreeMap;

/// What a row costs beyond its JSON, indexes included.
const ROW_OVERHEAD: usize = 500;
/// Of a run's instruction and parameters, in characters.
const SEARCHED_LENGTH: usize = 1000;

/// What comes with a request, besides its job.
#[derive(Clone, Default)]
pub struct Submission {
    pub idempotency_key: Option<String>,
    pub request_hash: String,
    /// Policies that the operator imposes, which its trace will need too.
    pub imposed: Vec<String>,
    pub firing: Option<Firing>,
}

pub enum Queued {
    /// Now, or by an earlier request with this key.
    As(String),
    KeyReused,
    QueueFull,
    /// It could do something twice, and why.
    Unsafe(String),
}

/// A job in the form that it is stored in, which is worked out before anything is locked.
#[derive(Clone)]
pub struct NewRun {
    pub(super) job: String,
    pub(super) goal: String,
    pub(super) words: String,
    /// Equal for two rows that do the same, as the same user. A rehearsal does nothing.
    pub(super) work: Option<String>,
    pub(super) saved_job: Option<String>,
    /// Its row's cells that fill no parameter, as a JSON object by heading.
    pub(super) cells: Option<String>,
    pub(super) parameters: BTreeMap<String, String>,
    pub(super) plugins: Vec<String>,
    /// For a batch: its row, and its line in the file.
    pub(super) place: Option<(u32, u32)>,
}

impl NewRun {
    pub fn of(job: &Job, place: Option<(u32, u32)>) -> Self {
        let instruction = job.goal.settings.get("instruction").and_then(|setting| setting.as_str());
        let texts = Vec::from_iter(instruction.into_iter().chain(job.parameters.values().map(String::as_str)));
        let mut work = match &job.saved_job {
            // It stays the same job when its instruction is reworded.
            Some(name) => json!([name, job.parameters]),
            None => json!([job.goal.name, job.goal.settings, job.url, job.parameters, job.login]),
        };
        work.sort_all_objects();
        let chosen = job.policies.iter().chain([&job.goal]).map(|choice| &choice.digest);
        Self {
            job: json!(job).to_string(),
            goal: job.goal.name.clone(),
            words: texts.join(" ").to_lowercase().chars().take(SEARCHED_LENGTH).collect(),
            work: (!job.rehearse).then(|| sha256(work.to_string().as_bytes())),
            saved_job: job.saved_job.clone(),
            cells: None,
            parameters: job.parameters.clone(),
            plugins: chosen.chain(job.goal.delegates.values()).cloned().collect(),
            place,
        }
    }

    pub fn with_cells(self, cells: &BTreeMap<String, String>) -> Self {
        Self { cells: (!cells.is_empty()).then(|| json!(cells).to_string()), ..self }
    }
}

/// What runs that are queued together share.
#[derive(Default)]
pub(super) struct RunOrigin<'a> {
    pub batch: Option<&'a str>,
    pub schedule: Option<&'a str>,
    pub idempotency_key: Option<&'a str>,
    pub request_hash: &'a str,
    pub imposed: &'a [String],
    pub reruns: u32,
}

/// A tenant with a queued run.
struct Waiting {
    tenant: TenantId,
    running: u64,
    max_running: u64,
    last_turn: i64,
}

/// Those that may start a run: first the one with the fewest in progress, then the one that has waited longest.
fn in_fair_order(mut waiting: Vec<Waiting>) -> Vec<TenantId> {
    waiting.retain(|it| it.running < it.max_running);
    waiting.sort_by_key(|it| (it.running, it.last_turn));
    waiting.iter().map(|it| it.tenant).collect()
}

impl Db {
    /// Runs and batches share their keys.
    pub fn earlier_request(&self, tenant: TenantId, submission: &Submission) -> anyhow::Result<Option<Queued>> {
        let Some(key) = &submission.idempotency_key else { return Ok(None) };
        let sql = "SELECT id, request_hash FROM runs WHERE tenant = $1 AND idempotency_key = $2
            UNION ALL SELECT id, request_hash FROM batches WHERE tenant = $1 AND idempotency_key = $2";
        self.one(sql, params![tenant, key], |row| {
            let is_same = row.get::<String>("request_hash")? == submission.request_hash;
            Ok(if is_same { Queued::As(row.get("id")?) } else { Queued::KeyReused })
        })
    }

    pub(super) fn has_room_for(&self, tenant: &Tenant, runs: usize) -> anyhow::Result<bool> {
        let sql = "SELECT count(*) FROM runs WHERE state = 'queued' AND tenant = $1";
        let queued: u64 = self.one(sql, params![tenant.id], first)?.unwrap_or(0);
        Ok(queued + runs as u64 <= tenant.quotas.max_queued.0)
    }

    /// The answer, if `runs` more are not to be queued under this `id`.
    pub(super) fn refusal_of(
        &self,
        tenant: &Tenant,
        submission: &Submission,
        runs: usize,
        id: &str,
    ) -> anyhow::Result<Option<Queued>> {
        Ok(match (self.earlier_request(tenant.id, submission)?, &submission.firing) {
            (Some(earlier), _) => Some(earlier),
            _ if !self.has_room_for(tenant, runs)? => Some(Queued::QueueFull),
            (_, Some(firing)) if !self.note_started(firing, id)? => {
                Some(Queued::Unsafe("the schedule has just fired or changed".into()))
            }
            _ => None,
        })
    }

    /// All of them use the same plugins. The first gets this `id`.
    pub(super) fn insert_runs(
        &self,
        tenant: TenantId,
        id: &str,
        runs: &[NewRun],
        origin: &RunOrigin,
    ) -> anyhow::Result<()> {
        let RunOrigin { batch, schedule, idempotency_key: key, request_hash: hash, imposed, reruns } = origin;
        let ids = [id.to_owned()].into_iter().chain(std::iter::repeat_with(random_hex::<16>));
        let rows = runs
            .iter()
            .zip(ids)
            .map(|(NewRun { job, goal, words, work, place, saved_job, cells, .. }, id)| {
                let (row, line) = place.unzip();
                let work = work.as_deref().filter(|_| batch.is_some() || saved_job.is_some());
                let bytes = job.len() + words.len() + cells.as_ref().map_or(0, String::len) + ROW_OVERHEAD;
                let own = params![id, job, bytes, goal, words, work, row, line, saved_job, cells];
                [own, params![tenant, key, hash, batch, schedule, reruns]].concat()
            });
        let into = "runs (id, job, row_bytes, goal, words, work, batch_row, batch_line, saved_job, cells,
            tenant, idempotency_key, request_hash, batch, schedule, reruns)";
        self.insert(into, rows)?;
        let sql = "INSERT INTO run_plugins SELECT seq, $1 FROM runs
            WHERE tenant = $2 AND seq >= (SELECT seq FROM runs WHERE id = $3) ON CONFLICT DO NOTHING";
        for digest in runs.iter().take(1).flat_map(|run| &run.plugins).chain(*imposed) {
            self.change(sql, params![digest, tenant, id])?;
        }
        self.signal(Topic::Queue);
        Ok(())
    }

    pub fn queue_run(
        &self,
        tenant: &Tenant,
        run: NewRun,
        submission: &Submission,
        is_again: bool,
    ) -> anyhow::Result<Queued> {
        let id = random_hex::<16>();
        if let Some(refusal) = self.refusal_of(tenant, submission, 1, &id)? {
            return Ok(refusal);
        }
        if !is_again && run.saved_job.is_some() && !run.parameters.is_empty() && self.has_written(tenant.id, &run)? {
            return Ok(Queued::Unsafe(WRITTEN_BEFORE.into()));
        }
        let origin = RunOrigin {
            schedule: submission.firing.as_ref().map(|firing| firing.schedule.as_str()),
            idempotency_key: submission.idempotency_key.as_deref(),
            request_hash: &submission.request_hash,
            imposed: &submission.imposed,
            ..RunOrigin::default()
        };
        self.insert_runs(tenant.id, &id, &[run], &origin)?;
        Ok(Queued::As(id))
    }

    /// The tenant's oldest run that may start. A batch's rows go one at a time until there is a recipe, or until three
    /// have ended as done and left none.
    pub(super) fn next_run(&self, tenant: TenantId) -> anyhow::Result<Option<i64>> {
        let sql = "SELECT min(seq) FROM (
            SELECT min(seq) AS seq FROM runs WHERE tenant = $1 AND state = 'queued' AND batch IS NULL
            UNION ALL
            SELECT (SELECT min(seq) FROM runs WHERE tenant = $1 AND state = 'queued' AND batch = batches.id)
            FROM batches WHERE tenant = $1 AND is_open = 1 AND paused_until <= unixepoch()
            AND (SELECT count(*) FROM leases WHERE batch = batches.id) < CASE
                WHEN recipe IS NULL OR successes >= 3 THEN jobs
                WHEN EXISTS (SELECT 1 FROM items WHERE tenant = $1 AND kind = 'recipe' AND name = recipe) THEN jobs
                ELSE 1 END
        ) AS firsts";
        Ok(self.one(sql, params![tenant], first)?.flatten())
    }

    /// The fairest choice of a tenant to start a run, leaving out some.
    pub fn next_tenant(&self, passed_over: &[TenantId]) -> anyhow::Result<Option<TenantId>> {
        let sql = "SELECT id, quotas, last_turn, (SELECT count(*) FROM leases WHERE tenant = tenants.id) AS running
            FROM tenants WHERE is_removed = 0
            AND (SELECT 1 FROM runs WHERE tenant = tenants.id AND state = 'queued' ORDER BY batch, seq LIMIT 1) = 1";
        let waiting = self.all(sql, params![], |row| {
            let max_running = row.json::<Quotas>("quotas")?.max_running.0;
            Ok(Waiting {
                tenant: row.get("id")?,
                running: row.get("running")?,
                max_running,
                last_turn: row.get("last_turn")?,
            })
        })?;
        for tenant in in_fair_order(waiting).into_iter().filter(|tenant| !passed_over.contains(tenant)) {
            if self.next_run(tenant)?.is_some() {
                return Ok(Some(tenant));
            }
        }
        Ok(None)
    }

    /// How many of the tenant's runs are queued, and how many are in progress.
    pub fn load_of(&self, tenant: TenantId) -> anyhow::Result<(u64, u64)> {
        let sql = "SELECT (SELECT count(*) FROM runs WHERE tenant = $1 AND state = 'queued') AS queued,
            (SELECT count(*) FROM leases WHERE tenant = $1) AS running";
        Ok(self
            .one(sql, params![tenant], |row| Ok((row.get("queued")?, row.get("running")?)))?
            .unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_served_tenant_goes_first() {
        let order = |running: [u64; 3], last_turns: [i64; 3]| {
            let waiting = |at: usize| Waiting {
                tenant: at as i64 + 1,
                running: running[at],
                max_running: [4, 4, 1][at],
                last_turn: last_turns[at],
            };
            in_fair_order((0..3).map(waiting).collect())
        };
        assert_eq!(order([2, 1, 1], [0; 3]), [2, 1]);
        assert_eq!(order([0; 3], [9, 8, 7]), [3, 2, 1]);
        assert!(order([4, 4, 1], [0; 3]).is_empty());
    }
}
