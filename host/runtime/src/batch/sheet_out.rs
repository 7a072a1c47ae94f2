//! The sheet again, with what came of each row.

use super::{Group, Results, rows::Row};
use anyhow::Context;
use bucle_core::files::csv_rows::{BYTE_ORDER_MARK, header_row};
use bucle_core::files::replace_file;
use bucle_core::text::clip;
use rust_xlsxwriter::{Format, Workbook};
use serde_json::Value;
use std::path::Path;

const RESULT_COLUMNS: [&str; 4] = ["status", "wrote", "message", "output"];
/// A workbook's cell holds 32,767 characters.
const MAX_CELL: usize = 32_000;

/// The columns of the rows so far. Each has a heading, and the number of columns before it with the same.
#[derive(Default)]
pub struct Columns(Vec<(String, usize)>);

impl Columns {
    /// The row's cells in the order of the columns, to which it may add some.
    pub fn align(&mut self, row: &Row) -> Vec<String> {
        let all = row.all_cells();
        let mut cells = vec![String::new(); self.0.len()];
        for (at, (heading, cell)) in all.iter().enumerate() {
            let column = (heading.clone(), all[..at].iter().filter(|(other, _)| other == heading).count());
            match self.0.iter().position(|known| *known == column) {
                Some(place) => cells[place] = (*cell).into(),
                None => {
                    self.0.push(column);
                    cells.push((*cell).into());
                }
            }
        }
        cells
    }

    pub fn headings(self) -> Vec<String> {
        self.0.into_iter().map(|(heading, _)| heading).collect()
    }
}

/// A row's cells, and its status, `wrote`, message and output.
pub type Line = (Vec<String>, [String; RESULT_COLUMNS.len()]);

/// An output or a message, for a cell.
pub fn as_cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn table(headings: &[String], lines: Vec<Line>) -> Vec<Vec<String>> {
    // A sheet that came from here has the last results in those columns. Any other has its own data there.
    let is_ours = RESULT_COLUMNS.iter().all(|ours| headings.iter().any(|heading| heading == ours));
    let is_taken = |at: &usize| RESULT_COLUMNS.contains(&headings[*at].to_lowercase().as_str());
    let kept: Vec<_> = (0..headings.len()).filter(|at| !(is_ours && is_taken(at))).collect();
    let heading = |at: &usize| format!("{}{}", headings[*at], if is_taken(at) { " (sheet)" } else { "" });
    let mut table = vec![kept.iter().map(heading).chain(RESULT_COLUMNS.map(Into::into)).collect()];
    for (cells, told) in lines {
        table.push(kept.iter().map(|at| cells.get(*at).cloned().unwrap_or_default()).chain(told).collect());
    }
    table
}

/// Every cell is text, so none is a formula, and none loses its zeros.
fn workbook(table: &[Vec<String>]) -> anyhow::Result<Vec<u8>> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.set_row_format(0, &Format::new().set_bold())?.set_freeze_panes(1, 0)?;
    for (line, cells) in (0..).zip(table) {
        sheet.write_row(line, 0, cells.iter().map(|cell| clip(cell, MAX_CELL)))?;
    }
    Ok(workbook.save_to_buffer()?)
}

/// The file's bytes, as xlsx or as CSV.
pub fn encode(headings: &[String], lines: Vec<Line>, is_workbook: bool) -> anyhow::Result<Vec<u8>> {
    let table = table(headings, lines);
    if is_workbook {
        return workbook(&table);
    }
    let text = table.iter().map(|cells| header_row(cells)).collect::<anyhow::Result<Vec<_>>>()?.concat();
    Ok([if text.is_ascii() { &[] } else { BYTE_ORDER_MARK }, &text].concat())
}

/// As xlsx if the name ends so, and else as CSV.
pub(super) fn write(path: &Path, groups: &[Group], results: &Results) -> anyhow::Result<()> {
    let writing = || {
        let (mut columns, mut lines) = (Columns::default(), Vec::new());
        for (number, group) in (1..).zip(groups) {
            let result = results.last_line_of(number)?.unwrap_or_else(|| serde_json::json!({"status": "not run"}));
            let told = RESULT_COLUMNS.map(|key| as_cell(&result[key]));
            lines.extend(group.0.iter().map(|row| (row.line, (columns.align(row), told.clone()))));
        }
        lines.sort_by_key(|(number, _)| *number);
        let lines = lines.into_iter().map(|(_, line)| line).collect();
        let is_workbook = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("xlsx"));
        anyhow::Ok(replace_file(path, &encode(&columns.headings(), lines, is_workbook)?)?)
    };
    writing().with_context(|| format!("cannot write the sheet {}", path.display()))
}
