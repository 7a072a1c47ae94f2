//! Where a goal's records go. Each is written as it comes, so a run that fails keeps those before.

use super::output::{json_line, say};
use crate::domain::{Code, Ending, Event, lock};
use crate::run::{Entry, Recorder};
use anyhow::{Context, ensure};
use serde_json::{Map, Value};
use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

const MAX_COLUMNS: usize = 1000;
/// How much is held for a `--json` result when there is no `--out`.
const MAX_HELD: usize = 32 << 20;

pub enum Records {
    File { path: PathBuf, file: Option<File>, columns: Option<Vec<String>> },
    Printed,
    Held(Arc<Mutex<Vec<Value>>>, usize),
}

/// A spreadsheet takes a cell for a formula by its first character, whatever the quotes around it.
fn cell(value: &Value) -> String {
    let text = match value {
        Value::Null => return String::new(),
        Value::Number(number) => return number.to_string(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}") } else { text }
}

fn write_row(file: &mut File, cells: impl IntoIterator<Item = String>) -> anyhow::Result<()> {
    // Where the list separator is a semicolon, an unquoted one would start a new cell.
    let mut row = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(file);
    row.write_record(cells)?;
    Ok(row.flush()?)
}

/// A field that no earlier record had gets a new column, for which the file is written again.
fn append_csv(
    path: &Path,
    file: &mut File,
    columns: &mut Vec<String>,
    record: &Map<String, Value>,
) -> anyhow::Result<()> {
    let known = columns.len();
    let added: Vec<_> = record.keys().filter(|name| !columns.contains(name)).take(MAX_COLUMNS + 1).cloned().collect();
    columns.extend(added);
    ensure!(columns.len() <= MAX_COLUMNS, "the records have more than {MAX_COLUMNS} different fields");
    let header = columns.iter().map(|name| cell(&name.as_str().into()));
    if known == 0 && !columns.is_empty() {
        write_row(file, header)?;
    } else if columns.len() > known {
        let mut wider = tempfile::Builder::new()
            .make_in(std::path::absolute(path)?.parent().unwrap_or(path), |path| File::create_new(path))?;
        write_row(wider.as_file_mut(), header)?;
        for row in csv::Reader::from_path(path)?.records() {
            let row = row?;
            write_row(wider.as_file_mut(), (0..columns.len()).map(|at| row.get(at).unwrap_or_default().to_owned()))?;
        }
        *file = wider.persist(path)?;
        file.seek(std::io::SeekFrom::End(0))?;
    }
    match record.is_empty() {
        true => Ok(()),
        false => write_row(file, columns.iter().map(|name| record.get(name).map(cell).unwrap_or_default())),
    }
}

impl Records {
    /// The file is checked now, and replaced only once there is something to put in it.
    pub fn to_file(path: &Path) -> anyhow::Result<Self> {
        let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
        let writable =
            if path.exists() { File::options().append(true).open(path) } else { tempfile::tempfile_in(folder) };
        writable.with_context(|| format!("cannot write records to {}", path.display()))?;
        let is_csv = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
        Ok(Self::File { path: path.into(), file: None, columns: is_csv.then(Vec::new) })
    }

    fn add(&mut self, record: &Value) -> anyhow::Result<()> {
        match self {
            Self::Printed => say(json_line(record)),
            Self::Held(held, bytes) => {
                *bytes += record.to_string().len();
                ensure!(*bytes <= MAX_HELD, "they are too many for the result; write them to a file with --out");
                lock(held).push(record.clone());
            }
            Self::File { path, file, columns } => {
                let file = match file {
                    Some(file) => file,
                    None => file.insert(File::create(&path)?),
                };
                match columns.as_mut().zip(record.as_object()) {
                    Some((columns, fields)) => append_csv(path, file, columns, fields)?,
                    None => file.write_all(format!("{record}\n").as_bytes())?,
                }
            }
        }
        Ok(())
    }
}

#[async_trait::async_trait]
impl Recorder for Records {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        let written = match (&entry.event, &*self) {
            (Event::Record { record }, _) => self.add(record),
            // A run that succeeds with no records must not leave an earlier run's behind.
            (Event::End { outcome }, Self::File { path, file: None, .. }) if outcome.code == Code::Done => {
                File::create(path).map(drop).map_err(Into::into)
            }
            _ => Ok(()),
        };
        written.map_err(|error| Code::Interrupted.because(format!("cannot keep the records: {error:#}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn csv_has_no_formulas_and_loses_no_late_field() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.csv");
        let mut records = Records::to_file(&path).unwrap();
        for record in [json!({"a": "=1+1", "b": -2}), json!({"b": " @x;=y", "=c": ["z"]}), json!({"a": "line\nbreak"})]
        {
            records.add(&record).unwrap();
        }
        let expected =
            "\"a\",\"b\",\"'=c\"\n\"'=1+1\",-2,\"\"\n\"\",\"' @x;=y\",\"[\"\"z\"\"]\"\n\"line\nbreak\",\"\",\"\"\n";
        assert_eq!(std::fs::read_to_string(path).unwrap(), expected);
    }
}
