//! Schedules. Each change names the revision that it began from, so of several replicas only one fires a moment.

use super::value::{Row, first, params};
use super::{Db, TenantId, WebhookEvent};
use serde_json::{Value, json};

const ROW_OVERHEAD: usize = 500;
const SCHEDULES: &str =
    "SELECT id, tenant, created_at, revision, is_paused, next_at, last_started, note, needs_comparison, request,
    coalesce(next_at <= unixepoch(), FALSE) AS is_due,
    EXISTS (SELECT 1 FROM runs WHERE id = last_started AND state != 'finished')
        OR EXISTS (SELECT 1 FROM batches WHERE id = last_started AND is_open = 1) AS is_going,
    unixepoch() AS now FROM schedules";

pub struct StoredSchedule {
    pub id: String,
    pub tenant: TenantId,
    pub created_at: String,
    pub revision: i64,
    pub is_paused: bool,
    /// In seconds since 1970, as is the database's `now`.
    pub next_at: Option<i64>,
    pub now: i64,
    pub is_due: bool,
    /// The id of its last run or batch.
    pub last_started: Option<String>,
    pub is_going: bool,
    pub needs_comparison: bool,
    pub note: Option<String>,
    pub request: Value,
}

/// A schedule's turn to start something.
#[derive(Clone)]
pub struct Firing {
    pub schedule: String,
    pub revision: i64,
    pub next_at: Option<i64>,
    pub is_compared: bool,
}

fn schedule(row: &Row) -> anyhow::Result<StoredSchedule> {
    Ok(StoredSchedule {
        id: row.get("id")?,
        tenant: row.get("tenant")?,
        created_at: row.time("created_at")?,
        revision: row.get("revision")?,
        is_paused: row.get("is_paused")?,
        next_at: row.get("next_at")?,
        now: row.get("now")?,
        is_due: row.get("is_due")?,
        last_started: row.get("last_started")?,
        is_going: row.get("is_going")?,
        needs_comparison: row.get("needs_comparison")?,
        note: row.get("note")?,
        request: row.json("request")?,
    })
}

impl Db {
    pub fn add_schedule(&self, tenant: TenantId, id: &str, request: &Value, next_at: i64) -> anyhow::Result<()> {
        let request = request.to_string();
        let row = params![id, tenant, next_at, request.len() + ROW_OVERHEAD, request];
        self.insert("schedules (id, tenant, next_at, bytes, request)", [row])
    }

    pub fn schedules(&self, tenant: TenantId) -> anyhow::Result<Vec<StoredSchedule>> {
        self.all(&format!("{SCHEDULES} WHERE tenant = $1 ORDER BY seq"), params![tenant], schedule)
    }

    pub fn schedule(&self, tenant: TenantId, id: &str) -> anyhow::Result<Option<StoredSchedule>> {
        self.one(&format!("{SCHEDULES} WHERE tenant = $1 AND id = $2"), params![tenant, id], schedule)
    }

    /// Those whose moment has come, or whose last run has ended and is yet to be compared.
    pub fn schedules_to_tend(&self) -> anyhow::Result<Vec<(TenantId, String)>> {
        let sql = "SELECT tenant, id FROM schedules WHERE tenant IN (SELECT id FROM tenants WHERE is_removed = 0) AND (
            next_at <= unixepoch()
            OR needs_comparison = 1 AND NOT EXISTS (SELECT 1 FROM runs WHERE id = last_started AND state != 'finished'))";
        self.all(sql, params![], |row| Ok((row.get("tenant")?, row.get("id")?)))
    }

    pub fn remove_schedule(&self, id: &str) -> anyhow::Result<()> {
        self.change("DELETE FROM schedules WHERE id = $1", params![id]).map(drop)
    }

    /// Does nothing if it is so already.
    pub fn set_paused(&self, id: &str, is_paused: bool, next_at: Option<i64>) -> anyhow::Result<()> {
        let sql = "UPDATE schedules SET revision = revision + 1, is_paused = $1, next_at = $2 WHERE id = $3 AND is_paused != $1";
        self.change(sql, params![is_paused, next_at, id]).map(drop)
    }

    /// False if another has taken the turn.
    pub(super) fn note_started(&self, firing: &Firing, id: &str) -> anyhow::Result<bool> {
        let sql =
            "UPDATE schedules SET revision = revision + 1, next_at = $3, last_started = $4, needs_comparison = $5,
            note = NULL WHERE id = $1 AND revision = $2";
        self.change(sql, params![firing.schedule, firing.revision, firing.next_at, id, firing.is_compared])
    }

    pub fn note_skipped(&self, firing: &Firing, why: &str) -> anyhow::Result<bool> {
        let sql =
            "UPDATE schedules SET revision = revision + 1, next_at = $3, note = $4 WHERE id = $1 AND revision = $2";
        self.change(sql, params![firing.schedule, firing.revision, firing.next_at, why])
    }

    /// The records of its last run that was done.
    pub fn baseline(&self, id: &str) -> anyhow::Result<Option<String>> {
        Ok(self.one("SELECT baseline FROM schedules WHERE id = $1", params![id], first)?.flatten())
    }

    /// Without a new `baseline`, the old one stays.
    pub fn note_compared(
        &self,
        schedule: &StoredSchedule,
        baseline: Option<String>,
        changes: Option<Value>,
        note: Option<String>,
    ) -> anyhow::Result<()> {
        let sql = "UPDATE schedules SET revision = revision + 1, needs_comparison = 0, note = coalesce($3, note),
            baseline = coalesce($4, baseline), bytes = octet_length(request) + coalesce(octet_length(coalesce($4, baseline)), 0) + $5
            WHERE id = $1 AND revision = $2";
        let is_first = self.change(sql, params![schedule.id, schedule.revision, note, baseline, ROW_OVERHEAD])?;
        match (changes, note) {
            (Some(changes), _) if is_first => self.announce(schedule.tenant, WebhookEvent::ScheduleChanged, changes),
            (_, Some(note)) if is_first => self.announce(
                schedule.tenant,
                WebhookEvent::ScheduleFailed,
                json!({"id": schedule.id, "message": note}),
            ),
            _ => Ok(()),
        }
    }
}
