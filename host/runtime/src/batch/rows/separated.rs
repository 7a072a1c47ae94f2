//! Text with a separator between its cells. The right one is the one under which the names make a header.

use super::Row;
use super::columns::likely_header;
use super::header::{HeaderLine, find_header, no_header};
use super::lines::{CellBudget, MAX_LINES, SourceLine, cell_name};
use super::quotes::{self, QuoteFault};
use anyhow::{bail, ensure};
use csv::StringRecord;

/// The last is in no text. It reads a file of one column, whose values may hold any of the others.
const SEPARATORS: [u8; 5] = [b',', b';', b'\t', b'|', 0];
/// A header is looked for among this many lines.
const TOP: usize = 200;
const MAX_LINE: usize = 16 << 20;

struct SeparatedRecord<'a> {
    number: usize,
    /// As the file has it.
    text: &'a str,
    fields: StringRecord,
}

impl SeparatedRecord<'_> {
    fn line(&self, budget: &mut CellBudget) -> anyhow::Result<SourceLine> {
        let mut line = SourceLine::new(self.number, Some(self.fields.len()));
        for (column, text) in self.fields.iter().map(cell).enumerate().filter(|(_, text)| !text.is_empty()) {
            budget.take(text)?;
            line.set(column, text);
        }
        Ok(line)
    }

    fn refuse(&self, fault: Option<QuoteFault>) -> anyhow::Result<()> {
        let Some((column, how)) = fault else { return Ok(()) };
        bail!(
            "line {} opens a quote in {} that {how}; remove the quote, or write the value as \"a \"\"quoted\"\" word\"",
            self.number,
            cell_name(column, self.number)
        )
    }
}

/// People type a space after a separator, and spreadsheets keep zeros by writing `="007"`.
fn cell(field: &str) -> &str {
    let text = field.trim();
    let is_still_quoted = field.starts_with([' ', '=']);
    let quoted = text.trim_start_matches('=').strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.filter(|_| is_still_quoted).unwrap_or(text)
}

/// `=B2` or `=SUM(…`, which a spreadsheet would work out on opening the file.
fn is_formula(cell: &str) -> bool {
    let Some(formula) = cell.strip_prefix('=') else { return false };
    let rest = formula.trim_start_matches(|letter: char| letter.is_ascii_uppercase() || letter == '$');
    rest.len() < formula.len() && rest.starts_with(|letter: char| letter.is_ascii_digit() || letter == '(')
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = SeparatedRecord<'_>> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    std::iter::from_fn(move || {
        let start = reader.position().clone();
        let mut fields = StringRecord::new();
        // Text in memory, split at ASCII characters, gives the reader no cause for an error.
        reader.read_record(&mut fields).ok().filter(|has_record| *has_record)?;
        // A record's position is that of the empty lines before it.
        let read = &text[start.byte() as usize..reader.position().byte() as usize];
        let text = read.trim_start_matches('\n');
        Some(SeparatedRecord { number: start.line() as usize + read.len() - text.len(), text, fields })
    })
}

/// The separator, and the header's place among the records.
fn find_separator(text: &str, names: &[String]) -> anyhow::Result<(u8, usize)> {
    let mut tops = Vec::new();
    for separator in SEPARATORS {
        let mut budget = CellBudget::default();
        let top = records(text, separator).take(TOP).map(|record| record.line(&mut budget));
        // Under a wrong separator, whole lines are single cells.
        tops.push((separator, Vec::from_iter(top.map_while(Result::ok))));
    }
    let headers = tops.iter().filter_map(|(separator, top)| {
        let at = find_header(top, names)?;
        Some((top[at].width, *separator, at))
    });
    // Of equals, the last counts.
    if let Some((_, separator, at)) = headers.max_by_key(|(width, ..)| *width) {
        return Ok((separator, at));
    }
    if let Some(first) = records(text, 0).next().filter(|first| first.text.matches('"').count() % 2 == 1) {
        first.refuse(quotes::malformed(first.text, '\0'))?;
    }
    bail!(no_header(tops.iter().flat_map(|(_, top)| top), names))
}

/// The right separator gives the header and every line below it the same number of cells.
pub fn header(text: &str) -> Option<SourceLine> {
    let header_under = |separator: u8| {
        let mut budget = CellBudget::default();
        let top = records(text, separator).take(TOP).map(|record| record.line(&mut budget));
        let top = Vec::from_iter(top.map_while(Result::ok).filter(|line| line.filled_count() > 0));
        let header = likely_header(&top)?;
        let below = Vec::from_iter(top.iter().filter(|line| line.number > header.number));
        let is_even = !below.is_empty() && below.iter().all(|line| line.width == header.width);
        Some((is_even && header.filled_count() > 1, is_even, std::cmp::Reverse(header.number), header.clone()))
    };
    let candidates = SEPARATORS.into_iter().rev().filter_map(header_under);
    let best =
        candidates.max_by_key(|(has_columns, is_even, line, header)| (*has_columns, *is_even, *line, header.width));
    best.map(|(.., header)| header)
}

pub fn rows(text: &str, names: &[String]) -> anyhow::Result<Vec<Row>> {
    for (number, line) in (1..).zip(text.lines()) {
        ensure!(number <= MAX_LINES, "it has more than {MAX_LINES} lines; split it");
        ensure!(line.len() <= MAX_LINE, "line {number} is longer than {} MiB; shorten it", MAX_LINE >> 20);
    }
    let (separator, at) = find_separator(text, names)?;
    let mut budget = CellBudget::default();
    let mut lines = Vec::new();
    let mut headings = StringRecord::new();
    for (index, record) in records(text, separator).enumerate() {
        // A title's quotes matter only where they take in other lines.
        if index >= at || record.text.trim_end().contains('\n') {
            record.refuse(quotes::malformed(record.text, separator.into()))?;
            record.refuse(quotes::swallowing(&record.fields, &headings, separator.into()))?;
        }
        let line = record.line(&mut budget)?;
        if index <= at || line.filled_count() > 0 {
            lines.push(line);
        }
        if index == at {
            headings = record.fields;
        }
    }
    let (header, below) = HeaderLine::split(lines, at, names)?;
    for line in &below {
        if let Some(column) = header.columns.iter().find(|column| is_formula(line.cell(**column))) {
            bail!(
                "{} holds a formula without a value; open the file in a spreadsheet program, and save it again",
                cell_name(*column, line.number)
            );
        }
    }
    header.rows(below)
}
