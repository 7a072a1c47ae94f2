//! Ties an answer to its place on the page, so that it is read again and never remembered.

use super::containers::{cells_of, holds, is_row, marks_of};
use super::format::Reading;
use super::locating::{has_heading, heading_with_parameter};
use super::sight::lines_of;
use super::words::{Words, has_digit, has_whole, plain, squeezed, words_of};
use bucle_sdk::prelude::*;
use std::collections::HashSet;

const MAX_LABEL: usize = 80;

/// None for no answer.
pub fn tie(answer: &Value, page: &Page, words: &Words) -> Option<Reading> {
    if answer.is_null() || answer == "" {
        return None;
    }
    let reading = tie_value(answer, "", page, words).map(|reading| match heading_with_parameter(page, words) {
        Some(heading) => Reading::Headed(heading, reading.into()),
        None => reading,
    });
    Some(
        reading
            .filter(|reading| read(reading, page, words).as_ref() == Some(answer))
            .unwrap_or(Reading::ByModel),
    )
}

fn tie_value(value: &Value, key: &str, page: &Page, words: &Words) -> Option<Reading> {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let tied = fields.iter().map(|(key, field)| Some((key.clone(), tie_value(field, key, page, words)?)));
            tied.collect::<Option<_>>().map(Reading::Fields)
        }
        Value::String(text) => tie_text(&|shown| (has_whole(shown, text)).then(|| text.clone()), key, page, words),
        Value::Number(number) => {
            let spelling = |shown: &str| {
                let mut tokens = shown.split(|letter: char| !letter.is_ascii_digit() && !".-".contains(letter));
                tokens.find(|token| token.parse().ok() == number.as_f64()).map(str::to_owned)
            };
            tie_text(&spelling, key, page, words).map(|reading| Reading::Number(reading.into()))
        }
        _ => None,
    }
}

/// `found_in` gives the answer as a text spells it. If it stands in several places, only one may have a label that
/// the instruction or the field's key speaks of.
fn tie_text(found_in: &dyn Fn(&str) -> Option<String>, key: &str, page: &Page, words: &Words) -> Option<Reading> {
    let is_asked_for = |label: &str| {
        let telling = words_of(label).filter(|word| word.len() > 3).collect::<Vec<_>>();
        let is_key = |word: &String| words_of(key).any(|own| own == *word);
        telling
            .iter()
            .any(|word| if key.is_empty() { words.is_instructed_word(word) } else { is_key(word) })
    };
    let mut places = in_tables(found_in, page, words);
    places.extend(in_lines(found_in, page, words, &is_asked_for));
    places.retain(|(_, reading)| read(reading, page, words).is_some());
    if places.len() > 1 {
        places.retain(|(label, _)| is_asked_for(label));
    }
    let is_one_place = places.iter().map(|(label, _)| plain(label)).collect::<HashSet<_>>().len() == 1;
    places.into_iter().next().filter(|_| is_one_place).map(|(_, reading)| reading)
}

fn rows(page: &Page) -> Vec<Element> {
    page.query("tr, [role=row]")
        .unwrap_or_default()
        .into_iter()
        .filter(|row| is_row(row) && !row.is("hidden"))
        .collect()
}

fn in_tables(found_in: &dyn Fn(&str) -> Option<String>, page: &Page, words: &Words) -> Vec<(String, Reading)> {
    let mut places = Vec::new();
    for row in rows(page).iter().filter(|row| found_in(&row.text()).is_some()) {
        for (column, cell) in cells_of(row) {
            let text = squeezed(&cell.text());
            let marks = marks_of(row, words, Some(&text));
            if found_in(&text).as_ref() == Some(&text) && !marks.is_empty() {
                let label = format!("{column} {}", marks[0].text);
                places.push((label, Reading::Cell { row: marks, column }));
            }
        }
    }
    places
}

fn in_lines(
    found_in: &dyn Fn(&str) -> Option<String>,
    page: &Page,
    words: &Words,
    is_asked_for: &dyn Fn(&str) -> bool,
) -> Vec<(String, Reading)> {
    let lines = lines_of(&page.text());
    let terms: Vec<_> = page
        .query("dt, label")
        .unwrap_or_default()
        .iter()
        .map(|term| squeezed(&term.text()))
        .collect();
    let is_label = |text: &str| {
        let says_so = text.trim_end().ends_with(':') || terms.iter().any(|term| term == text) || is_asked_for(text);
        let says_so = says_so || words.is_by_person && text.contains(char::is_alphabetic);
        says_so && text.len() <= MAX_LABEL && !has_digit(&words.constant_part(&words.template(text)))
    };
    let mut places = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let Some((before, after)) = found_in(line).and_then(|answer| line.split_once(&answer)) else { continue };
        let above = index.checked_sub(1).map(|above| lines[above].as_str());
        let (label, under) = match above {
            _ if is_label(before) => (before, None),
            Some(above) if is_label(above) && !before.contains(char::is_alphanumeric) => {
                (above, Some(words.template(above)))
            }
            _ => continue,
        };
        if !has_digit(after) {
            places.push((
                label.into(),
                Reading::Line { under, before: words.template(before), after: words.template(after) },
            ));
        }
    }
    places
}

/// None unless exactly one place fits.
pub fn read(reading: &Reading, page: &Page, words: &Words) -> Option<Value> {
    let only =
        |mut found: Vec<String>| found.pop().filter(|text| found.is_empty() && !text.is_empty()).map(Value::from);
    match reading {
        Reading::ByModel => None,
        Reading::Headed(heading, inner) => has_heading(page, heading, words).then(|| read(inner, page, words))?,
        Reading::Fields(fields) => {
            fields.iter().map(|(key, field)| Some((key.clone(), read(field, page, words)?))).collect()
        }
        Reading::Number(inner) => {
            let number: f64 = read(inner, page, words)?
                .as_str()?
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite())?;
            Some(if number.fract() == 0.0 { json!(number as i64) } else { json!(number) })
        }
        Reading::Cell { row: marks, column } => {
            let fitting = rows(page).into_iter().filter(|row| holds(row, marks, words));
            let cells = fitting.flat_map(|row| cells_of(&row)).filter(|(own, _)| own == column);
            only(cells.map(|(_, cell)| squeezed(&cell.text())).collect())
        }
        Reading::Line { under, before, after } => {
            let lines = lines_of(&page.text());
            // With its value missing, a label is followed by the next label.
            let terms: Vec<_> = page
                .query("dt, label, h1, h2, h3, button")
                .ok()?
                .iter()
                .map(|it| squeezed(&it.text()))
                .collect();
            let is_placed = |index: &usize| match under {
                Some(label) => *index > 0 && words.fits(label, &lines[index - 1]) && !terms.contains(&lines[*index]),
                None => true,
            };
            let between = |index: usize| {
                let inner = lines[index].strip_prefix(&words.fill(before))?.strip_suffix(&words.fill(after))?;
                Some(inner.trim().to_owned())
            };
            only((0..lines.len()).filter(is_placed).filter_map(between).collect())
        }
    }
}
