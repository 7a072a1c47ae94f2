//! Lines that would be entered like any other, and that nobody means to be: units, sums, notes and further headers.
//! No format marks them, so they are refused and never dropped.

use super::lines::{SourceLine, cell_name};
use super::names::{is_called, letters};
use anyhow::bail;
use bucle_core::text::clip;
use std::collections::{HashMap, HashSet};

const DASHES: [char; 3] = ['-', '–', '—'];
const SUM_WORDS: &str = "total,totals,subtotal,grand total,sum,summe,gesamt,totale,totaal";
const UNITS: &str = "% ‰ € $ £ ¥ eur usd gbp chf jpy cny mg g kg t lb lbs oz mm cm m km ft m2 m3 m² m³ ml l s ms min \
    h hrs hours days months years pc pcs qty units stk °c °f w kw kwh km/h \
    text string number integer int decimal date boolean required optional yes/no y/n";
const NOTE_MARKS: [char; 8] = ['*', '†', '‡', '※', '¹', '²', '³', '©'];
const NOTE_WORDS: &str = "note,notes,nb,source,sources,footnote,remark,remarks,legend,hinweis,anmerkung,quelle,stand,\
    remarque,nota,fuente,fonte,bron,注,出典";
/// A column is judged by this many of its values.
const SAMPLE: usize = 200;

pub fn is_blank(cell: &str) -> bool {
    cell.trim_matches(DASHES).is_empty()
}

fn is_one_of(words: &str, cell: &str) -> bool {
    words.split(',').any(|word| is_called(cell, word))
}

fn contents(line: &SourceLine) -> impl Iterator<Item = (usize, &str)> + Clone {
    line.filled().filter(|(_, cell)| !is_blank(cell))
}

/// A number, an amount or a date. A currency may stand beside it.
fn is_figure(cell: &str) -> bool {
    cell.contains(|letter: char| letter.is_ascii_digit()) && has_few_letters(cell) && !is_unit(cell)
}

fn has_few_letters(cell: &str) -> bool {
    cell.chars().filter(|letter| letter.is_alphabetic()).nth(3).is_none()
}

fn is_bracketed(cell: &str) -> bool {
    cell.starts_with(['(', '[', '（']) && cell.ends_with([')', ']', '）'])
}

fn is_unit(cell: &str) -> bool {
    let lower = clip(cell, 40).to_lowercase();
    let unit = lower.trim_start_matches("in ").trim_end_matches('.');
    let is_date_pattern = unit.contains("mm") && unit.chars().all(|letter| "ymdhsjta-./: ".contains(letter));
    let is_known = |unit: &str| UNITS.split(' ').any(|known| known == unit);
    is_bracketed(cell) || is_date_pattern || is_known(unit) || unit.split('/').all(is_known)
}

/// Begins as `* …`, `1) …`, `# …` or `Source: …` do.
fn has_note_mark(cell: &str) -> bool {
    let first_word = cell.split_once(' ').map_or("", |(word, _)| word);
    let is_numbered = first_word.len() <= 4 && first_word.ends_with([')', ']']);
    let is_labelled = cell.split_once([':', '：']).is_some_and(|(label, _)| is_one_of(NOTE_WORDS, label));
    cell.starts_with(NOTE_MARKS) || ["#", "//"].contains(&first_word) || is_numbered || is_labelled
}

/// Running text, in which most words have no capital as those of a name do.
fn is_prose(cell: &str) -> bool {
    let later_words = cell.split_whitespace().skip(1);
    let plain = later_words
        .clone()
        .filter(|word| word.starts_with(|letter: char| letter.is_lowercase() || letter.is_numeric()));
    let count = later_words.count();
    count >= 2 && 2 * plain.count() > count || cell.contains(": ") || cell.ends_with('。')
}

/// Values that show what each column usually holds.
struct UsualValues<'a>(HashMap<usize, Vec<&'a str>>);

impl<'a> UsualValues<'a> {
    fn of(lines: impl Iterator<Item = &'a SourceLine>) -> Self {
        let mut columns: HashMap<_, Vec<_>> = HashMap::new();
        for (column, cell) in lines.take(SAMPLE).flat_map(contents) {
            columns.entry(column).or_default().push(cell);
        }
        Self(columns)
    }

    fn any(&self, column: usize, holds: fn(&str) -> bool) -> bool {
        self.0.get(&column).is_some_and(|cells| cells.iter().any(|cell| holds(cell)))
    }

    fn are_figures(&self, column: usize) -> bool {
        self.0.get(&column).is_some_and(|cells| cells.iter().all(|cell| is_figure(cell)))
    }
}

/// A cell that shows the first line to hold units or hints.
fn unit_in(first: &SourceLine, others: &[SourceLine]) -> Option<usize> {
    let usual = UsualValues::of(others.iter());
    let mut cells = contents(first);
    let is_hint = |(column, cell)| is_unit(cell) && !others.is_empty() && !usual.any(column, is_unit);
    let over_figures = cells.clone().filter(|(column, _)| usual.are_figures(*column));
    if cells.clone().all(|(column, cell)| is_bracketed(cell) || is_hint((column, cell))) {
        return cells.next().map(|(column, _)| column);
    }
    // Words over figures need a known unit among them, or a line that holds nothing else.
    let is_all_words = over_figures.clone().all(|(_, cell)| !is_figure(cell));
    let is_alone = cells.all(|(column, cell)| usual.are_figures(column) || is_unit(cell));
    let mut hints = over_figures.filter(|(_, cell)| is_all_words && (is_alone || is_unit(cell)));
    hints.next().map(|(column, _)| column)
}

fn sum_in(line: &SourceLine) -> Option<usize> {
    let mut cells = contents(line);
    let (column, label) = cells.next()?;
    (is_one_of(SUM_WORDS, label) && cells.all(|(_, cell)| has_few_letters(cell))).then_some(column)
}

/// Without a remark such as "(continued)".
fn heading_key(cell: &str) -> String {
    letters(cell.split(['(', '[']).next().unwrap_or_default()).take(SAMPLE).collect()
}

/// Most of its cells are headings, but it is not the same header: another table's, perhaps in another order.
fn heading_in(line: &SourceLine, headings: &HashSet<String>) -> Option<usize> {
    let is_heading = |cell: &str| cell.contains(char::is_alphabetic) && headings.contains(&heading_key(cell));
    let mut found = contents(line).filter(|(_, cell)| is_heading(cell));
    let (column, first) = found.next()?;
    let others = found.filter(|(_, cell)| !is_called(cell, first)).count();
    (others > 0 && 2 * (others + 1) > line.filled_count()).then_some(column)
}

/// Where the lines begin that stand below the last empty one.
fn last_block(lines: &[SourceLine]) -> Option<usize> {
    let end_of =
        |line: &SourceLine| line.number + line.filled().map(|(_, cell)| cell.matches('\n').count()).sum::<usize>();
    lines
        .windows(2)
        .rposition(|pair| !pair[1].follows_header && pair[1].number > end_of(&pair[0]) + 1)
        .map(|before| before + 1)
}

/// A note's line, and its cell. A row may fill one cell only, so a note also has to differ from its column's values.
fn note_in<'a>(header: &SourceLine, lines: &'a [SourceLine]) -> Option<(&'a SourceLine, usize)> {
    let is_wide = header.filled_count() > 1;
    let is_lone = |line: &SourceLine| line.filled_count() == 1;
    let is_marked = |line: &SourceLine| contents(line).next().is_some_and(|(_, cell)| has_note_mark(cell));
    let foot = lines
        .iter()
        .rposition(|line| !(is_marked(line) || is_wide && is_lone(line)))
        .map_or(0, |last| last + 1);
    let apart = last_block(lines).filter(|start| lines[*start..].iter().all(is_lone));
    let body = &lines[..foot.min(apart.unwrap_or(foot))];
    let usual = UsualValues::of(body.iter().filter(|line| !is_wide || !is_lone(line)));
    let is_note = |index: usize, line: &SourceLine, column: usize, cell: &str| {
        let is_apart = apart.is_some_and(|start| index >= start);
        let is_wordy =
            || is_prose(cell) && !usual.any(column, is_prose) || !has_few_letters(cell) && usual.are_figures(column);
        let is_stray = is_wide && is_lone(line);
        (is_stray || index >= foot) && has_note_mark(cell) && !usual.any(column, has_note_mark)
            || (is_stray || is_apart) && is_wordy()
            || is_stray && is_apart
    };
    if body.is_empty() {
        return None;
    }
    lines.iter().enumerate().find_map(|(index, line)| {
        let (column, cell) = contents(line).next()?;
        is_note(index, line, column, cell).then_some((line, column))
    })
}

pub fn check_all_are_data(header: &SourceLine, lines: &[SourceLine]) -> anyhow::Result<()> {
    let Some((first, others)) = lines.split_first() else { return Ok(()) };
    let headings = header.filled().map(|(_, cell)| heading_key(cell)).filter(|key| !key.is_empty()).collect();
    let units = || Some(((first, unit_in(first, others)?), "the columns' units"));
    let sum = || Some((others.iter().find_map(|line| Some((line, sum_in(line)?)))?, "a sum of the others"));
    let heading =
        || Some((lines.iter().find_map(|line| Some((line, heading_in(line, &headings)?)))?, "another header"));
    let note = || Some((note_in(header, lines)?, "a note"));
    let Some(((line, column), kind)) = units().or_else(sum).or_else(heading).or_else(note) else { return Ok(()) };
    bail!(
        "line {} looks like {kind}, with {:?} in {}; remove it, or if it is a row, give the rows as JSON Lines",
        line.number,
        clip(line.cell(column), 40),
        cell_name(column, line.number)
    )
}
