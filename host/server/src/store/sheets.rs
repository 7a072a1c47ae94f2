//! A batch as its sheet: the rows with all their cells, and what a person can do about one.

use super::overlap::WRITTEN_BEFORE;
use super::runs::anywhere;
use super::value::{Row, as_word, first, params};
use super::{Db, NewRun, Queued, RunRow, Tenant};
use crate::job::Job;
use bucle_core::text::clip;
use bucle_core::{Outcome, Wrote};
use bucle_runtime::batch::{is_called, sheet_out::as_cell};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const STATE: &str = "CASE WHEN state != 'finished' THEN state WHEN row_status != 'not-done' THEN row_status
    WHEN wrote != 'no' THEN 'in-doubt' WHEN code = 'rehearsed' THEN code ELSE row_status END";
const CURRENT: &str = "batch = $1 AND row_status IS DISTINCT FROM 'replaced'";
/// Of a line's message, output and writes, in characters. The run has all of them.
const MAX_TEXT: usize = 2000;
const WRITES_SHOWN: usize = 5;

/// `in-doubt` is not done, and may have been saved all the same. `not-done` wrote nothing, and `left` never began.
/// `skipped` was done by another run, and `saved` is so by your word.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RowState {
    Queued,
    Running,
    Done,
    InDoubt,
    NotDone,
    Left,
    Rehearsed,
    Skipped,
    Saved,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct SheetColumn {
    pub heading: String,
    /// The one that it fills, if any.
    pub parameter: Option<String>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct SheetLine {
    /// The id of its last run.
    pub run: String,
    pub row: u32,
    /// Where a person finds it in the file.
    pub line: u32,
    /// In the order of the columns.
    pub cells: Vec<String>,
    pub state: RowState,
    /// Its run's, unless you have settled it.
    pub wrote: Option<Wrote>,
    /// Its last five, in words.
    pub writes: Vec<String>,
    /// These two are cut to 2,000 characters.
    pub message: String,
    pub output: String,
}

#[derive(Default)]
pub struct RowFilter {
    pub state: Option<RowState>,
    /// Each has to be in one of its cells.
    pub words: Vec<String>,
}

fn sheet_line(row: &Row, columns: &[SheetColumn]) -> anyhow::Result<SheetLine> {
    let (job, outcome): (Job, Option<Outcome>) = (row.json("job")?, row.json("outcome")?);
    let unused: BTreeMap<String, String> = row.json::<Option<_>>("cells")?.unwrap_or_default();
    let cell = |column: &SheetColumn| match &column.parameter {
        Some(name) => job.parameters.get(name).cloned(),
        None => unused.get(&column.heading).cloned(),
    };
    let receipts = outcome.iter().flat_map(|it| &it.writes[it.writes.len().saturating_sub(WRITES_SHOWN)..]);
    let writes = receipts.map(|it| {
        let status = it.status.map(|status| format!(" ({status})")).unwrap_or_default();
        let fields = String::from_iter(it.carries.iter().map(|(field, value)| format!("; {field} = {value}")));
        clip(&format!("{} {}: {}{status}{fields}", it.method, it.url, as_word(it.outcome)), MAX_TEXT)
    });
    Ok(SheetLine {
        run: row.get("id")?,
        row: row.get("batch_row")?,
        line: row.get("batch_line")?,
        cells: columns.iter().map(|column| cell(column).unwrap_or_default()).collect(),
        state: row.word("row_state")?,
        wrote: outcome.as_ref().map(|_| row.word("wrote")).transpose()?,
        writes: writes.collect(),
        message: outcome.as_ref().map(|it| clip(&it.message, MAX_TEXT)).unwrap_or_default(),
        output: outcome.as_ref().map(|it| clip(&as_cell(&it.output), MAX_TEXT)).unwrap_or_default(),
    })
}

impl Db {
    /// A batch of an earlier release has only those that fill a parameter.
    pub fn sheet_columns(&self, batch: &str) -> anyhow::Result<Vec<SheetColumn>> {
        let (_, parameters) = self.sample_of_batch(batch)?;
        let headings =
            self.one("SELECT headings FROM batches WHERE id = $1", params![batch], |row| row.json("headings"));
        let column = |heading: String| {
            let alike = || parameters.iter().filter(|name| is_called(&heading, name));
            SheetColumn { parameter: alike().find(|name| **name == heading).or(alike().next()).cloned(), heading }
        };
        Ok(headings?
            .flatten()
            .unwrap_or_else(|| parameters.clone())
            .into_iter()
            .map(column)
            .collect())
    }

    pub fn count_rows(&self, batch: &str) -> anyhow::Result<BTreeMap<RowState, u32>> {
        let sql = format!("SELECT {STATE} AS row_state, count(*) AS count FROM runs WHERE {CURRENT} GROUP BY 1");
        Ok(BTreeMap::from_iter(self.all(&sql, params![batch], |row| Ok((row.word("row_state")?, row.get("count")?)))?))
    }

    /// The runs of the rows that fit, in the sheet's order.
    pub fn matching_rows(&self, batch: &str, filter: &RowFilter) -> anyhow::Result<Vec<i64>> {
        let mut sql = format!("SELECT seq FROM runs WHERE {CURRENT} AND ($2 IS NULL OR {STATE} = $2)");
        let mut params = params![batch, filter.state.map(as_word)];
        for word in &filter.words {
            params.push(anywhere(word));
            sql += &format!(" AND words || ' ' || lower(coalesce(cells, '')) LIKE ${} ESCAPE '!'", params.len());
        }
        self.all(&format!("{sql} ORDER BY batch_row"), params, first)
    }

    pub fn sheet_lines(&self, runs: &[i64], columns: &[SheetColumn]) -> anyhow::Result<Vec<SheetLine>> {
        let sql = format!("SELECT *, {STATE} AS row_state FROM runs WHERE seq = $1");
        // One at a time, since an outcome may be large.
        let lines = runs.iter().map(|run| self.one(&sql, params![run], |row| sheet_line(row, columns)));
        lines.filter_map(Result::transpose).collect()
    }

    /// None if a later run stands for the row.
    fn row_state(&self, run: &RunRow) -> anyhow::Result<Option<RowState>> {
        let sql = format!("SELECT {STATE} AS row_state FROM runs WHERE {CURRENT} AND seq = $2");
        self.one(&sql, params![run.batch.as_ref().map(|place| place.id.as_str()), run.seq], |row| row.word("row_state"))
    }

    /// The run's outcome stays as it is. False unless the row is in doubt, or has been settled.
    pub fn settle_row(&self, run: &RunRow, is_saved: bool) -> anyhow::Result<bool> {
        let may_have_written = run.outcome.as_ref().is_some_and(|outcome| outcome.wrote != Wrote::No);
        if !may_have_written || matches!(self.row_state(run)?, None | Some(RowState::Done)) {
            return Ok(false);
        }
        let (status, wrote) = if is_saved { ("saved", Wrote::Yes) } else { ("not-done", Wrote::No) };
        self.change(
            "UPDATE runs SET row_status = $2, wrote = $3 WHERE seq = $1",
            params![run.seq, status, as_word(wrote)],
        )
    }

    /// Queues `job` in place of this run, and leaves the other rows as they are.
    pub fn rerun_row(
        &self,
        tenant: &Tenant,
        run: &RunRow,
        job: &Job,
        imposed: &[String],
        is_again: bool,
    ) -> anyhow::Result<Queued> {
        let refusal = |why: &str| Ok(Queued::Unsafe(why.into()));
        let (Some(place), Some(state)) = (&run.batch, self.row_state(run)?) else {
            return refusal("this is not the last run of a batch's row");
        };
        let cells = self.one("SELECT cells FROM runs WHERE seq = $1", params![run.seq], first)?.flatten();
        let new = NewRun { cells, ..NewRun::of(job, Some((place.row, place.line))) };
        match state {
            RowState::Queued | RowState::Running => return refusal("the row has not ended"),
            RowState::Done | RowState::Saved => return refusal("the site has this row, so it is never run again"),
            RowState::InDoubt => return refusal("the row may have been saved; look at the site, and settle it first"),
            _ if !is_again && self.has_written(tenant.id, &new)? => return refusal(WRITTEN_BEFORE),
            _ if !self.has_room_for(tenant, 1)? => return Ok(Queued::QueueFull),
            _ => {}
        }
        self.replace_rows(tenant.id, &place.id, &[run.seq], &[new], imposed, 0)?;
        self.change("UPDATE batches SET failures = 0, is_open = 1 WHERE id = $1", params![place.id])?;
        let sql = format!("SELECT id FROM runs WHERE {CURRENT} AND batch_row = $2");
        Ok(Queued::As(self.one(&sql, params![place.id, place.row], first)?.unwrap_or_default()))
    }
}
