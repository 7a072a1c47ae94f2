//! Records as rows of CSV that a spreadsheet can open safely.

use anyhow::ensure;
use serde_json::{Map, Value};

const MAX_COLUMNS: usize = 1000;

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

pub fn csv_row(cells: impl IntoIterator<Item = String>) -> anyhow::Result<Vec<u8>> {
    // Where the list separator is a semicolon, an unquoted one would start a new cell.
    let mut row = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    row.write_record(cells)?;
    Ok(row.into_inner()?)
}

/// A field that no earlier record had gets a new column.
pub fn add_columns(columns: &mut Vec<String>, record: &Map<String, Value>) -> anyhow::Result<()> {
    let added: Vec<_> = record
        .keys()
        .filter(|name| !columns.contains(name))
        .take(MAX_COLUMNS + 1)
        .cloned()
        .collect();
    columns.extend(added);
    ensure!(columns.len() <= MAX_COLUMNS, "the records have more than {MAX_COLUMNS} different fields");
    Ok(())
}

pub fn header_row(columns: &[String]) -> anyhow::Result<Vec<u8>> {
    csv_row(columns.iter().map(|name| cell(&name.as_str().into())))
}

pub fn record_row(columns: &[String], record: &Map<String, Value>) -> anyhow::Result<Vec<u8>> {
    csv_row(columns.iter().map(|name| record.get(name).map(cell).unwrap_or_default()))
}
