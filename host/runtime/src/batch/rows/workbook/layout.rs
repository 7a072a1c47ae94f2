//! What a sheet says beside its cells' values: hidden rows, merged cells, and formulas that were never worked out.

use super::package::{NO_WORKBOOK, attribute, is_set};
use crate::batch::rows::header::HeaderLine;
use crate::batch::rows::lines::{CellBudget, MAX_COLUMNS, MAX_LINES, SourceLine, cell_name};
use anyhow::{Context, bail, ensure};
use quick_xml::events::{BytesStart, Event};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// A rectangle of cells. Columns count from 0, and lines from 1.
#[derive(Clone, Copy)]
struct CellRange {
    left: usize,
    top: usize,
    right: usize,
    bottom: usize,
}

/// The column and line of `B3`.
fn position(name: &str) -> Option<(usize, usize)> {
    let (letters, digits) = name.split_at(name.find(|letter: char| letter.is_ascii_digit())?);
    let add = |column: usize, letter: char| {
        Some(column * 26 + letter.to_digit(36)? as usize - 9).filter(|column| *column <= MAX_COLUMNS)
    };
    let column = letters.chars().try_fold(0, add)?.checked_sub(1)?;
    Some((column, digits.parse().ok().filter(|line| (1..=MAX_LINES).contains(line))?))
}

impl CellRange {
    fn of_cell((column, line): (usize, usize)) -> Self {
        Self { left: column, top: line, right: column, bottom: line }
    }

    fn named_by(tag: &BytesStart) -> Option<Self> {
        let name = attribute(tag, "ref")?.replace('$', "");
        let (first, last) = name.split_once(':').unwrap_or((&name, &name));
        let ((left, top), (right, bottom)) = position(first).zip(position(last))?;
        Some(Self { left: left.min(right), top: top.min(bottom), right: left.max(right), bottom: top.max(bottom) })
    }

    fn has_column(&self, column: usize) -> bool {
        (self.left..=self.right).contains(&column)
    }
}

impl fmt::Display for CellRange {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", cell_name(self.left, self.top), cell_name(self.right, self.bottom))
    }
}

/// The cell that is being read.
#[derive(Default)]
struct OpenCell {
    /// The cells that its formula fills.
    formula: Option<CellRange>,
    /// Only a formula that gives text can have an empty value.
    gives_text: bool,
    has_value: bool,
    is_in_value: bool,
}

#[derive(Default)]
pub struct SheetLayout {
    hidden: BTreeSet<usize>,
    merged: Vec<CellRange>,
    without_value: Vec<CellRange>,
    /// Programs that cannot work out a formula store a 0 or nothing, and ask for that to be done on opening.
    is_uncalculated: bool,
    line: usize,
    next_column: usize,
    cell: OpenCell,
}

impl SheetLayout {
    pub fn new(is_uncalculated: bool) -> Self {
        Self { is_uncalculated, ..Self::default() }
    }

    /// Takes the events of a sheet's XML, in order.
    pub fn read(&mut self, event: &Event, budget: &mut CellBudget) -> anyhow::Result<()> {
        match event {
            Event::Start(tag) => return self.open(tag, budget),
            Event::Text(text) if self.cell.is_in_value => {
                let is_placeholder = text.trim().is_empty() || self.is_uncalculated && text.trim() == "0";
                self.cell.has_value |= !is_placeholder;
            }
            Event::GeneralRef(_) if self.cell.is_in_value => self.cell.has_value = true,
            Event::End(tag) if tag.local_name().as_ref() == "v" => self.cell.is_in_value = false,
            Event::End(tag) if tag.local_name().as_ref() == "c" => {
                let cell = std::mem::take(&mut self.cell);
                if let Some(range) = cell.formula.filter(|_| !cell.has_value) {
                    budget.take("")?;
                    self.without_value.push(range);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn open(&mut self, tag: &BytesStart, budget: &mut CellBudget) -> anyhow::Result<()> {
        match tag.local_name().as_ref() {
            "row" => {
                let number = attribute(tag, "r").map_or(Ok(self.line + 1), |number| number.parse());
                self.line = number.context(NO_WORKBOOK)?;
                self.next_column = 0;
                ensure!(self.line <= MAX_LINES, "it has more than {MAX_LINES} lines; split it");
                if is_set(tag, "hidden") || attribute(tag, "ht").is_some_and(|height| height.parse() == Ok(0.0)) {
                    self.hidden.insert(self.line);
                }
            }
            "c" => {
                let named = attribute(tag, "r").and_then(|name| position(&name));
                let (column, line) = named.unwrap_or((self.next_column, self.line));
                ensure!(column < MAX_COLUMNS, "line {line} has more than {MAX_COLUMNS} cells; remove some");
                self.line = line;
                self.next_column = column + 1;
                self.cell =
                    OpenCell { gives_text: attribute(tag, "t").is_some_and(|it| it == "str"), ..OpenCell::default() };
            }
            "f" => {
                let own = CellRange::of_cell((self.next_column.saturating_sub(1), self.line));
                let is_array = attribute(tag, "t").is_some_and(|kind| kind == "array");
                self.cell.formula = CellRange::named_by(tag).filter(|_| is_array).or(Some(own));
            }
            "v" => {
                self.cell.is_in_value = true;
                self.cell.has_value |= self.cell.gives_text && !self.is_uncalculated;
            }
            "is" => self.cell.has_value = true,
            "mergeCell" => {
                budget.take("")?;
                self.merged.push(CellRange::named_by(tag).context(NO_WORKBOOK)?);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn is_hidden(&self, line: &SourceLine) -> bool {
        self.hidden.contains(&line.number)
    }

    /// Gives each line below the header the values that it shows, or says why that cannot be done.
    pub fn apply(&self, header: &HeaderLine, lines: &mut [SourceLine], budget: &mut CellBudget) -> anyhow::Result<()> {
        self.check_formulas(header)?;
        self.check_merged_headings(header, lines)?;
        self.fill_merged(header, lines, budget)?;
        // A filter may have chosen the rows, or may have been left on. Entering them and leaving them out are both guesses.
        let mut hidden = lines.iter().filter(|line| self.is_hidden(line) && header.values_in(line) > 0);
        let Some(first) = hidden.next() else { return Ok(()) };
        let more = Some(hidden.count()).filter(|more| *more > 0).map(|more| format!(", like {more} more"));
        bail!(
            "line {} is hidden or filtered out{}; show all rows to have them entered, or copy the visible ones to a \
             new workbook",
            first.number,
            more.unwrap_or_default()
        )
    }

    fn check_formulas(&self, header: &HeaderLine) -> anyhow::Result<()> {
        for range in self.without_value.iter().filter(|range| range.bottom > header.line.number) {
            if let Some(column) = header.columns.iter().find(|column| range.has_column(**column)) {
                bail!(
                    "{} holds a formula without a value; open the file in a spreadsheet program, recalculate and save it",
                    cell_name(*column, range.top.max(header.line.number + 1))
                );
            }
        }
        Ok(())
    }

    /// A heading may be merged with empty cells, but not over a second heading or a second column of values.
    fn check_merged_headings(&self, header: &HeaderLine, lines: &[SourceLine]) -> anyhow::Result<()> {
        for &column in &header.columns {
            let is_heading = |range: &&CellRange| {
                range.has_column(column) && (range.top..=range.bottom).contains(&header.line.number)
            };
            let Some(range) = self.merged.iter().find(is_heading) else { continue };
            let is_in_the_way = |line: &&SourceLine| match line.number <= range.bottom {
                true => header.values_in(line) > 0,
                false => line.filled_between(range.left, range.right) > line.filled_between(column, column),
            };
            if let Some(line) = lines.iter().find(is_in_the_way) {
                bail!(
                    "the merged heading {range} does not fit line {}; give each column one heading, all in one line",
                    line.number
                );
            }
        }
        Ok(())
    }

    /// A cell that is merged down a column holds for each row beside it.
    fn fill_merged(
        &self,
        header: &HeaderLine,
        lines: &mut [SourceLine],
        budget: &mut CellBudget,
    ) -> anyhow::Result<()> {
        let mut inherited: BTreeMap<usize, (usize, CellRange)> = BTreeMap::new();
        for range in self.merged.iter().filter(|range| range.top > header.line.number) {
            let first = lines.partition_point(|line| line.number < range.top);
            let end = lines.partition_point(|line| line.number <= range.bottom);
            for &column in header.columns.iter().filter(|column| range.has_column(**column)) {
                let top = lines.get(first).filter(|line| line.number == range.top);
                let text = top.map_or("", |line| line.cell(range.left)).to_owned();
                ensure!(
                    text.is_empty() || header.line.filled_between(range.left, range.right) == 1,
                    "the merged cell {range} spans several columns; unmerge it, or remove its line if that is no row"
                );
                for (index, line) in (first..).zip(&mut lines[first..end]) {
                    budget.take(&text)?;
                    line.set(column, &text);
                    if line.number > range.top && !text.is_empty() {
                        inherited.entry(index).or_insert((0, *range)).0 += 1;
                    }
                }
            }
        }
        match inherited.iter().find(|(index, (count, _))| *count >= header.values_in(&lines[**index])) {
            Some((index, (_, range))) => bail!(
                "line {} has only merged cells such as {range} in the columns that are used, so it would repeat the row \
                 above; unmerge them, and fill in or remove the line",
                lines[*index].number
            ),
            None => Ok(()),
        }
    }
}
