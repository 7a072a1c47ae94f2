//! A file of records, as CSV or JSON Lines. It only ever holds whole records.

use crate::files::check_creatable;
use crate::files::csv_rows::{add_columns, csv_row, header_row, record_row};
use anyhow::Context;
use serde_json::{Map, Value};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

pub struct RecordFile {
    path: PathBuf,
    /// An earlier file is replaced only once there is something to put in its place.
    file: Option<File>,
    /// None for JSON Lines.
    columns: Option<Vec<String>>,
}

/// A full disk takes part of a line, which is taken back. A pipe or device cannot do that.
fn append_whole(file: &mut File, line: &[u8]) -> io::Result<()> {
    let end = file.stream_position();
    let written = file.write_all(line);
    if let (Err(_), Ok(end)) = (&written, end) {
        let _ = file.set_len(end);
    }
    written
}

/// Writes a CSV file again under a longer header.
fn widen(path: &Path, header: &[u8], columns: usize) -> anyhow::Result<File> {
    let path = std::path::absolute(path)?;
    let mut wider = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
    wider.write_all(header)?;
    for row in csv::Reader::from_path(&path)?.records() {
        let row = row?;
        wider.write_all(&csv_row((0..columns).map(|at| row.get(at).unwrap_or_default().to_owned()))?)?;
    }
    Ok(wider.persist(path)?)
}

fn append_csv(
    path: &Path,
    file: &mut File,
    columns: &mut Vec<String>,
    record: &Map<String, Value>,
) -> anyhow::Result<()> {
    let known = columns.len();
    add_columns(columns, record)?;
    if columns.len() > known {
        let header = header_row(columns)?;
        match known {
            0 => append_whole(file, &header)?,
            _ => *file = widen(path, &header, columns.len())?,
        }
    }
    if !record.is_empty() {
        append_whole(file, &record_row(columns, record)?)?;
    }
    Ok(())
}

impl RecordFile {
    /// Finds out now whether the file can be written.
    pub fn new(path: PathBuf) -> anyhow::Result<Self> {
        let writable =
            if path.exists() { File::options().append(true).open(&path).map(drop) } else { check_creatable(&path) };
        writable.with_context(|| format!("cannot write records to {}", path.display()))?;
        let is_csv = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
        Ok(Self { path, file: None, columns: is_csv.then(Vec::new) })
    }

    pub fn add(&mut self, record: &Value) -> anyhow::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(File::create(&self.path)?),
        };
        match self.columns.as_mut().zip(record.as_object()) {
            Some((columns, fields)) => append_csv(&self.path, file, columns, fields),
            None => Ok(append_whole(file, format!("{record}\n").as_bytes())?),
        }
    }

    /// A run that succeeds with no records must not leave an earlier run's behind.
    pub fn complete(&mut self) -> anyhow::Result<()> {
        if self.file.is_none() {
            File::create(&self.path)?;
        }
        Ok(())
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
        let mut records = RecordFile::new(path.clone()).unwrap();
        for record in [json!({"a": "=1+1", "b": -2}), json!({"b": " @x;=y", "=c": ["z"]}), json!({"a": "line\nbreak"})]
        {
            records.add(&record).unwrap();
        }
        let expected =
            "\"a\",\"b\",\"'=c\"\n\"'=1+1\",-2,\"\"\n\"\",\"' @x;=y\",\"[\"\"z\"\"]\"\n\"line\nbreak\",\"\",\"\"\n";
        assert_eq!(std::fs::read_to_string(path).unwrap(), expected);
    }
}
