//! Finds the header in a table, and takes the rows below it.

use crate::domain::sha256;
use crate::text::{clip, one_line};
use anyhow::{Context, anyhow, bail, ensure};
use unicode_normalization::UnicodeNormalization;

const DASHES: [char; 3] = ['-', '–', '—'];
const SHEET_ERRORS: &[&str] = &["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];
const SUM_WORDS: &[&str] =
    &["total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt", "totale", "totaal"];

#[derive(Debug, PartialEq)]
pub struct Row {
    /// Where a person finds it in the file.
    pub line: usize,
    /// In the order of the names that were asked for.
    pub values: Vec<String>,
}

impl Row {
    /// Tells whether a row has changed, without keeping what it holds.
    pub fn digest(&self) -> String {
        sha256(serde_json::json!(self.values).to_string().as_bytes())[..16].into()
    }
}

/// A line of a file with all its cells.
pub struct SourceLine {
    pub number: usize,
    pub cells: Vec<String>,
}

/// Letter case, spaces and what stands for them do not count.
pub fn is_called(cell: &str, name: &str) -> bool {
    let letters = |text: &str| {
        text.chars()
            .filter(|letter| letter.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect::<String>()
    };
    cell.len() <= 4 * name.len() + 20 && letters(cell) == letters(name)
}

impl SourceLine {
    fn lacks<'a>(&self, names: &'a [String]) -> Vec<&'a str> {
        names
            .iter()
            .map(String::as_str)
            .filter(|name| !self.cells.iter().any(|cell| is_called(cell, name)))
            .collect()
    }

    fn is_empty(&self) -> bool {
        self.cells.iter().all(String::is_empty)
    }
}

/// The place of the first line that has every name.
pub fn find_header(lines: &[SourceLine], names: &[String]) -> Option<usize> {
    lines.iter().position(|line| line.lacks(names).is_empty())
}

pub fn no_header<'a>(lines: impl Iterator<Item = &'a SourceLine>, names: &[String]) -> anyhow::Error {
    let distance = |line: &&SourceLine| (line.lacks(names).len(), line.cells.len() < names.len().max(2), line.number);
    let Some(nearest) = lines.filter(|line| !line.is_empty()).min_by_key(distance) else {
        return anyhow!("it is empty");
    };
    let lacking = nearest.lacks(names).join(", ");
    let columns = one_line(&nearest.cells.join(", "), 400);
    anyhow!("it has no column {lacking}; the nearest is line {}, with {columns}", nearest.number)
}

/// `lines` begin with the header. With `is_ragged`, a line's length says something: it comes from separated text.
pub fn rows_below(lines: &[SourceLine], names: &[String], is_ragged: bool) -> anyhow::Result<Vec<Row>> {
    let header = &lines[0];
    let mut columns = Vec::new();
    for name in names {
        let mut called = (0..header.cells.len()).filter(|index| is_called(&header.cells[*index], name));
        columns.extend(called.next());
        ensure!(called.next().is_none(), "two columns are called {name}; rename one");
    }
    let mut rows = Vec::new();
    for SourceLine { number, cells } in lines[1..].iter().filter(|line| !line.is_empty() && line.cells != header.cells)
    {
        let is_too_long = cells.iter().skip(header.cells.len()).any(|cell| !cell.is_empty());
        ensure!(
            !is_ragged || !is_too_long,
            "line {number} has more cells than the header; put a value that holds the separator in quotes"
        );
        let value = |(column, name): (&usize, &String)| {
            let cell = cells.get(*column).cloned().or((!is_ragged).then(String::new));
            let begins = || clip(&cells[0], 40);
            cell.with_context(|| {
                format!("line {number} ends before the column {name}; complete or remove it ({:?})", begins())
            })
        };
        let values = columns.iter().zip(names).map(value).collect::<anyhow::Result<Vec<_>>>()?;
        if values.iter().any(|value| !value.trim_matches(DASHES).is_empty()) {
            check_is_data(*number, cells, &values, rows.is_empty())?;
            // A Mac may write an accent apart from its letter, and a site would take that for another name.
            rows.push(Row { line: *number, values: values.iter().map(|value| value.nfc().collect()).collect() });
        }
    }
    Ok(rows)
}

/// A sheet has lines that would be entered like any other, and that nobody means to be.
fn check_is_data(number: usize, cells: &[String], values: &[String], is_first: bool) -> anyhow::Result<()> {
    if let Some(error) = values.iter().find(|value| SHEET_ERRORS.contains(&value.as_str())) {
        bail!("line {number} holds the spreadsheet's error {error}; correct or remove it");
    }
    let mut filled = cells.iter().filter(|cell| !cell.trim_matches(DASHES).is_empty());
    let is_bracketed = |cell: &String| cell.starts_with(['(', '[']) && cell.ends_with([')', ']']);
    ensure!(!is_first || !filled.clone().all(is_bracketed), "line {number} looks like the columns' units; remove it");
    let label = filled.next().filter(|label| SUM_WORDS.iter().any(|word| is_called(label, word)));
    let is_sum =
        label.is_some() && filled.all(|cell| cell.chars().filter(|letter| letter.is_alphabetic()).count() <= 3);
    ensure!(
        !is_sum || is_first,
        "line {number} looks like a sum of the others; remove it, or give the rows as JSON Lines"
    );
    Ok(())
}
