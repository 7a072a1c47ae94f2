//! Finds the header in a table, and takes the rows below it.

use super::lines::{CellBudget, FAULTY, SourceLine, cell_name};
use super::non_data::{check_all_are_data, is_blank};
use super::{Row, names::is_called};
use anyhow::{anyhow, bail, ensure};
use bucle_core::text::{clip, one_line};
use std::{collections::HashSet, sync::Arc};
use unicode_normalization::UnicodeNormalization;

const SHEET_ERRORS: &[&str] =
    &["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"];

fn lacking<'a>(line: &SourceLine, names: &'a [String]) -> impl Iterator<Item = &'a str> {
    names
        .iter()
        .map(String::as_str)
        .filter(|name| !line.filled().any(|(_, cell)| is_called(cell, name)))
}

/// The place of the first line that has every name.
pub fn find_header(lines: &[SourceLine], names: &[String]) -> Option<usize> {
    lines.iter().position(|line| lacking(line, names).next().is_none())
}

pub fn no_header<'a>(lines: impl Iterator<Item = &'a SourceLine>, names: &[String]) -> anyhow::Error {
    let distance =
        |line: &&SourceLine| (lacking(line, names).count(), line.filled_count() < names.len().max(2), line.number);
    let Some(nearest) = lines.filter(|line| line.filled_count() > 0).min_by_key(distance) else {
        return anyhow!("it is empty");
    };
    let lacking = Vec::from_iter(lacking(nearest, names)).join(", ");
    let columns = one_line(&Vec::from_iter(nearest.filled().map(|(_, cell)| cell)).join(", "), 400);
    anyhow!("it has no column {lacking}; the nearest is line {}, with {columns}", nearest.number)
}

pub struct HeaderLine<'a> {
    pub line: SourceLine,
    names: &'a [String],
    /// The column of each name.
    pub columns: Vec<usize>,
}

impl<'a> HeaderLine<'a> {
    /// Also returns the lines below it, without the header and title that an export repeats on each page.
    pub fn split(
        mut lines: Vec<SourceLine>,
        at: usize,
        names: &'a [String],
    ) -> anyhow::Result<(Self, Vec<SourceLine>)> {
        let mut below = lines.split_off(at + 1);
        let line = lines.remove(at);
        let mut columns = Vec::new();
        for name in names {
            let mut called = line.filled().filter(|(_, cell)| is_called(cell, name));
            columns.extend(called.next().map(|(column, _)| column));
            ensure!(called.next().is_none(), "two columns are called {name}; rename one");
        }
        let header = Self { line, names, columns };
        let titles: HashSet<Vec<_>> = lines.iter().map(|title| title.filled().collect()).collect();
        for at in 1..below.len() {
            below[at].follows_header = header.is_repeated_by(&below[at - 1]);
        }
        let mut is_above_header = false;
        below.reverse();
        below.retain(|line| {
            let is_title = || titles.contains(&Vec::from_iter(line.filled()));
            is_above_header = header.is_repeated_by(line) || is_above_header && is_title();
            !is_above_header
        });
        below.reverse();
        Ok((header, below))
    }

    /// One value may happen to be its column's name, so a single name needs the other headings too.
    fn is_repeated_by(&self, line: &SourceLine) -> bool {
        let is_heading = |(column, cell)| is_called(cell, self.line.cell(column));
        self.columns
            .iter()
            .zip(self.names)
            .all(|(column, name)| is_called(line.cell(*column), name))
            && (self.names.len() > 1 || line.filled().all(is_heading))
    }

    /// How many of the used columns a line fills.
    pub fn values_in(&self, line: &SourceLine) -> usize {
        self.columns.iter().filter(|column| !is_blank(line.cell(**column))).count()
    }

    pub fn rows(&self, mut lines: Vec<SourceLine>) -> anyhow::Result<Vec<Row>> {
        lines.iter().try_for_each(|line| self.check_width(line))?;
        lines.retain(|line| self.values_in(line) > 0);
        let mut budget = CellBudget::default();
        let values: Vec<_> = lines.iter().map(|line| self.values(line, &mut budget)).collect::<anyhow::Result<_>>()?;
        check_all_are_data(&self.line, &lines)?;
        let headings = Arc::new(self.line.clone());
        let row =
            |(cells, values): (SourceLine, _)| Row { line: cells.number, values, headings: headings.clone(), cells };
        Ok(lines.into_iter().zip(values).map(row).collect())
    }

    fn check_width(&self, line: &SourceLine) -> anyhow::Result<()> {
        let (Some(width), Some((last, _))) = (line.width, line.filled().next_back()) else { return Ok(()) };
        let number = line.number;
        ensure!(
            self.line.width.is_none_or(|most| last < most),
            "line {number} has more cells than the header; put a value that holds the separator in quotes"
        );
        if let Some((_, name)) = self.columns.iter().zip(self.names).find(|(column, _)| **column >= width) {
            bail!("line {number} ends before the column {name}; complete or remove it ({:?})", clip(line.cell(0), 40));
        }
        Ok(())
    }

    fn values(&self, line: &SourceLine, budget: &mut CellBudget) -> anyhow::Result<Vec<String>> {
        let value = |column: &usize| {
            let text = line.cell(*column);
            budget.take(text)?;
            if let Some(error) = text.strip_prefix(FAULTY).or(SHEET_ERRORS.contains(&text).then_some(text)) {
                let (number, cell) = (line.number, cell_name(*column, line.number));
                bail!("line {number} holds the spreadsheet's error {} in {cell}; correct it", one_line(error, 200));
            }
            // A Mac may write an accent apart from its letter, and a site would take that for another name.
            Ok(text.nfc().collect())
        };
        self.columns.iter().map(value).collect()
    }
}
