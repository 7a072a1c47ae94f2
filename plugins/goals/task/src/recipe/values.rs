//! Cells as people write them, turned into what a site takes: yes and no, dates, numbers and codes.

use super::words::{has_whole, plain};
use bucle_sdk::prelude::*;
use chrono::{Datelike, NaiveDate};
use std::collections::{BTreeMap, BTreeSet};

const YES: &[&str] = &["yes", "y", "true", "1", "x", "on", "✓", "✔", "ja", "oui", "sí", "si", "wahr", "vrai"];
const NO: &[&str] = &["no", "n", "false", "0", "off", "-", "nein", "non", "falsch", "faux"];
/// Those with a slash also come with a dot or a dash in its place. Where several fit a lesson, the first counts.
const DATE_FORMATS: &[&str] = &[
    "%Y/%m/%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%Y/%-m/%-d",
    "%-d/%-m/%Y",
    "%-m/%-d/%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%-m/%-d/%y",
    "%d/%b/%Y",
    "%-d %b %Y",
    "%-d %B %Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %-d, %Y",
    "%B %-d, %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%Y%m%d",
    "%d%m%Y",
    "%m%d%Y",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Conversion {
    /// Each way of reading and writing a date that fits the lessons. A row needs all to agree.
    Date(Vec<DateRule>),
    Number(NumberRule),
    /// The option for each value that a model has placed so far.
    Table(BTreeMap<String, String>),
    /// The options for some values, as a person has placed them. Any other value names its option itself.
    Aliases(BTreeMap<String, String>),
    /// The cell lists several options.
    List,
    /// The date is picked in a calendar.
    Day,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DateRule {
    /// Whether 03/04/2031 in the sheet is in April. Not every lesson tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    day_first: Option<bool>,
    format: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NumberRule {
    /// The decimal marks of the sheet and of the site, as far as the lesson showed them.
    sheet_mark: Option<char>,
    site_mark: Option<char>,
    /// The decimals that the site wants at least.
    decimals: usize,
}

pub fn truth(cell: &str) -> Option<bool> {
    let word = cell.trim().to_lowercase();
    YES.contains(&&*word).then_some(true).or(NO.contains(&&*word).then_some(false))
}

/// Equal for cells that mean the same.
pub fn key_of(cell: &str) -> String {
    truth(cell).map_or_else(|| plain(cell), |is_yes| if is_yes { "yes" } else { "no" }.into())
}

/// A person writes a key as the sheet has it.
fn option_for(cell: &str, options: &BTreeMap<String, String>) -> Option<String> {
    let key = key_of(cell);
    options.iter().find(|(known, _)| key_of(known) == key).map(|(_, option)| option.clone())
}

pub fn parts_of(cell: &str) -> Vec<String> {
    let split = || cell.split([',', ';', '\n']).map(|part| part.trim().to_owned()).collect();
    let mut parts: Vec<String> = serde_json::from_str(cell).unwrap_or_else(|_| split());
    parts.retain(|part| !part.is_empty());
    parts
}

/// The date, and the time of day after it with its space.
fn split_time(cell: &str) -> (&str, &str) {
    let time_start = cell.find(':').and_then(|colon| cell[..colon].rfind([' ', 'T']));
    cell.split_at(time_start.unwrap_or(cell.len()))
}

/// Each date that a text can mean, with whether its day then stands first, where that is in question.
pub fn dates_in(text: &str) -> Vec<(NaiveDate, Option<bool>)> {
    let text = split_time(text.trim()).0;
    let spaced = text
        .split(['-', '.', '/', ',', ' '])
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    let read = |(format, day_first): (&str, Option<bool>)| {
        Some((NaiveDate::parse_from_str(&spaced, format).ok().filter(|date| date.year() >= 1000)?, day_first))
    };
    let named = [("%Y %m %d", None), ("%d %B %Y", None), ("%B %d %Y", None)];
    // Nobody who writes dots puts the month first.
    let numbered = match text.contains('.') {
        true => vec![("%d %m %Y", None)],
        false => vec![("%d %m %Y", Some(true)), ("%m %d %Y", Some(false))],
    };
    named.into_iter().chain(numbered).filter_map(read).collect()
}

/// The conversion by which a cell became a part of a typed text, with that part. `hint` is the field's placeholder.
pub fn learn_date(cell: &str, typed: &str, hint: &str) -> Option<(Conversion, String)> {
    let spellings = |format: &&str| ["/", ".", "-"].map(|mark| format.replace('/', mark));
    let order = |format: &str| format.to_lowercase().find('d') < format.to_lowercase().find('m');
    let hinted = Some(hint.to_lowercase())
        .filter(|hint| hint.contains("dd") && hint.contains("mm"))
        .map(|it| order(&it));
    let time = split_time(cell.trim()).1;
    let mut rules = Vec::<DateRule>::new();
    let mut found = None;
    for (date, day_first) in dates_in(cell) {
        for format in DATE_FORMATS.iter().flat_map(spellings) {
            let written = date.format(&format).to_string() + time;
            let is_known = rules.iter().any(|it| it.day_first == day_first && order(&it.format) == order(&format));
            let is_possible = !format.starts_with("%m.") && !format.starts_with("%-m.") && !is_known;
            if is_possible && has_whole(typed, &written) && found.as_ref().is_none_or(|found| *found == written) {
                found = Some(written);
                rules.push(DateRule { day_first, format });
            }
        }
    }
    if rules.iter().any(|rule| Some(order(&rule.format)) == hinted) {
        rules.retain(|rule| Some(order(&rule.format)) == hinted);
    }
    Some((Conversion::Date(rules), found?))
}

/// The whole part with its sign, and the decimals without the zeros at their end.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Decimal(String, String);

/// Each number that a text can mean, with its decimal mark if it has one.
fn numbers_in(text: &str) -> Vec<(Decimal, Option<char>)> {
    let figure = text.trim_matches(|letter: char| "$€£¥%".contains(letter) || letter.is_whitespace());
    let (sign, figure) = figure.strip_prefix('-').map_or(("", figure), |rest| ("-", rest));
    let are_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let read = |mark: char| {
        let (whole, fraction) = figure.split_once(mark).unwrap_or((figure, "0"));
        let groups: Vec<_> = whole.split(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}']).collect();
        let is_grouped = groups.len() == 1 || groups[0].len() <= 3 && groups[1..].iter().all(|group| group.len() == 3);
        let is_code = whole.len() > 1 && whole.starts_with('0');
        let number = Decimal(format!("{sign}{}", groups.concat()), fraction.trim_end_matches('0').into());
        (is_grouped && !is_code && are_digits(fraction) && groups.iter().all(|group| are_digits(group)))
            .then(|| (number, figure.contains(mark).then_some(mark)))
    };
    let mut readings: Vec<_> = ['.', ','].into_iter().filter_map(read).collect();
    readings.dedup();
    readings
}

/// `is_number_field` says that the browser itself wants a point.
pub fn learn_number(cell: &str, typed: &str, is_number_field: bool) -> Option<Conversion> {
    let of_typed = numbers_in(typed);
    let pairs = numbers_in(cell)
        .into_iter()
        .flat_map(|own| of_typed.iter().map(move |typed| (own.clone(), typed)));
    let pairs: Vec<_> = pairs.filter(|((own, _), (typed, _))| own == typed).collect();
    let [((_, sheet_mark), (_, site_mark))] = pairs[..] else { return None };
    let site_mark = site_mark.or(is_number_field.then_some('.'));
    // Where "1,250" became 1250, the comma is no decimal mark.
    let other_mark = cell
        .chars()
        .find_map(|letter| [('.', ','), (',', '.')].into_iter().find(|it| it.0 == letter));
    let sheet_mark = sheet_mark.or(other_mark.map(|(_, other)| other));
    let written = site_mark
        .and_then(|mark| typed.split_once(mark))
        .map_or(0, |(_, decimals)| decimals.len());
    let decimals = if cell == typed { 0 } else { written };
    (cell != typed || site_mark.is_some()).then_some(Conversion::Number(NumberRule { sheet_mark, site_mark, decimals }))
}

/// The one date that a cell means. The error completes "the value …".
pub fn date_of(cell: &str, day_first: Option<bool>) -> Result<NaiveDate, String> {
    let mut readings = dates_in(cell);
    readings.dedup_by_key(|(date, _)| *date);
    match readings[..] {
        [] => Err("is no date that can be read; write it as 2031-12-24".into()),
        [(only, _)] => Ok(only),
        _ => match readings.iter().find(|(_, order)| *order == day_first) {
            Some((date, _)) => Ok(*date),
            None => Err("can mean two days; write it as 2031-12-24".into()),
        },
    }
}

impl NumberRule {
    fn apply(&self, cell: &str) -> Result<String, String> {
        let mut readings = numbers_in(cell);
        if readings.len() > 1 {
            let is_sheets = |own: char, mark: Option<char>| mark.map_or(!cell.contains(own), |mark| mark == own);
            readings.retain(|(_, mark)| self.sheet_mark.is_some_and(|own| is_sheets(own, *mark)));
            if readings.len() != 1 {
                return Err("can mean two numbers; write it with no mark between the thousands".into());
            }
        }
        // What is no number, such as version 1.2.3, is the site's to judge.
        let Some((Decimal(whole, fraction), mark)) = readings.pop() else { return Ok(cell.into()) };
        let kept = mark
            .and_then(|mark| cell.rsplit_once(mark))
            .map_or(0, |(_, rest)| rest.matches(char::is_numeric).count());
        let width = self.decimals.max(kept);
        match self.site_mark {
            _ if width == 0 => Ok(whole),
            Some(mark) => Ok(format!("{whole}{mark}{fraction:0<width$}")),
            None if fraction.is_empty() => Ok(whole),
            None => Err("has decimals, and the recipe has not seen how the site wants those".into()),
        }
    }
}

impl Conversion {
    /// The error completes "the value …".
    pub fn apply(&self, cell: &str) -> Result<String, String> {
        match self {
            Self::Date(rules) => {
                let written = |rule: &DateRule| {
                    let mut text = String::new();
                    let date = date_of(cell, rule.day_first)?.format(&rule.format);
                    date.write_to(&mut text)
                        .map_err(|_| "cannot be written in the recipe's format".to_owned())?;
                    Ok(text + split_time(cell.trim()).1)
                };
                let mut texts = rules.iter().map(written).collect::<Result<BTreeSet<_>, String>>()?;
                let only = texts.pop_first().filter(|_| texts.is_empty());
                only.ok_or(
                    "cannot be entered yet, since the lesson's date did not show where the site wants the day".into(),
                )
            }
            Self::Number(rule) => rule.apply(cell),
            Self::Table(options) => option_for(cell, options).ok_or("has no option in the recipe yet".into()),
            Self::Aliases(options) => Ok(option_for(cell, options).unwrap_or_else(|| cell.into())),
            Self::List | Self::Day => Ok(cell.into()),
        }
    }

    /// Takes in what a later lesson has shown of the same step.
    pub fn refine(&mut self, later: &Self) {
        match (self, later) {
            (Self::Table(options) | Self::Aliases(options), Self::Table(more)) => options.extend(more.clone()),
            (Self::Number(rule), Self::Number(more)) => rule.site_mark = rule.site_mark.or(more.site_mark),
            (Self::Date(rules), Self::Date(more)) => {
                let order = |rule: &DateRule| rule.format.find('d') < rule.format.find('m');
                let is_still_possible = |rule: &DateRule| more.iter().any(|other| order(other) == order(rule));
                if rules.iter().any(is_still_possible) {
                    rules.retain(is_still_possible);
                }
            }
            _ => {}
        }
    }
}

/// Whether a field holds what was entered, however it has tidied that.
pub fn is_same(entered: &str, held: &str) -> bool {
    let (dates, held_dates) = (dates_in(entered), dates_in(held));
    if !dates.is_empty() && !held_dates.is_empty() {
        // A picker that swaps day and month writes in the same form.
        let agree = |(date, order): &(NaiveDate, Option<bool>)| {
            held_dates
                .iter()
                .any(|(other, its)| date == other && order.zip(*its).is_none_or(|(one, two)| one == two))
        };
        return dates.iter().any(agree);
    }
    let (numbers, held_numbers) = (numbers_in(entered), numbers_in(held));
    if !numbers.is_empty() && !held_numbers.is_empty() {
        return numbers.iter().any(|(number, _)| held_numbers.iter().any(|(other, _)| number == other));
    }
    let letters = |text: &str| text.to_lowercase().matches(char::is_alphanumeric).collect::<String>();
    letters(entered) == letters(held)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn date(lesson: (&str, &str), cell: &str) -> Result<String, String> {
        learn_date(lesson.0, lesson.1, "").unwrap().0.apply(cell)
    }

    #[test]
    fn a_date_is_written_as_in_the_lesson() {
        for (lesson, cell, typed) in [
            (("2031-12-24", "24/12/2031"), "2032-03-05", "05/03/2032"),
            (("2031-12-24", "2031-12-24"), "5.3.2032", "2032-03-05"),
            (("2031-12-24", "Dec 24, 2031"), "5 March 2032", "Mar 5, 2032"),
            (("14/03/1990", "1990-03-14"), "02/11/1985", "1985-11-02"),
            (("03/04/2031", "03/04/2031"), "05/06/2031", "05/06/2031"),
            (("2031-12-24 09:30", "24.12.2031 09:30"), "2032-03-05 14:00", "05.03.2032 14:00"),
        ] {
            assert_eq!(date(lesson, cell).as_deref(), Ok(typed), "{lesson:?}");
        }
    }

    #[test]
    fn an_ambiguous_date_is_refused() {
        for (lesson, cell) in [
            (("2031-12-24", "2031-12-24"), "03/04/2032"),
            (("2031-05-05", "05/05/2031"), "2032-03-04"),
            (("2031-12-24", "2031-12-24"), "31.02.2032"),
            (("2031-12-24", "2031-12-24"), "04.03.32"),
        ] {
            assert!(date(lesson, cell).is_err(), "{cell}");
        }
        let hinted = learn_date("2031-05-05", "05/05/2031", "MM/DD/YYYY").unwrap().0;
        assert_eq!(hinted.apply("2032-03-04").unwrap(), "03/04/2032");
    }

    #[test]
    fn whatever_the_lesson_a_date_is_right_or_refused() {
        let day = |count: u64| NaiveDate::from_ymd_opt(2028, 1, 1).unwrap() + chrono::Days::new(count * 37 % 1500);
        let formats = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%-m/%-d/%Y", "%-d %b %Y"];
        let mut converted = 0;
        for seed in 0..3000 {
            let (sheet, site) = (formats[seed as usize % 6], formats[seed as usize / 6 % 6]);
            let text = |count, format| day(count).format(format).to_string();
            if let Ok(typed) = date((&text(seed, sheet), &text(seed, site)), &text(seed * 7 + 3, sheet)) {
                assert_eq!(NaiveDate::parse_from_str(&typed, site), Ok(day(seed * 7 + 3)), "{sheet} {site} {seed}");
                converted += 1;
            }
        }
        assert!(converted > 2500, "{converted}");
    }

    #[test]
    fn a_number_is_written_as_in_the_lesson() {
        for (lesson, cell, typed) in [
            (("1250.5", "1250,50"), "7", Some("7,00")),
            (("€ 1.250,50", "1250.50"), "1.250", Some("1250.00")),
            (("12.5", "12.5"), "1.10", Some("1.10")),
            (("12.5", "12.5"), "1.250,75", Some("1250.75")),
            (("12.5", "12.5"), "1.2.3", Some("1.2.3")),
            (("1,250", "1250"), "3.5", None),
            (("7", "7.00"), "1,250", None),
        ] {
            let rule = learn_number(lesson.0, lesson.1, false).unwrap();
            assert_eq!(rule.apply(cell).ok().as_deref(), typed, "{lesson:?} {cell}");
        }
    }

    #[test]
    fn a_field_may_tidy_a_value_and_not_change_it() {
        assert!(is_same("2031-12-24", "24 Dec 2031") && is_same("1250.5", "1,250.50") && is_same("ab 1", "AB-1"));
        assert!(!is_same("03/04/2031", "04/03/2031") && !is_same("1.5", "15") && !is_same("Bo", "Bo Ltd"));
    }
}
