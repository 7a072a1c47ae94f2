//! The sheet again, with what came of each row.

use super::{Group, Results};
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

/// A heading, and how many columns before it have the same.
type Column = (String, usize);

fn table(groups: &[Group], results: &Results) -> anyhow::Result<Vec<Vec<String>>> {
    let mut columns = Vec::<Column>::new();
    let mut lines = Vec::new();
    for (number, group) in (1..).zip(groups) {
        let result = results.last_line_of(number)?.unwrap_or_else(|| serde_json::json!({"status": "not run"}));
        let told = RESULT_COLUMNS.map(|key| match &result[key] {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        });
        for row in &group.0 {
            let all = row.all_cells();
            let mut cells = vec![String::new(); columns.len()];
            for (at, (heading, cell)) in all.iter().enumerate() {
                let column = (heading.clone(), all[..at].iter().filter(|(other, _)| other == heading).count());
                match columns.iter().position(|known| *known == column) {
                    Some(place) => cells[place] = (*cell).into(),
                    None => {
                        columns.push(column);
                        cells.push((*cell).into());
                    }
                }
            }
            lines.push((row.line, cells, told.clone()));
        }
    }
    lines.sort_by_key(|(line, ..)| *line);
    // A sheet that came from here has the last results in those columns. Any other has its own data there.
    let is_ours = RESULT_COLUMNS.iter().all(|ours| columns.iter().any(|(heading, _)| heading == ours));
    let is_taken = |at: &usize| RESULT_COLUMNS.contains(&columns[*at].0.to_lowercase().as_str());
    let kept: Vec<_> = (0..columns.len()).filter(|at| !(is_ours && is_taken(at))).collect();
    let heading = |at: &usize| format!("{}{}", columns[*at].0, if is_taken(at) { " (sheet)" } else { "" });
    let mut table = vec![kept.iter().map(heading).chain(RESULT_COLUMNS.map(Into::into)).collect()];
    for (_, cells, told) in lines {
        table.push(kept.iter().map(|at| cells.get(*at).cloned().unwrap_or_default()).chain(told).collect());
    }
    Ok(table)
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

/// As xlsx if the name ends so, and else as CSV.
pub fn write(path: &Path, groups: &[Group], results: &Results) -> anyhow::Result<()> {
    let writing = || {
        let table = table(groups, results)?;
        let bytes = if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("xlsx")) {
            workbook(&table)?
        } else {
            let text = table.iter().map(|cells| header_row(cells)).collect::<anyhow::Result<Vec<_>>>()?.concat();
            [if text.is_ascii() { &[] } else { BYTE_ORDER_MARK }, &text].concat()
        };
        anyhow::Ok(replace_file(path, &bytes)?)
    };
    writing().with_context(|| format!("cannot write the sheet {}", path.display()))
}
