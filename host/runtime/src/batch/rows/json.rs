//! JSON Lines, or one JSON list, of objects.

use super::{
    Row,
    lines::{CellBudget, SourceLine},
    names::is_called,
};
use anyhow::{Context, bail};
use bucle_core::text::one_line;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

pub fn is_json(text: &str) -> bool {
    text.trim_start().trim_start_matches('[').trim_start().starts_with('{')
}

pub fn rows(text: &str, names: &[String]) -> anyhow::Result<Vec<Row>> {
    let objects: Result<Vec<&RawValue>, _> = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(text),
        false => serde_json::Deserializer::from_str(text).into_iter().collect(),
    };
    let mut line = 1;
    let mut counted = 0;
    let mut budget = CellBudget::default();
    let mut rows = Vec::<Row>::new();
    for object in objects.context("it is not JSON Lines")? {
        let start = object.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let fields = serde_json::from_str(object.get()).with_context(|| format!("line {line} is no JSON object"))?;
        let values: Vec<_> = names.iter().map(|name| value_of(&fields, name, line)).collect::<anyhow::Result<_>>()?;
        let mut headings = SourceLine::new(line, None);
        let mut cells = SourceLine::new(line, None);
        for (column, (key, json)) in fields.iter().enumerate() {
            budget.take(json.get())?;
            headings.set(column, key);
            cells.set(column, &text_of(json.get()));
        }
        // Most rows have the keys of the one before, and share them.
        let same = rows
            .last()
            .map(|last| last.headings.clone())
            .filter(|last| last.filled().eq(headings.filled()));
        if same.is_none() {
            fields.keys().try_for_each(|key| budget.take(key))?;
        }
        rows.push(Row { line, values, headings: same.unwrap_or_else(|| headings.into()), cells });
    }
    Ok(rows)
}

/// A number stays as it is written.
fn text_of(json: &str) -> String {
    serde_json::from_str::<Option<String>>(json).map_or_else(|_| json.into(), Option::unwrap_or_default)
}

fn value_of(fields: &BTreeMap<String, &RawValue>, name: &str, line: usize) -> anyhow::Result<String> {
    let called: Vec<_> = fields
        .iter()
        .filter(|(key, _)| is_called(key, name))
        .map(|(_, value)| value.get())
        .collect();
    match called[..] {
        [json] => Ok(text_of(json)),
        [] => {
            let keys: Vec<_> = fields.keys().map(String::as_str).collect();
            bail!("line {line} has no field {name}, only {}", one_line(&keys.join(", "), 400))
        }
        _ => bail!("line {line} has two fields called {name}; rename one"),
    }
}
