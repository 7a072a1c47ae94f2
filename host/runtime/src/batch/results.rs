//! The results file: a line before each row begins, and one when it has ended. The last line about a row counts, so a
//! row that was cut off reads as interrupted without anyone having to say so.

use super::job::JobIdentity;
use super::lost_tail::LostTail;
use super::rows::Row;
use anyhow::{Context, bail, ensure};
use bucle_core::{Code, Outcome, Usage};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs::{File, Permissions, TryLockError};
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

const FORMAT: u32 = 1;
/// Results hold what pages said about people.
const OWNER_ONLY: u32 = 0o600;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RowStatus {
    Done,
    Stopped,
    Failed,
    /// Nobody knows how far it got.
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

/// What going on needs of a line.
#[derive(Deserialize)]
struct StoredLine {
    row: usize,
    status: RowStatus,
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
    status: RowStatus,
    job: JobIdentity,
    /// Its run has begun, and no line tells of its end.
    is_open: bool,
    digest: String,
    /// Where its line begins.
    offset: u64,
}

pub struct Results {
    file: File,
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
            let file = File::options().read(true).append(true).create(true).mode(OWNER_ONLY).open(path)?;
            ensure!(file.metadata()?.is_file(), "it has to be a plain file");
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => bail!("another batch is using it"),
                locked => locked?,
            }
            let mut results = Self {
                file,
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

    fn take_in(&mut self, StoredLine { row, status, job, digest, usage, code, .. }: StoredLine) {
        self.usage.add(&usage);
        self.latest_lines
            .insert(row, LatestLine { status, job, is_open: code.is_none(), digest, offset: self.length });
    }

    /// Makes the file ready to go on, and gives the numbers of the rows to run.
    pub fn resume(&mut self, rows: &[Row], retries: bool, jobs: usize) -> anyhow::Result<Vec<usize>> {
        let is_again = |earlier: &LatestLine| retries && earlier.status != RowStatus::Done;
        self.check_kept(rows, is_again)?;
        // An earlier release left it open to others. Some file systems have no modes.
        let _ = self.file.set_permissions(Permissions::from_mode(OWNER_ONLY));
        self.replace_lost_tail(rows, jobs)?;
        Ok((1..=rows.len())
            .filter(|number| self.latest_lines.get(number).is_none_or(is_again))
            .collect())
    }

    /// Only a row that is to be run again may have changed, or have been run by another job.
    fn check_kept(&self, rows: &[Row], is_again: impl Fn(&LatestLine) -> bool) -> anyhow::Result<()> {
        for (number, earlier) in self.latest_lines.iter().filter(|(_, earlier)| !is_again(earlier)) {
            if let Some(difference) = earlier.job.difference_from(&self.job) {
                bail!(
                    "the results are those of a batch with {difference}, which ran row {number}. Go on with that \
                     command, or name another file for the results, and leave out the rows that need no second run"
                );
            }
            let row = number.checked_sub(1).and_then(|index| rows.get(index));
            let place = row.map_or("is gone".into(), |row| format!("on line {} is another one", row.line));
            ensure!(
                row.is_some_and(|row| row.digest() == earlier.digest),
                "the rows have changed since the results were written: row {number} {place}. Put it back, or name \
                 another file for the results to start over. Only a row that is retried may change"
            );
        }
        Ok(())
    }

    /// Rows begin in order, so those whose lines may be lost are the first that have none.
    fn replace_lost_tail(&mut self, rows: &[Row], jobs: usize) -> anyhow::Result<()> {
        let open = self.latest_lines.values().filter(|last| last.is_open).count();
        let unknown = (1..=rows.len()).filter(|number| !self.latest_lines.contains_key(number));
        let doubtful: Vec<_> = unknown.take(self.lost.most_rows_begun(open, jobs)).collect();
        self.file.set_len(self.length)?;
        let message = "the end of the results was lost, and may have told of this row; it may or may not have run";
        for number in doubtful {
            self.append(number, &rows[number - 1], RowStatus::Interrupted, json!({"message": message}))?;
        }
        Ok(self.file.sync_data()?)
    }

    /// On disk before the row's first page opens.
    pub fn begin(&mut self, number: usize, row: &Row) -> anyhow::Result<()> {
        let message = "the row began, and has not ended; it may or may not have had its effect";
        self.append(number, row, RowStatus::Interrupted, json!({"message": message}))?;
        Ok(self.file.sync_data()?)
    }

    pub fn end(&mut self, number: usize, row: &Row, outcome: &Outcome, records: Vec<Value>) -> anyhow::Result<()> {
        let mut details = json!(outcome);
        if !records.is_empty() {
            details["records"] = records.into();
        }
        self.append(number, row, RowStatus::of(outcome), details)
    }

    fn append(&mut self, number: usize, row: &Row, status: RowStatus, details: Value) -> anyhow::Result<()> {
        let mut line = json!({"row": number, "status": status, "line": row.line});
        let own = json!({"status": status, "format": FORMAT, "digest": row.digest()});
        for (key, value) in [details, own, json!(self.job)].iter().filter_map(Value::as_object).flatten() {
            line[key] = value.clone();
        }
        let text = format!("{line}\n");
        if let Err(error) = self.file.write_all(text.as_bytes()) {
            // A full disk takes part of a line.
            let _ = self.file.set_len(self.length);
            return Err(error).context("cannot write the results");
        }
        self.take_in(serde_json::from_value(line)?);
        self.length += text.len() as u64;
        Ok(())
    }

    pub fn statuses(&self) -> impl Iterator<Item = (usize, RowStatus)> {
        self.latest_lines.iter().map(|(number, last)| (*number, last.status))
    }

    /// The records of each row's last run, in the order of the rows, each with its row's number.
    pub fn for_each_record(&self, mut take: impl FnMut(&Value) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let mut reader = BufReader::new(&self.file);
        for (number, last) in &self.latest_lines {
            let mut line = String::new();
            reader.seek(SeekFrom::Start(last.offset))?;
            reader.read_line(&mut line)?;
            let stored: Value = serde_json::from_str(line.trim_start_matches('\u{feff}'))?;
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
