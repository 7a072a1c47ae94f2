//! Reads records with CSS selectors.

use crate::numbers::{Amount, DecimalMark, Languages, pointer_to};
use crate::reply_schema::{allows, resolved, wants_number};
use crate::rows::Row;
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

    /// Its record is null if no selector matches.
    pub fn read(&mut self, item: &Element, schema: &Value, languages: &mut Languages) -> Result<Row> {
        self.was_used = true;
        let mut record = Map::new();
        let mut amounts = Vec::new();
        let mut has_match = false;
        for (name, selector) in &self.selectors {
            let (css, attribute) = parts_of(selector);
            let inside = if css.is_empty() { Vec::new() } else { matches(item, css)? };
            let elements = inside.iter().chain(css.is_empty().then_some(item));
            let (elements, texts): (Vec<_>, Vec<_>) =
                elements.filter_map(|element| Some((element, content(element, attribute)?))).unzip();
            if !texts.is_empty() {
                has_match = true;
                self.matched.insert(name.clone());
            }
            let wanted = schema_of(name, schema);
            let is_list = allows(wanted, "array");
            let of_each = if is_list { resolved(&wanted["items"], schema) } else { wanted };
            let count = if is_list { texts.len() } else { 1 };
            for (index, (element, text)) in elements.iter().zip(&texts).enumerate().take(count) {
                if !wants_number(of_each) || !typed(text, of_each).is_string() {
                    continue;
                }
                let pointer = pointer_to("", name) + &if is_list { format!("/{index}") } else { String::new() };
                let mut amount = Amount::new(pointer, name, text);
                if let Some(mark) = amount.mark() {
                    amount.language = languages.around(element);
                    let if_whole = (!allows(of_each, "number")).then_some(mark.other());
                    amount.suggested = if_whole.or(is_for_machines(element, attribute).then_some(DecimalMark::Point));
                }
                amounts.push(amount);
            }
            self.looks += 1 + texts.len() + languages.take_looks();
            record.extend(field(&texts, name, schema).map(|value| (name.clone(), value)));
        }
        Ok(Row { record: if has_match { record.into() } else { Value::Null }, amounts, ..Row::default() })
    }

    pub fn take_looks(&mut self) -> usize {
        std::mem::take(&mut self.looks)
    }

    /// The fields as they are where nothing matches.
    pub fn blank(&self, schema: &Value) -> Row {
        let fields = self
            .selectors
            .iter()
            .filter_map(|(name, _)| Some((name.clone(), field(&[], name, schema)?)));
        Row { record: fields.collect(), ..Row::default() }
    }
}

fn schema_of<'a>(name: &str, schema: &'a Value) -> &'a Value {
    resolved(&resolved(schema, schema)["properties"][name], schema)
}

/// None for a field that is to be left out.
fn field(texts: &[String], name: &str, schema: &Value) -> Option<Value> {
    let wanted = schema_of(name, schema);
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

/// The CSS, and the attribute to take.
fn parts_of(selector: &str) -> (&str, Option<&str>) {
    let is_name = |name: &str| name.chars().all(|letter| letter.is_alphanumeric() || "-_:".contains(letter));
    match selector.trim().rsplit_once('@') {
        Some((css, attribute)) if is_name(attribute) => (css.trim(), Some(attribute)),
        _ => (selector.trim(), None),
    }
}

fn matches(item: &Element, css: &str) -> Result<Vec<Element>> {
    let mut matches = item.query(css)?;
    if matches.iter().any(|element| !element.is("hidden")) {
        matches.retain(|element| !element.is("hidden"));
    }
    Ok(matches)
}

fn content(element: &Element, attribute: Option<&str>) -> Option<String> {
    match attribute {
        Some("href") => element.link().or_else(|| element.attribute("href")),
        Some(name) => element.attribute(name),
        None => element.value().or_else(|| Some(text_of(element))),
    }
}

fn is_for_machines(element: &Element, attribute: Option<&str>) -> bool {
    match attribute {
        Some(name) => name.starts_with("data-") || ["content", "value", "aria-valuenow"].contains(&name),
        None => matches!(element.attribute("type").as_deref(), Some("number" | "range")),
    }
}

/// Text that is not clearly of the wanted type stays text, so that the schema check reports it. So does a number, until
/// the rest of its column has been seen.
fn typed(text: &str, schema: &Value) -> Value {
    match text.trim().to_lowercase().as_str() {
        _ if allows(schema, "string") => text.into(),
        "" if allows(schema, "null") => Value::Null,
        "true" | "yes" if allows(schema, "boolean") => true.into(),
        "false" | "no" if allows(schema, "boolean") => false.into(),
        _ => text.into(),
    }
}
