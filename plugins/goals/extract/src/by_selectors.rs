//! Reads records with CSS selectors.

use crate::reply_schema::resolved;
use bucle_sdk::prelude::*;
use serde_json::Map;
use std::collections::HashSet;

/// Named selectors, and which of them have ever matched.
#[derive(Default)]
pub struct Fields {
    selectors: Vec<(String, String)>,
    matched: HashSet<String>,
    was_used: bool,
    /// The queries made and the elements found, since that was last asked.
    looks: usize,
}

impl Fields {
    pub fn new(selectors: &Map<String, Value>) -> Self {
        let named = selectors
            .iter()
            .map(|(name, selector)| (name.clone(), selector.as_str().unwrap_or_default().into()));
        Self { selectors: named.collect(), ..Self::default() }
    }

    pub fn count(&self) -> usize {
        self.selectors.len()
    }

    pub fn unmatched(&self) -> Vec<&str> {
        let names = self.selectors.iter().map(|(name, _)| name.as_str());
        names.filter(|name| self.was_used && !self.matched.contains(*name)).collect()
    }

    /// Null if no selector matches.
    pub fn read(&mut self, item: &Element, schema: &Value) -> Result<Value> {
        self.was_used = true;
        let mut record = Map::new();
        let mut has_match = false;
        for (name, selector) in &self.selectors {
            let texts = texts(item, selector)?;
            self.looks += 1 + texts.len();
            if !texts.is_empty() {
                has_match = true;
                self.matched.insert(name.clone());
            }
            record.extend(field(&texts, name, schema).map(|value| (name.clone(), value)));
        }
        Ok(if has_match { record.into() } else { Value::Null })
    }

    pub fn take_looks(&mut self) -> usize {
        std::mem::take(&mut self.looks)
    }

    /// The fields as they are where nothing matches.
    pub fn blank(&self, schema: &Value) -> Value {
        self.selectors
            .iter()
            .filter_map(|(name, _)| Some((name.clone(), field(&[], name, schema)?)))
            .collect()
    }
}

/// None for a field that is to be left out.
fn field(texts: &[String], name: &str, schema: &Value) -> Option<Value> {
    let wanted = resolved(&resolved(schema, schema)["properties"][name], schema);
    match texts.first() {
        _ if allows(wanted, "array") => {
            Some(texts.iter().map(|text| typed(text, resolved(&wanted["items"], schema))).collect())
        }
        Some(text) => Some(typed(text, wanted)),
        None => (wanted.is_null() || allows(wanted, "null")).then_some(Value::Null),
    }
}

/// An icon counts as its alternative text, where there is no other.
pub fn text_of(element: &Element) -> String {
    let text = element.text();
    if !text.is_empty() {
        return text;
    }
    let alternative = |icon: &Element| ["alt", "aria-label", "title"].into_iter().find_map(|name| icon.attribute(name));
    let inside = || element.query("img[alt], [aria-label]").ok()?.iter().find_map(alternative);
    alternative(element).or_else(inside).unwrap_or_default()
}

fn texts(item: &Element, selector: &str) -> Result<Vec<String>> {
    let is_name = |name: &str| name.chars().all(|letter| letter.is_alphanumeric() || "-_:".contains(letter));
    let (css, attribute) = match selector.trim().rsplit_once('@') {
        Some((css, attribute)) if is_name(attribute) => (css.trim(), Some(attribute)),
        _ => (selector.trim(), None),
    };
    let read = |element: &Element| match attribute {
        Some("href") => element.link().or_else(|| element.attribute("href")),
        Some(name) => element.attribute(name),
        None => element.value().or_else(|| Some(text_of(element))),
    };
    if css.is_empty() {
        return Ok(read(item).into_iter().collect());
    }
    let mut matches = item.query(css)?;
    if matches.iter().any(|element| !element.is("hidden")) {
        matches.retain(|element| !element.is("hidden"));
    }
    Ok(matches.iter().filter_map(read).collect())
}

fn allows(schema: &Value, kind: &str) -> bool {
    schema["type"] == kind || schema["type"].as_array().is_some_and(|kinds| kinds.iter().any(|listed| listed == kind))
}

/// Text that is not clearly of the wanted type stays text, so that the schema check reports it.
fn typed(text: &str, schema: &Value) -> Value {
    let converted = match text.trim().to_lowercase().as_str() {
        _ if allows(schema, "string") => None,
        "" if allows(schema, "null") => Some(Value::Null),
        "true" | "yes" if allows(schema, "boolean") => Some(true.into()),
        "false" | "no" if allows(schema, "boolean") => Some(false.into()),
        _ if allows(schema, "number") || allows(schema, "integer") => number(text),
        _ => None,
    };
    converted.unwrap_or_else(|| text.into())
}

/// The one number in a text such as "£1,299.50" or "12,5 €". A lone point is a decimal point.
fn number(text: &str) -> Option<Value> {
    let start = text.find(|letter: char| letter.is_ascii_digit())?;
    let end = text.rfind(|letter: char| letter.is_ascii_digit())? + 1;
    let before = &text[..start];
    let digits = &text[start..end];
    let after = &text[end..];
    let is_scaled = after
        .split_whitespace()
        .next()
        .is_some_and(|unit| ["k", "K", "M", "B", "bn"].contains(&unit));
    let (whole, fraction) = match digits.rfind(['.', ',']) {
        _ if is_scaled => return None,
        None if before.ends_with('.') && !before.trim_end_matches('.').ends_with(char::is_alphabetic) => ("0", digits),
        Some(at) => {
            let head = &digits[..at];
            let mark = &digits[at..=at];
            let tail = &digits[at + 1..];
            let groups = head.contains(mark) || (mark == "," && tail.len() == 3 && !head.contains('.') && head != "0");
            if groups { (digits, "") } else { (head, tail) }
        }
        None => (digits, ""),
    };
    let groups: Vec<_> = whole.split([',', '.', ' ', '\u{a0}', '\u{202f}', '\'']).collect();
    if groups[1..].iter().any(|group| group.len() != 3) {
        return None;
    }
    let sign = if before.contains(['-', '−']) && !before.ends_with(' ') { "-" } else { "" };
    let whole = format!("{sign}{}", groups.concat());
    match fraction {
        "" => whole.parse::<i64>().ok().map(Value::from),
        _ => format!("{whole}.{fraction}").parse::<f64>().ok().map(Value::from),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_numbers_as_sites_write_them() {
        for (text, expected) in [
            ("£1,299.50", json!(1299.5)),
            ("1.299,50 €", json!(1299.5)),
            ("12,5", json!(12.5)),
            ("1,000 sold", json!(1000)),
            ("1 234 567", json!(1234567)),
            ("-$3", json!(-3)),
            ("$.50", json!(0.5)),
        ] {
            assert_eq!(number(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn does_not_guess() {
        for text in ["3 of 5", "10-20", "1.2k", "1.2.3", "free"] {
            assert_eq!(number(text), None, "{text}");
        }
    }
}
