//! Picks a day in a calendar that the page draws.

use super::containers::ancestors;
use super::words::words_of;
use bucle_sdk::prelude::*;
use chrono::{Datelike, NaiveDate};
use std::cmp::Ordering;

const MAX_LEVELS: usize = 9;
/// How each month's name begins, in English, German, French and Spanish.
const MONTHS: [&[&str]; 12] = [
    &["jan", "ene"],
    &["feb", "fév"],
    &["mar", "mär"],
    &["apr", "avr", "abr"],
    &["may", "mai"],
    &["jun", "juin"],
    &["jul", "juil"],
    &["aug", "aoû", "ago"],
    &["sep"],
    &["oct", "okt"],
    &["nov"],
    &["dec", "dez", "déc", "dic"],
];
const ONWARDS: &[&str] = &["next", "forward", "right", "›", ">", "→", "»"];
const BACKWARDS: &[&str] = &["prev", "back", "left", "‹", "<", "←", "«"];

pub struct Calendar {
    frame: Element,
    /// Counted from the year 0.
    month: i32,
}

fn month_of(date: NaiveDate) -> i32 {
    date.year() * 12 + date.month0() as i32
}

/// A month's name with a year right beside it. A weekday's name may begin like a month's.
fn month_in(text: &str) -> Option<i32> {
    let words: Vec<_> = words_of(text).filter(|word| word != "de").collect();
    let month = |word: &str| MONTHS.iter().position(|starts| starts.iter().any(|start| word.starts_with(start)));
    let year = |word: &str| word.parse::<i32>().ok().filter(|year| (1800..2200).contains(year));
    let read = |name: &str, number: &str| Some(year(number)? * 12 + month(name)? as i32);
    words
        .windows(2)
        .find_map(|pair| read(&pair[0], &pair[1]).or_else(|| read(&pair[1], &pair[0])))
}

pub fn day_on(element: &Element) -> Option<u32> {
    element.text().trim().parse().ok().filter(|day| (1..=31).contains(day))
}

impl Calendar {
    /// The one that a day or a button lies in.
    pub fn around(part: &Element) -> Option<Self> {
        ancestors(part)
            .take(MAX_LEVELS)
            .take_while(|outer| outer.tag() != "body")
            .find_map(|frame| {
                let text = frame.text();
                let has_days = ["13", "27"].iter().all(|day| words_of(&text).any(|word| word == *day));
                let fields = frame.query("select, input").ok().filter(|_| has_days && text.len() < 1000)?;
                let chosen = Vec::from_iter(fields.iter().filter_map(Element::value)).join(" ");
                let month = month_in(&chosen)
                    .or_else(|| month_in(&text))
                    .or_else(|| month_in(&format!("{text} {chosen}")));
                let month = month.or_else(|| words_of(&text).find_map(|word| month_in(&format!("{word} {chosen}"))))?;
                Some(Self { frame, month })
            })
    }

    pub fn on(page: &Page) -> Option<Self> {
        let labelled = page.controls().into_iter().filter(|control| day_on(control) == Some(15));
        labelled
            .chain(page.find("15", "click"))
            .filter(|day| !day.is("hidden"))
            .find_map(|day| Self::around(&day))
    }

    pub fn shows(&self, date: NaiveDate) -> bool {
        self.month == month_of(date)
    }

    /// The days of the months before and after stand around the month's own, and weeks have numbers too.
    fn day(&self, wanted: u32) -> Option<Element> {
        let is_week = |cell: &Element| {
            let class = cell.attribute("class").unwrap_or_default().to_lowercase();
            let has_word = words_of(&class).any(|word| matches!(word.as_str(), "week" | "weeknumber" | "cw"));
            cell.tag() == "th" || cell.role() == "rowheader" || has_word && !class.contains("day")
        };
        let mut expected = 1;
        for cell in self
            .frame
            .query(":not(option)")
            .ok()?
            .into_iter()
            .filter(|it| !it.is("hidden") && !is_week(it))
        {
            if day_on(&cell) == Some(expected) {
                if expected == wanted {
                    return Some(cell);
                }
                expected += 1;
            }
        }
        None
    }

    fn button(&self, signs: &[&str], by_year: bool) -> Option<Element> {
        let marks = |control: &Element| {
            let attributes = ["class", "title", "data-handler"].map(|name| control.attribute(name).unwrap_or_default());
            format!("{} {} {}", control.name(), control.text(), attributes.join(" ")).to_lowercase()
        };
        let is_it = |control: &Element| {
            let marks = marks(control);
            let is_for_year = ["year", "super", "double"].iter().any(|word| marks.contains(word));
            day_on(control).is_none() && is_for_year == by_year && signs.iter().any(|sign| marks.contains(sign))
        };
        let frames = self.frame.query(":scope").into_iter().flatten().chain(ancestors(&self.frame).take(2));
        let inside = |frame: Element| frame.query("*").ok()?.into_iter().filter(|it| it.mark().is_some()).find(is_it);
        let own = self.frame.query("*").ok()?.into_iter().filter(|it| it.mark().is_some()).find(is_it);
        own.or_else(|| frames.filter(|frame| frame.text().len() < 1000).find_map(inside))
    }

    /// What to click next, and whether that is the day itself.
    pub fn next_click(&self, date: NaiveDate) -> Option<(Element, bool)> {
        let distance = month_of(date) - self.month;
        let signs = match distance.cmp(&0) {
            Ordering::Equal => return Some((self.day(date.day())?, true)),
            Ordering::Greater => ONWARDS,
            Ordering::Less => BACKWARDS,
        };
        let by_year = (distance.abs() >= 12).then(|| self.button(signs, true)).flatten();
        Some((by_year.or_else(|| self.button(signs, false))?, false))
    }
}
