//! A permit as it is stored, and how two are joined. docs/permits.md describes it.

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Permit {
    format: u32,
    pub origins: BTreeSet<String>,
    #[serde(default)]
    pub downloads: u32,
    #[serde(default)]
    pub writes: Vec<Entry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enters: Option<BTreeSet<String>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub method: String,
    pub url: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub operation: String,
    /// None for one that may repeat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub times: Option<u32>,
    /// Each has one rule, or a list of them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, Value>,
}

/// Lets a field satisfy these rules too.
pub fn add_rules(fields: &mut BTreeMap<String, Value>, name: String, more: Value) {
    let mut rules = Vec::new();
    for given in fields.remove(&name).into_iter().chain([more]) {
        for rule in if let Value::Array(all) = given { all } else { vec![given] } {
            rules.extend((!rules.contains(&rule)).then_some(rule));
        }
    }
    fields.insert(name, if rules.len() == 1 { rules.remove(0) } else { rules.into() });
}

impl Entry {
    /// A field that only one of them has becomes optional.
    fn take_fields(&mut self, other: Self, is_side: bool) {
        let lone = &BTreeSet::from_iter(self.fields.keys().cloned()) ^ &other.fields.keys().cloned().collect();
        other
            .fields
            .into_iter()
            .for_each(|(name, rules)| add_rules(&mut self.fields, name, rules));
        for name in lone.into_iter().filter(|name| !is_side && !name.contains('*')) {
            let rules = &self.fields[&name];
            let is_optional = rules.is_null() || rules.as_array().is_some_and(|all| all.contains(&Value::Null));
            let absence = if rules.is_boolean() { json!(false) } else { json!("") };
            if !is_optional {
                add_rules(&mut self.fields, name, absence);
            }
        }
    }

    /// Adds it to a list, or joins it with the one there for the same call. `times` gives the count for both.
    pub fn add_to(self, entries: &mut Vec<Self>, times: fn(u32, u32) -> u32) {
        let is_same =
            |it: &&mut Self| (&it.method, &it.url, &it.operation) == (&self.method, &self.url, &self.operation);
        let Some(known) = entries.iter_mut().find(is_same) else { return entries.push(self) };
        known.times = self.times.map(|own| times(own, known.times.unwrap_or(1)));
        known.take_fields(self, known.times.is_none());
    }
}

impl Permit {
    pub fn empty() -> Self {
        let (writes, also) = (Vec::new(), Vec::new());
        Self { format: FORMAT, origins: BTreeSet::new(), downloads: 0, writes, also, enters: Some(BTreeSet::new()) }
    }

    pub fn parse(stored: Value) -> anyhow::Result<Self> {
        let permit: Self = serde_json::from_value(stored).context("it holds something that is no permit")?;
        ensure!(permit.format == FORMAT, "it holds a permit of a newer Bucle");
        Ok(permit)
    }

    /// Allows what either of two runs did, each write as often as one of them sent it.
    pub fn join(&mut self, other: Self) {
        self.origins.extend(other.origins);
        self.downloads = self.downloads.max(other.downloads);
        other.writes.into_iter().for_each(|entry| entry.add_to(&mut self.writes, u32::max));
        other.also.into_iter().for_each(|entry| entry.add_to(&mut self.also, u32::max));
        if let Some(enters) = &mut self.enters {
            enters.extend(other.enters.into_iter().flatten());
        }
    }
}
