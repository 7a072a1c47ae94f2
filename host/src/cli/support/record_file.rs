//! A file of records, as CSV or JSON Lines. It only ever holds whole records.

use anyhow::Context;
use bucle_core::files::csv_rows::{
    BYTE_ORDER_MARK, add_columns, csv_row, header_row, needs_byte_order_mark, record_row,
};
use bucle_core::files::{check_creatable, private_file};
use serde_json::{Map, Value};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

pub struct RecordFile {
    path: PathBuf,
    /// An earlier file is replaced only once there is something to put in its place.
    file: Option<File>,
    /// None for JSON Lines.
    header: Option<CsvHeader>,
}

#[derive(Default)]
struct CsvHeader {
    columns: Vec<String>,
    has_byte_order_mark: bool,
}

fn create(path: &Path) -> io::Result<File> {
    private_file().create(true).truncate(true).open(path)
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
    let path = path.canonicalize()?;
    let mut wider = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
    wider.as_file().set_permissions(path.metadata()?.permissions())?;
    wider.write_all(header)?;
    for row in csv::Reader::from_path(&path)?.records() {
        let row = row?;
        wider.write_all(&csv_row((0..columns).map(|at| row.get(at).unwrap_or_default().to_owned()))?)?;
    }
    Ok(wider.persist(path)?)
}

fn append_csv(path: &Path, file: &mut File, header: &mut CsvHeader, record: &Map<String, Value>) -> anyhow::Result<()> {
    let CsvHeader { columns, has_byte_order_mark } = header;
    let known = columns.len();
    add_columns(columns, record)?;
    // What has gone into a pipe cannot be written again.
    let gains_mark = !*has_byte_order_mark && needs_byte_order_mark(record) && (known == 0 || path.is_file());
    *has_byte_order_mark |= gains_mark;
    if columns.len() > known || gains_mark {
        let mark = if *has_byte_order_mark { BYTE_ORDER_MARK } else { &[] };
        let line = [mark, &header_row(columns)?].concat();
        match known {
            0 => append_whole(file, &line)?,
            _ => *file = widen(path, &line, columns.len())?,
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
        Ok(Self { path, file: None, header: is_csv.then(CsvHeader::default) })
    }

    pub fn add(&mut self, record: &Value) -> anyhow::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(create(&self.path)?),
        };
        match self.header.as_mut().zip(record.as_object()) {
            Some((header, fields)) => append_csv(&self.path, file, header, fields),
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
    fn csv_with_an_accent_in_any_row_begins_with_one_byte_order_mark() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.csv");
        let mut records = RecordFile::new(path.clone()).unwrap();
        for record in [json!({"a": "-12.50"}), json!({"a": "Köln"}), json!({"b": "é"})] {
            records.add(&record).unwrap();
        }
        let expected = "\u{feff}\"a\",\"b\"\n-12.50,\"\"\n\"Köln\",\"\"\n\"\",\"é\"\n";
        assert_eq!(std::fs::read_to_string(path).unwrap(), expected);
    }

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
