//! A permit as it is stored. docs/permits.md describes it.

use crate::patterns::names_in;
use bucle_sdk::prelude::*;
use std::collections::BTreeMap;

const FORMAT: u64 = 1;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Permit {
    #[serde(rename = "format")]
    _format: u64,
    pub origins: Vec<String>,
    #[serde(default)]
    pub downloads: u32,
    #[serde(default)]
    pub writes: Vec<Entry>,
    #[serde(default)]
    pub also: Vec<Entry>,
    /// None lets the run enter anything that no field shows.
    pub enters: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub method: String,
    pub url: String,
    #[serde(default)]
    pub operation: String,
    pub times: Option<usize>,
    #[serde(default)]
    pub fields: BTreeMap<String, Rules>,
}

#[derive(Debug, PartialEq)]
pub enum Rule {
    /// `null`
    LeftToPage,
    /// `"*"`
    Anything,
    YesNo(bool),
    Template(String),
    Equals(String),
    From(String),
}

/// A field has to satisfy one of them.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Rules(pub Vec<Rule>);

fn rule_of(value: Value) -> Result<Rule, String> {
    let only = |key: &str| value.as_object().filter(|all| all.len() == 1)?.get(key)?.as_str().map(str::to_owned);
    match &value {
        Value::Null => Ok(Rule::LeftToPage),
        Value::Bool(is_yes) => Ok(Rule::YesNo(*is_yes)),
        Value::Number(number) => Ok(Rule::Equals(number.to_string())),
        Value::String(text) if text == "*" => Ok(Rule::Anything),
        Value::String(text) => Ok(Rule::Template(text.clone())),
        _ => only("from").map(Rule::From).or_else(|| only("equals").map(Rule::Equals)).ok_or_else(|| {
            format!(r#"{value} is no rule; write a text, true, false, null, {{"from": "name"}}, or a list of those"#)
        }),
    }
}

impl TryFrom<Value> for Rules {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let all = if let Value::Array(all) = value { all } else { vec![value] };
        all.into_iter().map(rule_of).collect::<Result<_, _>>().map(Self)
    }
}

impl Permit {
    pub fn parse(stored: Value) -> Result<Self, String> {
        match stored["format"].as_u64() {
            Some(FORMAT) => {}
            Some(format) => return Err(format!("it has format {format}, which takes a newer Bucle")),
            None => return Err(r#"it is no permit, since it lacks "format": 1; --save-permit writes one"#.into()),
        }
        let permit: Self = serde_json::from_value(stored).map_err(|error| error.to_string())?;
        let is_origin = |origin: &&String| origin.starts_with("http") && bucle_traffic::origin_of(origin) == *origin;
        if let Some(origin) = permit.origins.iter().find(|origin| !is_origin(origin) || origin.contains('*')) {
            return Err(format!("{origin:?} is no origin; write it like https://example.com, with no path or star"));
        }
        permit.entries().try_for_each(|entry| permit.check(entry))?;
        Ok(permit)
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.writes.iter().chain(&self.also)
    }

    fn check(&self, Entry { method, url, .. }: &Entry) -> Result<(), String> {
        let origin = bucle_traffic::origin_of(url);
        if method.is_empty() || !method.bytes().all(|letter| letter.is_ascii_alphabetic()) {
            Err(format!("{method:?} is no method, such as POST"))
        } else if url.contains('?') {
            Err(format!("{url} has a query; list its parts under `fields`"))
        } else if !method.eq_ignore_ascii_case("websocket") && self.origins.iter().all(|known| known != origin) {
            Err(format!("{url} is at none of its `origins`"))
        } else {
            Ok(())
        }
    }

    pub fn parameters(&self) -> Vec<&str> {
        let rules = self.entries().flat_map(|entry| entry.fields.values()).flat_map(|rules| &rules.0);
        let in_rules = rules.flat_map(|rule| match rule {
            Rule::Template(text) => names_in(text),
            Rule::From(name) => vec![name.as_str()],
            _ => Vec::new(),
        });
        in_rules.chain(self.entries().flat_map(|entry| names_in(&entry.url))).collect()
    }
}
