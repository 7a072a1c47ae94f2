//! Runs in progress. A replica holds each under a lease, and one attempt at a time may report on it.

use super::value::{Row, as_word, first, params};
use super::{Db, TenantId, Topic};
use crate::progress::{Phase, Progress};
use bucle_core::{Code, Ending};
use bucle_runtime::trace::TRACE_VERSION;
use std::time::{Duration, SystemTime};

/// A replica or worker that is silent for this long is taken for lost.
pub const LEASE_TIME: Duration = Duration::from_secs(15);
/// A run that takes its replica down each time must not take them all.
const MAX_STARTS: u32 = 5;

/// One attempt at a run. `attempt` is its fencing token.
#[derive(Clone)]
pub struct Claim {
    pub id: String,
    pub tenant: TenantId,
    pub attempt: Option<String>,
}

pub struct Lease {
    pub claim: Claim,
    /// The run's `seq`.
    pub run: i64,
    pub batch: Option<String>,
    pub replica: String,
    pub is_cancelled: bool,
    /// Its worker has not been heard from for the lease's time.
    pub is_silent: bool,
    /// The first is recorded before any page is opened.
    pub entries: u64,
    pub bytes: u64,
    pub progress: Progress,
}

const LEASES: &str = "SELECT leases.*, unixepoch() - heard_at AS silence FROM leases";

fn lease(row: &Row) -> anyhow::Result<Lease> {
    Ok(Lease {
        claim: Claim { id: row.get("id")?, tenant: row.get("tenant")?, attempt: row.get("attempt")? },
        run: row.get("run")?,
        batch: row.get("batch")?,
        replica: row.get("replica")?,
        is_cancelled: row.get("is_cancelled")?,
        is_silent: row.get::<i64>("silence")? >= LEASE_TIME.as_secs() as i64,
        entries: row.get("entries")?,
        bytes: row.get("bytes")?,
        progress: row.json("progress")?,
    })
}

impl Claim {
    pub fn lost() -> Ending {
        Code::Interrupted.because("the server has ended the run, or given it to another")
    }

    /// Fails with an ending if the lease is gone, or is another attempt's.
    pub fn check(&self, lease: Option<Lease>) -> Result<Lease, Ending> {
        lease.filter(|lease| lease.claim.attempt == self.attempt).ok_or_else(Self::lost)
    }
}

impl Db {
    pub fn lease(&self, id: &str) -> anyhow::Result<Option<Lease>> {
        self.one(&format!("{LEASES} WHERE id = $1"), params![id], lease)
    }

    pub fn lock_lease(&self, id: &str) -> anyhow::Result<Option<Lease>> {
        self.one(&self.locking(&format!("{LEASES} WHERE id = $1")), params![id], lease)
    }

    pub fn hold(&self, claim: &Claim) -> anyhow::Result<Lease> {
        Ok(claim.check(self.lock_lease(&claim.id)?)?)
    }

    pub fn save_lease(&self, lease: &Lease) -> anyhow::Result<()> {
        let Lease { claim, run, replica, entries, bytes, progress, .. } = lease;
        let phase = as_word(if *entries == 0 { Phase::Queued } else { progress.phase() });
        let sql = "UPDATE leases SET replica = $2, attempt = $3, phase = $4, entries = $5, bytes = $6, progress = $7
            WHERE run = $1";
        let progress = serde_json::to_string(progress)?;
        self.signal(Topic::Tenant(claim.tenant));
        self.change(sql, params![run, replica, claim.attempt, phase, entries, bytes, progress])
            .map(drop)
    }

    /// Also wakes whoever watches the run.
    pub fn amend_lease(&self, lease: &Lease) -> anyhow::Result<()> {
        self.signal(Topic::Lease(lease.claim.id.clone()));
        self.save_lease(lease)
    }

    /// Those that wait for an answer, of one tenant or of all.
    pub fn waiting_leases(&self, tenant: Option<TenantId>) -> anyhow::Result<Vec<Lease>> {
        self.all(&format!("{LEASES} WHERE phase = 'waiting' AND ($1 IS NULL OR tenant = $1)"), params![tenant], lease)
    }

    pub fn count_leases(&self) -> anyhow::Result<usize> {
        Ok(self.one("SELECT count(*) FROM leases", params![], first)?.unwrap_or(0))
    }

    /// Takes the tenant's next run out of the queue, if its quota allows. It fails if the tenant is locked for long.
    pub fn start_next_run(
        &self,
        tenant: TenantId,
        replica: &str,
        attempt: Option<String>,
    ) -> anyhow::Result<Option<Claim>> {
        // Skipping a locked tenant at once would pass over one that submits a lot.
        self.on_postgres("SET LOCAL lock_timeout = '200ms'", params![])?;
        self.lock_tenant(tenant)?;
        let most = self.tenant(tenant)?.map_or(0, |tenant| tenant.quotas.max_running.0);
        let running = self.one("SELECT count(*) FROM leases WHERE tenant = $1", params![tenant], first)?;
        let Some(run) = self.next_run(tenant)?.filter(|_| running < Some(most)) else { return Ok(None) };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64;
        self.change("UPDATE tenants SET last_turn = $1 WHERE id = $2", params![now, tenant])?;
        let sql = "UPDATE runs SET state = 'running', starts = starts + 1, trace_version = $1 WHERE seq = $2";
        self.change(sql, params![TRACE_VERSION, run])?;
        let sql = "INSERT INTO leases (run, id, tenant, batch, replica, attempt)
            SELECT seq, id, tenant, batch, $1, $2 FROM runs WHERE seq = $3 RETURNING id";
        let id = self.one(sql, params![replica, attempt, run], first)?;
        Ok(id.map(|id| Claim { id, tenant, attempt }))
    }

    /// Puts a run that has opened no page back into the queue, unless that has happened too often.
    pub fn requeue(&self, lease: &Lease) -> anyhow::Result<bool> {
        let sql = "UPDATE runs SET state = 'queued' WHERE seq = $1 AND starts < $2";
        let is_queued = lease.entries == 0 && self.change(sql, params![lease.run, MAX_STARTS])?;
        if is_queued {
            self.release(lease)?;
        }
        Ok(is_queued)
    }

    pub(super) fn release(&self, lease: &Lease) -> anyhow::Result<()> {
        self.change("DELETE FROM leases WHERE run = $1", params![lease.run])?;
        self.unlock_job_memory(lease)?;
        self.signal(Topic::Lease(lease.claim.id.clone()));
        self.signal(Topic::Queue);
        Ok(())
    }

    pub fn note_worker_heard(&self, claim: &Claim) -> anyhow::Result<()> {
        let sql = "UPDATE leases SET heard_at = unixepoch() WHERE id = $1 AND attempt = $2";
        self.change(sql, params![claim.id, claim.attempt]).map(drop)
    }

    /// Renews all of the replica's leases.
    pub fn note_replica_seen(&self, replica: &str) -> anyhow::Result<()> {
        let sql =
            "INSERT INTO replicas VALUES ($1, unixepoch()) ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at";
        self.on_postgres(sql, params![replica])
    }

    /// Frees this replica's leases at once, and forgets the replicas that are long gone.
    pub fn remove_replica(&self, replica: &str) -> anyhow::Result<()> {
        self.on_postgres("DELETE FROM replicas WHERE id = $1 OR seen_at < unixepoch() - 86400", params![replica])
    }

    /// The leases of this replica, and of those that are lost. In a data folder, any other server is lost.
    pub fn own_and_expired_leases(&self, replica: &str) -> anyhow::Result<Vec<(Claim, String)>> {
        let held = |row: &Row| {
            let claim = Claim { id: row.get("id")?, tenant: row.get("tenant")?, attempt: row.get("attempt")? };
            Ok((claim, row.get("replica")?))
        };
        let all = "SELECT id, tenant, attempt, replica FROM leases";
        if !self.is_postgres() {
            return self.all(all, params![], held);
        }
        let alive = "SELECT id FROM replicas WHERE id != $1 AND seen_at > unixepoch() - $2";
        self.all(&format!("{all} WHERE replica NOT IN ({alive})"), params![replica, LEASE_TIME.as_secs()], held)
    }
}
