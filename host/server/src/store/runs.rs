//! Runs, as their tenant reads them.

use super::value::{Row, ToValue, Value, params};
use super::{Db, TenantId};
use crate::job::Job;
use crate::progress::{Phase, Progress};
use bucle_core::Outcome;
use serde::Serialize;

/// A page of runs ends early once it is this large.
const PAGE_BYTES: u64 = 8 << 20;
const RUNS: &str =
    "SELECT runs.*, coalesce(phase, 'queued') AS phase, progress, entries FROM runs LEFT JOIN leases ON run = seq";

pub struct RunRow {
    pub seq: i64,
    pub id: String,
    pub job: Job,
    pub outcome: Option<Outcome>,
    /// These two tell of a run that has no outcome yet.
    pub phase: Phase,
    pub progress: Progress,
    pub created_at: String,
    /// None if it has no trace.
    pub trace_version: Option<u64>,
    pub is_expired: bool,
    pub batch: Option<PlaceInBatch>,
    pub schedule: Option<String>,
}

/// The row of a batch that a run stands for.
#[derive(Clone, Serialize, utoipa::ToSchema)]
pub struct PlaceInBatch {
    /// The batch's id.
    pub id: String,
    /// Counts the rows from 1.
    pub row: u32,
    /// Where a person finds it in the file.
    pub line: u32,
}

#[derive(Default)]
pub struct RunFilter {
    pub before: Option<String>,
    /// A phase, or an outcome's status.
    pub status: Option<String>,
    pub goal: Option<String>,
    pub batch: Option<String>,
    pub schedule: Option<String>,
    pub saved_job: Option<String>,
    /// Each has to be in its instruction or its parameters.
    pub words: Vec<String>,
}

/// A pattern for `LIKE … ESCAPE '!'`.
pub(super) fn anywhere(word: &str) -> Value {
    format!("%{}%", word.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_")).to_value()
}

impl RunFilter {
    /// In each, `?` stands for its value. Only those that are needed, so that the right index is used.
    fn conditions(&self) -> Vec<(&'static str, Value)> {
        let by_status = match self.status.as_deref() {
            Some("queued") => "status = 'open' AND coalesce((SELECT phase FROM leases WHERE run = seq), 'queued') = ?",
            Some("running" | "waiting") => "seq IN (SELECT run FROM leases WHERE phase = ?)",
            _ => "status = ?",
        };
        let given = [
            ("seq < (SELECT seq FROM runs WHERE tenant = $1 AND id = ?)", &self.before),
            (by_status, &self.status),
            ("goal = ?", &self.goal),
            ("batch = ?", &self.batch),
            ("schedule = ?", &self.schedule),
            ("saved_job = ?", &self.saved_job),
        ];
        let words = self.words.iter().map(|word| ("words LIKE ? ESCAPE '!'", anywhere(word)));
        let given = given
            .into_iter()
            .filter_map(|(condition, value)| Some((condition, value.as_ref()?.to_value())));
        given.chain(words).collect()
    }
}

fn run(row: &Row) -> anyhow::Result<RunRow> {
    let place = |id| anyhow::Ok(PlaceInBatch { id, row: row.get("batch_row")?, line: row.get("batch_line")? });
    let has_trace = row.get::<u64>("trace_bytes")? > 0 || row.get::<Option<u64>>("entries")? > Some(0);
    Ok(RunRow {
        seq: row.get("seq")?,
        id: row.get("id")?,
        job: row.json("job")?,
        outcome: row.json("outcome")?,
        phase: row.word("phase")?,
        progress: row.json::<Option<_>>("progress")?.unwrap_or_default(),
        created_at: row.time("created_at")?,
        trace_version: row.get::<Option<_>>("trace_version")?.filter(|_| has_trace),
        is_expired: row.get("is_expired")?,
        batch: row.get::<Option<String>>("batch")?.map(place).transpose()?,
        schedule: row.get("schedule")?,
    })
}

impl Db {
    pub fn remove_run(&self, id: &str) -> anyhow::Result<bool> {
        self.trash_traces("id = $1 AND state = 'finished'", params![id])?;
        self.change("DELETE FROM runs WHERE id = $1 AND state = 'finished'", params![id])
    }

    pub fn run(&self, tenant: TenantId, id: &str) -> anyhow::Result<Option<RunRow>> {
        self.one(&format!("{RUNS} WHERE runs.tenant = $1 AND runs.id = $2"), params![tenant, id], run)
    }

    /// Without reading the run's job. None if the run is gone.
    pub fn outcome_of(&self, run: i64) -> anyhow::Result<Option<Option<Outcome>>> {
        self.one("SELECT outcome FROM runs WHERE seq = $1", params![run], |row| row.json("outcome"))
    }

    /// The newest first. Also says whether there are more.
    pub fn runs(&self, tenant: TenantId, filter: &RunFilter, most: u32) -> anyhow::Result<(Vec<RunRow>, bool)> {
        let mut sql = "tenant = $1".to_owned();
        let mut params = params![tenant];
        for (condition, value) in filter.conditions() {
            params.push(value);
            sql += &format!(" AND {}", condition.replace('?', &format!("${}", params.len())));
        }
        self.page(&sql, params, "seq DESC", most)
    }

    /// The last run of each row, from the row after `after`.
    pub fn runs_of_batch(&self, batch: &str, after: u32, most: u32) -> anyhow::Result<(Vec<RunRow>, bool)> {
        let condition = "batch = $1 AND batch_row > $2 AND row_status IS DISTINCT FROM 'replaced'";
        self.page(condition, params![batch, after], "batch_row", most)
    }

    fn page(&self, condition: &str, params: Vec<Value>, order: &str, most: u32) -> anyhow::Result<(Vec<RunRow>, bool)> {
        let sql = format!("SELECT seq, row_bytes FROM runs WHERE {condition} ORDER BY {order} LIMIT {}", most + 1);
        let listed: Vec<(i64, u64)> = self.all(&sql, params, |row| Ok((row.get("seq")?, row.get("row_bytes")?)))?;
        let mut bytes = 0;
        let fitting = listed.iter().take(most as usize).take_while(|(_, size)| {
            bytes += size;
            bytes - size <= PAGE_BYTES
        });
        let chosen = Vec::from_iter(fitting.map(|(seq, _)| seq.to_value()));
        if chosen.is_empty() {
            return Ok((Vec::new(), false));
        }
        let has_more = chosen.len() < listed.len();
        let places = Vec::from_iter((1..=chosen.len()).map(|number| format!("${number}"))).join(", ");
        Ok((self.all(&format!("{RUNS} WHERE seq IN ({places}) ORDER BY {order}"), chosen, run)?, has_more))
    }
}
