//! Tells a row that is read again from one that merely equals another.

use bucle_sdk::prelude::*;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Hash)]
pub struct Row {
    /// Null if no selector matched.
    pub record: Value,
    /// Where its details are.
    pub link: Option<String>,
}

impl Row {
    pub fn all(records: Vec<Value>) -> Vec<Self> {
        records.into_iter().map(|record| Self { record, link: None }).collect()
    }
}

pub fn fingerprint(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Where the items were at the last reading. A price or a countdown that ticks makes no new record.
#[derive(Default)]
pub struct Layout {
    places: u64,
    screen_top: f64,
}

impl Layout {
    /// Whether these are the same nodes in the same places, with the same text but for its digits.
    pub fn is_unchanged(&mut self, page: &Page, items: &[Element]) -> bool {
        let place = |item: &Element| (item.id(), item.bounds().y as i64, without_digits(&item.text()));
        let now =
            Self { places: fingerprint(&items.iter().map(place).collect::<Vec<_>>()), screen_top: page.viewport().y };
        // A pane that has been scrolled may have filled the same nodes with other rows.
        let has_scrolled = run::last_attempt().is_some_and(|last| last.kind == "scroll" && last.failure.is_none());
        let is_same = now.places == self.places && !(has_scrolled && now.screen_top == self.screen_top);
        *self = now;
        is_same
    }
}

pub fn without_digits(text: &str) -> String {
    text.replace(|letter: char| letter.is_ascii_digit(), "")
}

#[derive(Default)]
pub struct Rows {
    /// The rows of this page so far, in order.
    of_page: Vec<u64>,
    last_reading: Vec<u64>,
    /// How often each of them has been passed on, and will be met again since the page was started over.
    to_skip: HashMap<u64, usize>,
    kinds: HashSet<u64>,
}

impl Rows {
    pub fn is_empty(&self) -> bool {
        self.of_page.is_empty()
    }

    /// Those of a reading that earlier ones did not have. `has_turned` says that the pager was used in between.
    pub fn fresh(&mut self, rows: Vec<Row>, has_turned: bool) -> Vec<Row> {
        let reading: Vec<_> = rows.iter().map(fingerprint).collect();
        // A list that has grown, or stayed as it was, is still the same page.
        if has_turned && !reading.starts_with(&self.last_reading) {
            self.last_reading.clear();
            self.of_page.clear();
            self.to_skip.clear();
        }
        let longest = reading.len().min(self.last_reading.len());
        let overlap = (1..=longest).rev().find(|length| self.last_reading.ends_with(&reading[..*length]));
        // Rows that were put in between or changed leave no overlap, so they are counted off.
        let mut known = if overlap.is_some() { HashMap::new() } else { counted(&self.of_page) };
        if !reading.is_empty() {
            self.last_reading.clone_from(&reading);
        }
        let mut fresh = Vec::new();
        for (row, print) in rows.into_iter().zip(reading).skip(overlap.unwrap_or(0)) {
            if count_off(&mut known, print) {
                continue;
            }
            self.of_page.push(print);
            if !count_off(&mut self.to_skip, print) {
                fresh.push(row);
            }
        }
        fresh
    }

    pub fn start_page_over(&mut self) {
        self.last_reading.clear();
        self.to_skip = counted(&std::mem::take(&mut self.of_page));
    }

    pub fn is_first_of_its_kind(&mut self, row: &Row) -> bool {
        self.kinds.insert(fingerprint(row))
    }
}

fn counted(prints: &[u64]) -> HashMap<u64, usize> {
    let mut counts = HashMap::new();
    for print in prints {
        *counts.entry(*print).or_default() += 1;
    }
    counts
}

fn count_off(counts: &mut HashMap<u64, usize>, print: u64) -> bool {
    counts.get_mut(&print).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each reading is a word, a row to a letter. A slash before it turns the page.
    fn passed_on(readings: &str) -> String {
        let mut rows = Rows::default();
        let read = |reading: &str| {
            let letters = reading.trim_start_matches('/').chars().map(|letter| json!(letter)).collect();
            rows.fresh(Row::all(letters), reading.starts_with('/'))
        };
        readings
            .split(' ')
            .flat_map(read)
            .map(|row| row.record.as_str().unwrap().to_owned())
            .collect()
    }

    #[test]
    fn each_row_is_passed_on_once() {
        for (case, readings, expected) in [
            ("read again", "aab aab", "aab"),
            ("grown", "ab /aba", "aba"),
            ("turned", "ab /bc", "abbc"),
            ("the pager did nothing", "ab /ab", "ab"),
            ("recycled", "abc bca cad", "abcad"),
            ("put in front", "ab xab xab", "abx"),
        ] {
            assert_eq!(passed_on(readings), expected, "{case}");
        }
    }
}
