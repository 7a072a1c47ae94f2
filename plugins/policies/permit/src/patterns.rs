//! Texts with `{{name}}` for a parameter's value, and addresses and names with `*` too.

use std::collections::BTreeMap;

/// The parameters of a run, or of one row of its group.
pub type Row = BTreeMap<String, String>;

/// Each text, with the name that follows it.
fn pieces(template: &str) -> Vec<(&str, Option<&str>)> {
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some((text, name, after)) = rest
        .split_once("{{")
        .and_then(|(text, open)| open.split_once("}}").map(|(name, after)| (text, name, after)))
    {
        pieces.push((text, Some(name.trim())));
        rest = after;
    }
    pieces.push((rest, None));
    pieces
}

pub fn names_in(template: &str) -> Vec<&str> {
    pieces(template).into_iter().filter_map(|(_, name)| name).collect()
}

/// None if the row lacks one of its parameters.
pub fn filled(template: &str, row: &Row) -> Option<String> {
    let fill =
        |(text, name): (&str, Option<&str>)| Some(text.to_owned() + name.map_or(Some(""), |it| Some(row.get(it)?))?);
    pieces(template).into_iter().map(fill).collect()
}

/// Whether a text is these parts in turn, with anything between two of them.
fn is_made_of(parts: &[String], text: &str) -> bool {
    let [first, middle @ .., last] = parts else { return parts.concat() == text };
    let inner = text.strip_prefix(first.as_str()).and_then(|rest| rest.strip_suffix(last.as_str()));
    let after = |rest: &'_ str, part: &String| rest.split_once(part.as_str()).map(|(_, after)| after.to_owned());
    inner.is_some_and(|inner| middle.iter().try_fold(inner.to_owned(), |rest, part| after(&rest, part)).is_some())
}

pub fn name_fits(pattern: &str, name: &str) -> bool {
    is_made_of(&Vec::from_iter(pattern.split('*').map(str::to_owned)), name)
}

/// A star stands for one part of the path, or for a piece of one. A star in a parameter's value is only a star.
pub fn address_fits(pattern: &str, address: &str, row: &Row) -> bool {
    let decoded = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().to_lowercase();
    let mut segments = vec![vec![String::new()]];
    let mut extend = |text: &str, has_stars: bool| {
        for (place, segment) in text.split('/').enumerate() {
            segments.extend((place > 0).then(|| vec![String::new()]));
            let Some(parts) = segments.last_mut() else { continue };
            for (place, part) in segment.split(|letter| has_stars && letter == '*').enumerate() {
                parts.extend((place > 0).then(String::new));
                parts
                    .last_mut()
                    .into_iter()
                    .for_each(|last| *last += &if has_stars { decoded(part) } else { part.to_lowercase() });
            }
        }
    };
    for (text, name) in pieces(pattern) {
        extend(text, true);
        let Some(value) = name.map_or(Some(""), |name| Some(row.get(name)?)) else { return false };
        extend(value, false);
    }
    let address = decoded(address);
    let given: Vec<_> = address.split('/').collect();
    given.len() == segments.len() && segments.iter().zip(given).all(|(parts, segment)| is_made_of(parts, segment))
}
