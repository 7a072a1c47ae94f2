//! A workbook, with each cell as its sheet shows it.

use super::header::{Row, SourceLine, find_header, no_header, rows_below};
use anyhow::{Context, bail, ensure};
use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx};
use ssfmt::{DateSystem, FormatOptions};
use std::io::Cursor;

const MAX_CELLS: usize = 5_000_000;
/// These two show a date as the reader's own computer writes it, which the file does not say.
const LOCAL_DATE: u32 = 14;
const LOCAL_DATE_AND_TIME: u32 = 22;
/// Marks a cell that holds an error such as `#N/A`. It matters only in a column that is used.
const FAULTY: char = '\0';

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub fn rows(bytes: &[u8], names: &[String]) -> anyhow::Result<Vec<Row>> {
    let mut workbook =
        Workbook::new(Cursor::new(bytes)).context("it is no xlsx workbook; save it as one, or as CSV")?;
    let shown = workbook
        .sheets_metadata()
        .iter()
        .filter(|it| it.typ == SheetType::WorkSheet && it.visible == SheetVisible::Visible);
    let mut sheets = Vec::new();
    for name in shown.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        sheets.push((lines_of(&mut workbook, &name)?, name));
    }
    let tables: Vec<_> = sheets
        .iter()
        .filter_map(|(lines, name)| Some((&lines[find_header(lines, names)?..], name)))
        .collect();
    let rows = match tables[..] {
        [] => bail!(no_header(sheets.iter().flat_map(|(lines, _)| lines), names)),
        [(lines, _)] => rows_below(lines, names, false)?,
        [(_, first), (_, second), ..] => {
            bail!("the sheets {first:?} and {second:?} both have those columns; hide all but one")
        }
    };
    for row in &rows {
        if let Some(error) = row.values.iter().find_map(|value| value.strip_prefix(FAULTY)) {
            bail!("line {} holds the error {error}", row.line);
        }
    }
    Ok(rows)
}

fn lines_of(workbook: &mut Workbook, sheet: &str) -> anyhow::Result<Vec<SourceLine>> {
    let date_system = if workbook.has_1904_epoch() { DateSystem::Date1904 } else { DateSystem::Date1900 };
    let options = FormatOptions { date_system, ..FormatOptions::default() };
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    let mut lines: Vec<SourceLine> = Vec::new();
    let mut count = 0;
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        let text = shown(cell.get_value(), reader.styles().get(style), &options)?;
        let (row, column) = cell.get_position();
        let number = row as usize + 1;
        if text.is_empty() {
            continue;
        }
        if lines.last().is_none_or(|line| line.number != number) {
            lines.push(SourceLine { number, cells: Vec::new() });
        }
        let last = lines.len() - 1;
        let cells = &mut lines[last].cells;
        count += (column as usize + 1).saturating_sub(cells.len());
        ensure!(count <= MAX_CELLS, "the sheet {sheet:?} has more than {MAX_CELLS} cells");
        cells.resize(cells.len().max(column as usize + 1), String::new());
        cells[column as usize] = text;
    }
    Ok(lines)
}

fn shown(value: &DataRef, style: Option<&Style>, options: &FormatOptions) -> anyhow::Result<String> {
    let number = match value {
        DataRef::Empty => return Ok(String::new()),
        DataRef::SharedString(text) => return Ok(text.trim().into()),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            return Ok(text.trim().into());
        }
        DataRef::Bool(flag) => return Ok(flag.to_string().to_uppercase()),
        DataRef::Error(error) => return Ok(format!("{FAULTY}{error}")),
        DataRef::Int(number) => *number as f64,
        DataRef::Float(number) => *number,
        DataRef::DateTime(moment) => moment.as_f64(),
    };
    let format = style.and_then(|style| style.number_format.as_ref());
    let code = match format.map(|format| (format.format_id, format.format_code.as_str())) {
        Some((Some(LOCAL_DATE), _)) => "yyyy-mm-dd",
        Some((Some(LOCAL_DATE_AND_TIME), _)) => "yyyy-mm-dd hh:mm",
        Some((_, code)) if !code.eq_ignore_ascii_case("general") && code != "@" => code,
        _ if matches!(value, DataRef::DateTime(_)) => "yyyy-mm-dd",
        // A narrow column would round it. A spreadsheet keeps fifteen digits.
        _ => return Ok(format!("{number:.14e}").parse::<f64>()?.to_string()),
    };
    let formatted = ssfmt::format(number, code, options);
    Ok(formatted.map_or_else(
        |_| format!("{FAULTY}of a number format that cannot be read, {code:?}"),
        |text| text.trim().into(),
    ))
}
