//! Finds the rows that a site serves a second time: pages that overlap, begin with a pinned row, or come round again.

use crate::rows::{Row, fingerprint};
use bucle_sdk::prelude::*;
use std::collections::HashSet;

/// A plain `id` often gives only a position.
const ID_ATTRIBUTES: [&str; 2] = ["data-id", "data-key"];

/// How rows have come.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    NewPage,
    /// The list has been made longer.
    Appended,
    /// They were there before, and have only now been read.
    Further,
}

#[derive(Clone, Copy, PartialEq)]
struct Line {
    print: u64,
    has_address: bool,
}

impl Line {
    fn of(row: &Row) -> Self {
        Self {
            print: fingerprint(&(&row.record, &row.link, row.text, row.address)),
            has_address: row.address.is_some(),
        }
    }
}

/// For [`Row::address`].
pub fn address_of(item: &Element) -> Option<u64> {
    let links = item.query("a[href]").unwrap_or_default();
    let links = links.iter().chain([item]).filter_map(Element::link).filter(|link| !link.contains('#'));
    let all: Vec<_> = links.chain(ID_ATTRIBUTES.iter().filter_map(|name| item.attribute(name))).collect();
    (!all.is_empty()).then(|| fingerprint(&all))
}

#[derive(Default)]
pub struct Repeats {
    /// The lines of all pages, and where those of the last begin.
    lines: Vec<Line>,
    page_start: usize,
    /// A fingerprint of each page, or of as much of it as was read at once.
    pages: HashSet<u64>,
    is_on_old_page: bool,
}

impl Repeats {
    /// For each row, whether it has been served before. Rows that are no records, such as a footer, are looked past.
    pub fn find(&mut self, rows: &[Row], arrival: Arrival, is_record: impl Fn(&Row) -> bool) -> Vec<bool> {
        let all: Vec<_> = rows.iter().map(Line::of).collect();
        let (indices, lines): (Vec<_>, Vec<_>) =
            all.iter().copied().enumerate().filter(|(index, _)| is_record(&rows[*index])).unzip();
        if all.is_empty() || self.is_old_page(&all, &lines, arrival) {
            return vec![true; rows.len()];
        }
        let count = match arrival {
            Arrival::NewPage => {
                let pairs = self.lines[self.page_start..].iter().zip(&lines);
                let pinned = pairs.take_while(|(old, new)| old == new && new.has_address).count();
                pinned + self.overlap(&lines[pinned..])
            }
            // A person sees both, so it takes an address to show that they are one.
            Arrival::Appended => self.overlap(&lines[..lines.iter().take_while(|line| line.has_address).count()]),
            Arrival::Further => 0,
        };
        if arrival == Arrival::NewPage {
            self.page_start = self.lines.len();
        }
        self.lines.extend(lines);
        let mut repeats = vec![false; rows.len()];
        indices[..count].iter().for_each(|index| repeats[*index] = true);
        repeats
    }

    fn is_old_page(&mut self, all: &[Line], lines: &[Line], arrival: Arrival) -> bool {
        let is_one_run = lines.len() > 1 && lines.iter().all(|line| *line == lines[0]);
        let can_tell = match arrival {
            Arrival::NewPage => !is_one_run,
            Arrival::Appended => all.iter().any(|line| line.has_address),
            Arrival::Further => false,
        };
        let prints: Vec<_> = all.iter().map(|line| line.print).collect();
        let is_known = can_tell && !self.pages.insert(fingerprint(&prints));
        // A long page is read in parts.
        let may_go_on = self.is_on_old_page && (arrival == Arrival::Further || lines.len() > 1 && !is_one_run);
        let was_seen = || lines.is_empty() || self.lines.windows(lines.len()).any(|old| old == lines);
        self.is_on_old_page = is_known || may_go_on && was_seen();
        self.is_on_old_page
    }

    /// How many of these lines the last page ended with.
    fn overlap(&self, lines: &[Line]) -> usize {
        let page = &self.lines[self.page_start..];
        let longest = (1..=lines.len().min(page.len())).rev().find(|length| page.ends_with(&lines[..*length]));
        let is_common = |among: &[Line]| among.iter().filter(|line| **line == lines[0]).count() > 1;
        // A line that a page has twice may well come a third time.
        let is_chance = |length: &usize| {
            lines[..*length].iter().all(|line| *line == lines[0]) && (is_common(page) || is_common(lines))
        };
        longest.filter(|length| !is_chance(length)).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each page is a word, a row to a letter. A capital has an address, a dash is no record, and a plus appends.
    fn kept(pages: &str) -> String {
        let mut repeats = Repeats::default();
        let mut kept = String::new();
        for page in pages.split(' ') {
            let arrival = if page.starts_with('+') { Arrival::Appended } else { Arrival::NewPage };
            let letters = page.trim_start_matches('+').chars();
            let row = |letter: char| Row {
                record: json!(letter),
                address: letter.is_uppercase().then_some(1),
                ..Row::default()
            };
            let found = repeats.find(&Vec::from_iter(letters.clone().map(row)), arrival, |row| row.record != "-");
            kept.extend(letters.zip(found).filter(|(_, is_repeat)| !is_repeat).map(|(letter, _)| letter));
        }
        kept
    }

    #[test]
    fn only_what_is_served_again_is_dropped() {
        for (case, pages, expected) in [
            ("equal lines", "aab cab", "aabcab"),
            ("the same start", "ab ac", "abac"),
            ("a run goes on", "baa aac", "baaaac"),
            ("nothing but equal lines", "aa aa", "aaaa"),
            ("overlap", "abc bcd de", "abcde"),
            ("overlap and a footer", "ab- bc-", "ab-c-"),
            ("pinned", "Pab Pbc", "Pabc"),
            ("round again", "ab cd ab cd", "abcd"),
            ("appended", "ab +bc +bc", "abbcbc"),
            ("appended again", "AB +BC +BC", "ABC"),
        ] {
            assert_eq!(kept(pages), expected, "{case}");
        }
    }
}
