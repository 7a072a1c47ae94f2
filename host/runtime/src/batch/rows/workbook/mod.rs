//! A workbook, with each cell as its sheet shows it.

mod layout;
mod package;
#[cfg(test)]
mod tests;

use super::Row;
use super::columns::likely_header;
use super::header::{HeaderLine, find_header, no_header};
use super::lines::{CellBudget, FAULTY, SourceLine};
use anyhow::{Context, bail, ensure};
use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx};
use layout::SheetLayout;
use package::{NO_WORKBOOK, PartLimits, WorkbookPackage};
use ssfmt::{DateSystem, FormatOptions};
use std::collections::BTreeMap;
use std::io::Cursor;

/// These two show a date as the reader's own computer writes it, which the file does not say.
const LOCAL_DATE: u32 = 14;
const LOCAL_DATE_AND_TIME: u32 = 22;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

struct ShownSheet {
    name: String,
    lines: Vec<SourceLine>,
    layout: SheetLayout,
}

/// That of the sheet with the most lines.
pub fn header(bytes: &[u8]) -> anyhow::Result<Option<SourceLine>> {
    let sheets = shown_sheets(bytes, &mut CellBudget::default())?;
    let longest = sheets.iter().rev().max_by_key(|sheet| sheet.lines.len());
    Ok(longest.and_then(|sheet| likely_header(&sheet.lines)).cloned())
}

pub fn rows(bytes: &[u8], names: &[String]) -> anyhow::Result<Vec<Row>> {
    let mut budget = CellBudget::default();
    let mut sheets = shown_sheets(bytes, &mut budget)?;
    let tables: Vec<_> = (0..sheets.len())
        .filter_map(|index| Some((index, find_header(&sheets[index].lines, names)?)))
        .collect();
    match tables[..] {
        [] => bail!(no_header(sheets.iter().flat_map(|sheet| &sheet.lines), names)),
        [(index, at)] => {
            let ShownSheet { name, lines, layout } = sheets.swap_remove(index);
            let reading = || {
                let (header, mut below) = HeaderLine::split(lines, at, names)?;
                // The headings that people see would be the first row.
                ensure!(
                    !layout.is_hidden(&header.line),
                    "the header in line {} is hidden; show it",
                    header.line.number
                );
                layout.apply(&header, &mut below, &mut budget)?;
                header.rows(below)
            };
            reading().with_context(|| format!("in the sheet {name:?}"))
        }
        [(first, _), (second, _), ..] => {
            let (first, second) = (&sheets[first].name, &sheets[second].name);
            bail!("the sheets {first:?} and {second:?} both have those columns; hide all but one")
        }
    }
}

fn shown_sheets(bytes: &[u8], budget: &mut CellBudget) -> anyhow::Result<Vec<ShownSheet>> {
    let mut package = WorkbookPackage::open(bytes)?;
    let mut workbook = Workbook::new(Cursor::new(bytes)).context(NO_WORKBOOK)?;
    let shown = workbook
        .sheets_metadata()
        .iter()
        .filter(|it| it.typ == SheetType::WorkSheet && it.visible == SheetVisible::Visible);
    let mut sheets = Vec::new();
    for name in shown.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        let mut layout = SheetLayout::new(package.is_uncalculated);
        package.scan(&package.part_of(&name)?, PartLimits::SHEET, |event| layout.read(event, budget))?;
        sheets.push(ShownSheet { lines: lines_of(&mut workbook, &name, budget)?, name, layout });
    }
    Ok(sheets)
}

fn lines_of(workbook: &mut Workbook, sheet: &str, budget: &mut CellBudget) -> anyhow::Result<Vec<SourceLine>> {
    let date_system = if workbook.has_1904_epoch() { DateSystem::Date1904 } else { DateSystem::Date1900 };
    let options = FormatOptions { date_system, ..FormatOptions::default() };
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    let mut lines = BTreeMap::new();
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        let text = shown(cell.get_value(), reader.styles().get(style), &options)?;
        let (row, column) = cell.get_position();
        let number = row as usize + 1;
        if !text.is_empty() {
            budget.take(&text)?;
            lines
                .entry(number)
                .or_insert_with(|| SourceLine::new(number, None))
                .set(column as usize, &text);
        }
    }
    Ok(lines.into_values().collect())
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
