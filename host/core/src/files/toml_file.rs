//! The TOML files that people write, as JSON.

use serde_json::{Map, Value};
use toml::de::{DeTable, DeValue};

fn from_toml(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(from_toml).collect(),
        toml::Value::Table(fields) => fields.into_iter().map(|(key, value)| (key, from_toml(value))).collect(),
    }
}

/// The numbers under `[limits]` stay as they were typed, since `100.000` has to be told from `100.0`.
pub fn parse(text: &str) -> anyhow::Result<Map<String, Value>> {
    let table = toml::from_str::<toml::Table>(text).map_err(|error| {
        let line = error.span().and_then(|span| {
            text.get(text[..span.start].rfind('\n').unwrap_or(0)..)?
                .lines()
                .find(|line| !line.is_empty())
        });
        let is_typeset = line.is_some_and(|line| line.contains(['“', '”', '‘', '’', '\u{a0}']));
        anyhow::anyhow!(
            "{}{}",
            error.to_string().trim_end(),
            if is_typeset { "\nuse straight quotes and plain spaces" } else { "" }
        )
    })?;
    let mut table: Map<_, _> = table.into_iter().map(|(key, value)| (key, from_toml(value))).collect();
    let spelt = DeTable::parse(text)?.into_inner();
    for (name, limit) in spelt.get("limits").and_then(|limits| limits.get_ref().as_table()).into_iter().flatten() {
        if matches!(limit.get_ref(), DeValue::Float(_)) {
            table["limits"][name.get_ref().as_ref()] = text[limit.span()].into();
        }
    }
    Ok(table)
}
