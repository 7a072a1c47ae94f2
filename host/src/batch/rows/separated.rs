//! Text with a separator between its cells. The right one is the one under which the names make a header.

use super::header::{Row, SourceLine, find_header, no_header, rows_below};
use anyhow::{bail, ensure};

/// The last is in no text. It reads a file of one column, whose values may hold any of the others.
const SEPARATORS: [u8; 5] = [b',', b';', b'\t', b'|', 0];
/// A header is looked for among this many lines.
const TOP: usize = 200;

/// People type a space after a separator, and spreadsheets keep zeros by writing `="007"`.
fn cell(field: &str) -> String {
    let text = field.trim();
    let is_still_quoted = field.starts_with([' ', '=']);
    let quoted = text.trim_start_matches('=').strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.filter(|_| is_still_quoted).unwrap_or(text).into()
}

fn lines_of(text: &str, separator: u8, most: usize) -> Vec<SourceLine> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let line = |record: csv::StringRecord| {
        // A record's position is that of the empty lines before it.
        let (line, byte) = record
            .position()
            .map_or((0, 0), |position| (position.line() as usize, position.byte() as usize));
        let empty_lines = text[byte..].bytes().take_while(|letter| *letter == b'\n').count();
        SourceLine { number: line + empty_lines, cells: record.iter().map(cell).collect() }
    };
    reader.records().flatten().take(most).map(line).collect()
}

pub fn rows(text: &str, names: &[String]) -> anyhow::Result<Vec<Row>> {
    let tops = SEPARATORS.map(|separator| (separator, lines_of(text, separator, TOP)));
    let headers = tops.iter().filter_map(|(separator, top)| {
        let header = &top[find_header(top, names)?];
        Some((header.cells.len(), *separator))
    });
    // Of equals, the last counts.
    let Some((_, separator)) = headers.max_by_key(|(width, _)| *width) else {
        bail!(no_header(tops.iter().flat_map(|(_, top)| top), names))
    };
    let lines = lines_of(text, separator, usize::MAX);
    // An open quote takes in the rest of the file, which a last line of its own would show.
    let with_end = lines_of(&format!("{text}\n\x01"), separator, usize::MAX);
    let last = lines.last().map_or(0, |line| line.number);
    ensure!(with_end.len() > lines.len(), "line {last} opens a quote that is never closed");
    rows_below(&lines[find_header(&lines, names).unwrap_or(0)..], names, true)
}
