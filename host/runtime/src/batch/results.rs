//! The results file: a line when a row begins, one before its first write leaves, and one when it has ended. The last
//! line about a row counts, so a row that was cut off reads as interrupted, and says whether it may have written.

use super::Group;
use super::job::JobIdentity;
use super::lost_tail::LostTail;
use anyhow::{Context, bail, ensure};
use bucle_core::{Code, Outcome, RecipeUse, Usage, Wrote};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RowStatus {
    Done,
    Stopped,
    Failed,
    /// It was cut off.
    Interrupted,
}

impl RowStatus {
    pub fn of(outcome: &Outcome) -> Self {
        match outcome.code {
            Code::Done => Self::Done,
            Code::Cancelled | Code::Interrupted => Self::Interrupted,
            code if code.exit_status() == 1 => Self::Stopped,
            _ => Self::Failed,
        }
    }
}

/// Which rows that have begun are to run again, besides those that were cut off before they wrote.
#[derive(Clone, Default)]
pub struct Retry {
    /// All that are not done and wrote nothing.
    pub unwritten: bool,
    /// These, whatever they wrote, unless they are done.
    pub rows: Vec<usize>,
}

/// Where a row stands.
#[derive(Clone, Copy)]
pub struct RowState {
    pub status: RowStatus,
    pub wrote: Wrote,
    pub is_finished_by_model: bool,
}

/// What resuming needs of a line.
#[derive(Deserialize)]
struct StoredLine {
    row: usize,
    status: RowStatus,
    #[serde(default = "Wrote::unknown")]
    wrote: Wrote,
    recipe: Option<RecipeUse>,
    format: u32,
    #[serde(flatten)]
    job: JobIdentity,
    digest: String,
    #[serde(default)]
    usage: Usage,
    /// Only the line of an ending has one.
    code: Option<IgnoredAny>,
}

struct LatestLine {
    state: RowState,
    job: JobIdentity,
    /// Its run has begun, and no line tells of its end.
    is_open: bool,
    digest: String,
    /// Where its line begins.
    offset: u64,
}

pub struct Results {
    file: File,
    path: PathBuf,
    length: u64,
    job: JobIdentity,
    lost: LostTail,
    latest_lines: BTreeMap<usize, LatestLine>,
    pub usage: Usage,
}

impl Results {
    /// Holds the file until it is dropped, or the process ends in any way.
    pub fn open(path: &Path, job: JobIdentity) -> anyhow::Result<Self> {
        let opening = || {
            let file = bucle_os::private_file().read(true).append(true).create(true).open(path)?;
            ensure!(file.metadata()?.is_file(), "it has to be a plain file");
            match bucle_os::try_lock(&file) {
                Err(TryLockError::WouldBlock) => bail!("another batch is using it"),
                locked => locked?,
            }
            let mut results = Self {
                file,
                path: path.into(),
                length: 0,
                job,
                lost: LostTail::default(),
                latest_lines: BTreeMap::new(),
                usage: Usage::default(),
            };
            results.read_lines()?;
            Ok(results)
        };
        opening().with_context(|| format!("cannot keep the results in {}", path.display()))
    }

    fn read_lines(&mut self) -> anyhow::Result<()> {
        let mut reader = BufReader::new(self.file.try_clone()?);
        for number in 1.. {
            let mut line = Vec::new();
            if reader.read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let is_whole = line.ends_with(b"\n");
            match serde_json::from_slice::<StoredLine>(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line)) {
                Ok(stored) => {
                    ensure!(stored.format <= FORMAT, "it was written by a newer Bucle");
                    if stored.code.is_some() {
                        self.lost.note_ending(line.len());
                    }
                    self.take_in(stored);
                }
                Err(_) if line.trim_ascii().is_empty() => {}
                // The machine stopped in the middle of this one.
                Err(_) if reader.fill_buf()?.is_empty() && self.lost.take(&line, number == 1) => break,
                Err(_) => bail!("its line {number} is no result of a batch; name another file"),
            }
            self.length += line.len() as u64;
            if !is_whole {
                self.file.write_all(b"\n")?;
                self.length += 1;
                break;
            }
        }
        Ok(())
    }

    fn take_in(&mut self, StoredLine { row, status, wrote, recipe, job, digest, usage, code, .. }: StoredLine) {
        self.usage.add(&usage);
        let state = RowState { status, wrote, is_finished_by_model: recipe.is_some_and(|it| it.finished_by_model) };
        self.latest_lines
            .insert(row, LatestLine { state, job, is_open: code.is_none(), digest, offset: self.length });
    }

    /// Makes the file ready to go on, and gives the numbers of the rows to run.
    pub fn resume(&mut self, rows: &[Group], retry: &Retry, jobs: usize) -> anyhow::Result<Vec<usize>> {
        if let Some(number) = retry.rows.iter().find(|number| !(1..=rows.len()).contains(number)) {
            bail!("there is no row {number} to retry; the rows count from 1 to {}", rows.len());
        }
        let is_again = |number: &usize, LatestLine { state, .. }: &LatestLine| {
            let is_safe = state.wrote == Wrote::No && (retry.unwritten || state.status == RowStatus::Interrupted);
            state.status != RowStatus::Done && (is_safe || retry.rows.contains(number))
        };
        self.check_kept(rows, is_again)?;
        // An earlier release left it open to others. Some file systems have no modes.
        let _ = bucle_os::make_private(&self.path);
        self.replace_lost_tail(rows, jobs)?;
        Ok((1..=rows.len())
            .filter(|number| self.latest_lines.get(number).is_none_or(|earlier| is_again(number, earlier)))
            .collect())
    }

    /// Only a row that is to be run again may have changed, or have been run by another job.
    fn check_kept(&self, rows: &[Group], is_again: impl Fn(&usize, &LatestLine) -> bool) -> anyhow::Result<()> {
        for (number, earlier) in self.latest_lines.iter().filter(|(number, earlier)| !is_again(number, earlier)) {
            if let Some(difference) = earlier.job.difference_from(&self.job) {
                bail!(
                    "the results are those of a batch with {difference}, which ran row {number}. Go on with that \
                     command, or name another file for the results, and leave out the rows that need no second run"
                );
            }
            let row = number.checked_sub(1).and_then(|index| rows.get(index));
            let place = row.map_or("is gone".into(), |row| format!("on line {} is another one", row.line()));
            ensure!(
                row.is_some_and(|row| row.digest() == earlier.digest),
                "the rows have changed since the results were written: row {number} {place}. Put it back, or name \
                 another file for the results to start over. Only a row that is retried may change"
            );
        }
        Ok(())
    }

    /// Rows begin in order, so those whose lines may be lost are the first that have none.
    fn replace_lost_tail(&mut self, rows: &[Group], jobs: usize) -> anyhow::Result<()> {
        let open: Vec<_> = self
            .latest_lines
            .iter()
            .filter(|(_, last)| last.is_open)
            .map(|(number, _)| *number)
            .collect();
        let unknown = (1..=rows.len()).filter(|number| !self.latest_lines.contains_key(number));
        let mut doubtful: Vec<_> = unknown.take(self.lost.most_rows_begun(open.len(), jobs)).collect();
        doubtful.extend(open.into_iter().filter(|number| self.lost.has_lost_lines() && *number <= rows.len()));
        bucle_os::truncate(&self.file, self.length)?;
        let message = "the end of the results was lost, and may have told of this row; it may have been saved";
        for number in doubtful {
            self.note_open(number, &rows[number - 1], Wrote::Maybe, message)?;
        }
        Ok(self.file.sync_data()?)
    }

    fn note_open(&mut self, number: usize, row: &Group, wrote: Wrote, message: &str) -> anyhow::Result<()> {
        self.append(number, row, RowStatus::Interrupted, json!({"wrote": wrote, "message": message}))
    }

    /// A row that loses this line has done nothing, so it is not synced.
    pub fn begin(&mut self, number: usize, row: &Group) -> anyhow::Result<()> {
        self.note_open(number, row, Wrote::No, "the row began, and was cut off before it wrote anything")
    }

    /// On disk before the row's first write leaves.
    pub fn note_writing(&mut self, number: usize, row: &Group) -> anyhow::Result<()> {
        self.note_open(number, row, Wrote::Maybe, "the row was cut off while it was writing; it may have been saved")?;
        Ok(self.file.sync_data()?)
    }

    pub fn end(&mut self, number: usize, row: &Group, outcome: &Outcome, records: Vec<Value>) -> anyhow::Result<()> {
        let mut details = json!(outcome);
        if !records.is_empty() {
            details["records"] = records.into();
        }
        self.append(number, row, RowStatus::of(outcome), details)
    }

    fn append(&mut self, number: usize, row: &Group, status: RowStatus, details: Value) -> anyhow::Result<()> {
        let mut line = json!({"row": number, "status": status, "line": row.line()});
        let own = json!({"status": status, "format": FORMAT, "digest": row.digest()});
        for (key, value) in [details, own, json!(self.job)].iter().filter_map(Value::as_object).flatten() {
            line[key] = value.clone();
        }
        let text = format!("{line}\n");
        if let Err(error) = self.file.write_all(text.as_bytes()) {
            // A full disk takes part of a line.
            let _ = bucle_os::truncate(&self.file, self.length);
            return Err(error).context("cannot write the results");
        }
        self.take_in(serde_json::from_value(line)?);
        self.length += text.len() as u64;
        Ok(())
    }

    pub fn state_of(&self, number: usize) -> Option<RowState> {
        self.latest_lines.get(&number).map(|last| last.state)
    }

    pub(super) fn last_line_of(&self, number: usize) -> anyhow::Result<Option<Value>> {
        let Some(last) = self.latest_lines.get(&number) else { return Ok(None) };
        let mut reader = BufReader::new(&self.file);
        let mut line = String::new();
        reader.seek(SeekFrom::Start(last.offset))?;
        reader.read_line(&mut line)?;
        let mut stored: Value = serde_json::from_str(line.trim_start_matches('\u{feff}'))?;
        stored["wrote"] = json!(last.state.wrote);
        Ok(Some(stored))
    }

    /// The records of each row's last run, in the order of the rows, each with its row's number.
    pub fn for_each_record(&self, mut take: impl FnMut(&Value) -> anyhow::Result<()>) -> anyhow::Result<()> {
        for number in self.latest_lines.keys() {
            let stored = self.last_line_of(*number)?.unwrap_or_default();
            for fields in stored["records"].as_array().into_iter().flatten().filter_map(Value::as_object) {
                let mut record = json!({"row": number});
                for (key, value) in fields {
                    record[if key == "row" { "record_row" } else { key }] = value.clone();
                }
                take(&record)?;
            }
        }
        Ok(())
    }
}
