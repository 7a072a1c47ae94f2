//! Tells a row that is read again from one that merely equals another.

use crate::numbers::Amount;
use bucle_sdk::prelude::*;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Default)]
pub struct Row {
    /// Null if no selector matched.
    pub record: Value,
    /// The values in it that are still to become numbers.
    pub amounts: Vec<Amount>,
    /// Where its details are.
    pub link: Option<String>,
    /// How far down the list it stands, where rows come and go.
    pub place: Option<i64>,
    pub node: Option<u64>,
    /// A fingerprint of all its item's text and its `id`, whether or not a field takes them.
    pub text: u64,
    /// A fingerprint of its item's links and keys, if it has any.
    pub address: Option<u64>,
}

impl Row {
    pub fn joined(mut self, details: Self) -> Self {
        if let (Some(fields), Value::Object(more)) = (self.record.as_object_mut(), details.record) {
            fields.extend(more);
        }
        self.amounts.extend(details.amounts);
        self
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

#[derive(Clone, Copy)]
struct Seen {
    print: u64,
    place: Option<i64>,
}

fn are_alike(one: &[Seen], other: &[Seen]) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(one, other)| one.print == other.print)
}

#[derive(Default)]
pub struct Rows {
    /// The rows of this page so far, in order.
    of_page: Vec<Seen>,
    last_reading: Vec<Seen>,
    last_node: Option<u64>,
    /// The reading that got furthest, which the next one goes on from.
    front: Vec<Seen>,
    /// How often each of them has been passed on, and will be met again since the page was started over.
    to_skip: HashMap<u64, usize>,
}

impl Rows {
    pub fn is_empty(&self) -> bool {
        self.of_page.is_empty()
    }

    /// For a reading after the pager was used. A list that has grown, or stayed as it was, is still the same page.
    pub fn turn_if_replaced(&mut self, rows: &[Row]) -> bool {
        let reading = seen(rows);
        let known = self.last_reading.len();
        let is_redrawn = reading.len() == known && rows.first().and_then(|row| row.node) != self.last_node;
        let is_kept = known > 0 && reading.get(..known).is_some_and(|start| are_alike(start, &self.last_reading));
        let is_replaced = is_redrawn || !is_kept;
        if is_replaced {
            *self = Self::default();
        }
        is_replaced
    }

    /// Those of a reading that earlier ones did not have. `slides` says that readings move along the list.
    pub fn fresh(&mut self, rows: Vec<Row>, slides: bool) -> Vec<Row> {
        let reading = seen(&rows);
        let Some(first) = reading.first() else { return Vec::new() };
        let overlap = self.overlap(&reading).filter(|length| slides || *length == self.front.len());
        // Rows that were put in between, moved or changed leave no overlap, so they are counted off.
        let may_return = |seen: &&Seen| seen.place.zip(first.place).is_none_or(|(own, first)| own >= first);
        let mut known = match overlap.is_some() || self.front.is_empty() {
            true => HashMap::new(),
            false => counted(self.of_page.iter().filter(may_return)),
        };
        self.last_node = rows[0].node;
        let before = self.of_page.len();
        let mut fresh = Vec::new();
        for (row, seen) in rows.into_iter().zip(&reading).skip(overlap.unwrap_or(0)) {
            if count_off(&mut known, seen.print) {
                continue;
            }
            self.of_page.push(*seen);
            if !count_off(&mut self.to_skip, seen.print) {
                fresh.push(row);
            }
        }
        if self.of_page.len() > before {
            self.front.clone_from(&reading);
        }
        self.last_reading = reading;
        fresh
    }

    /// A run of equal rows overlaps in several ways, and their places tell which is meant.
    fn overlap(&self, reading: &[Seen]) -> Option<usize> {
        let tail = |length: usize| &self.front[self.front.len() - length..];
        let lengths = (1..=reading.len().min(self.front.len())).rev();
        let mut fitting = lengths.filter(|length| are_alike(tail(*length), &reading[..*length]));
        let Some(place) = reading.first()?.place else { return fitting.next() };
        fitting.min_by_key(|length| tail(*length)[0].place.map_or(u64::MAX, |own| own.abs_diff(place)))
    }

    /// The rows from this place on will be read once more.
    pub fn start_over_from(&mut self, start: i64) {
        self.front.clear();
        for seen in self.of_page.extract_if(.., |seen| seen.place.is_none_or(|place| place >= start)) {
            *self.to_skip.entry(seen.print).or_default() += 1;
        }
    }

    pub fn start_page_over(&mut self) {
        self.start_over_from(i64::MIN);
    }
}

fn seen(rows: &[Row]) -> Vec<Seen> {
    rows.iter()
        .map(|row| Seen { print: fingerprint(&(&row.record, &row.link)), place: row.place })
        .collect()
}

fn counted<'a>(rows: impl Iterator<Item = &'a Seen>) -> HashMap<u64, usize> {
    let mut counts = HashMap::new();
    for seen in rows {
        *counts.entry(seen.print).or_default() += 1;
    }
    counts
}

fn count_off(counts: &mut HashMap<u64, usize>, print: u64) -> bool {
    counts.get_mut(&print).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each reading is a word, a row to a letter. A slash before it turns the page, and a digit is its first row's place
    /// in a list that slides.
    fn passed_on(readings: &str) -> String {
        let mut rows = Rows::default();
        let read = |reading: &str| {
            let start = reading[..1].parse::<i64>().ok();
            let row =
                |(index, letter)| Row { record: json!(letter), place: start.map(|at| at + index), ..Row::default() };
            let letters: Vec<_> = (0..).zip(reading.chars().filter(char::is_ascii_alphabetic)).map(row).collect();
            if reading.starts_with('/') {
                rows.turn_if_replaced(&letters);
            }
            rows.fresh(letters, start.is_some())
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
            ("recycled", "0abc 1bca 2cad", "abcad"),
            ("recycled and equal", "0aaa 2aaa 3aab", "aaaaab"),
            ("a whole screen on", "0ab 2ca", "abca"),
            ("scrolled back and on", "0ab 1bc 2cd 1bc 2cd 3de", "abcde"),
            ("sorted anew", "abc cab", "abc"),
            ("put in front", "ab xab xab", "abx"),
        ] {
            assert_eq!(passed_on(readings), expected, "{case}");
        }
    }
}
