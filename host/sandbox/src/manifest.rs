//! What a plugin says of itself, and settings measured against that.

use anyhow::{Context, bail, ensure};
use bucle_core::OutflowKind;
use bucle_core::text::{clip, one_line, suggest};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const MAX_SIZE: usize = 256 << 10;
const MAX_ORIGINS: usize = 100;
const MAX_DELEGATES: usize = 4;

#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Manifest {
    pub name: String,
    #[serde(default)]
    pub version: String,
    #[serde(default)]
    pub description: String,
    /// A JSON Schema for the settings.
    #[serde(default)]
    pub settings: Value,
    /// For a policy, the kinds of action that it understands.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<String>,
    /// For a policy, whether other kinds of action pass unasked. Otherwise they are denied.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignores_other_actions: bool,
    /// For a policy, the kinds of outflow that it judges.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outflows: Vec<OutflowKind>,
    /// For a policy, whether it is told what came of those outflows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub observes: bool,
    /// For a goal, the steps that it asks for. That can lower the default, and never raise it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_steps: Option<u32>,
    /// Whether it cannot run without a model.
    #[serde(default)]
    pub needs_model: bool,
    /// Whether it may ask one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub asks_model: bool,
    /// For a goal, whether it may upload the files that a run is given.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uploads: bool,
    /// For a goal, whether its downloads are kept.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub downloads: bool,
    /// For a goal, the origins that it needs besides the start page's. `*` stands for all that a run is granted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub origins: Vec<String>,
    /// For a goal, the goals that it may hand steps to: bundled names, or references that end in a digest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub delegates: Vec<String>,
    /// For a policy, whether it has a memory that all runs of a job share.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub job_memory: bool,
    /// For a goal, whether its model has to be a vendor's computer-use model.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_computer_use: bool,
    /// For a goal, the names of the secrets that it cannot do without.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// For a goal, a JSON Schema that it says its result fits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
}

/// The types that a schema allows; empty if it does not say.
fn types_of(schema: &Value) -> Vec<&str> {
    let choices = ["anyOf", "oneOf"].iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    match &schema["type"] {
        Value::String(kind) => vec![kind],
        Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).collect(),
        _ => choices.flat_map(types_of).collect(),
    }
}

fn fits(value: &Value, types: &[&str]) -> bool {
    let names: &[&str] = match value {
        Value::Null => &["null"],
        Value::Bool(_) => &["boolean"],
        Value::Number(number) if number.is_f64() => &["number"],
        Value::Number(_) => &["number", "integer"],
        Value::String(_) => &["string"],
        Value::Array(_) => &["array"],
        Value::Object(_) => &["object"],
    };
    types.is_empty() || names.iter().any(|name| types.contains(name))
}

/// A default of null stands for no value. The schema's depth is capped by the parser that read it.
fn fill_defaults(given: &mut Map<String, Value>, schema: &Value) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if !given.contains_key(name) && !property["default"].is_null() {
            given.insert(name.clone(), property["default"].clone());
        }
        if let Some(Value::Object(inner)) = given.get_mut(name) {
            fill_defaults(inner, property);
        }
    }
}

impl Manifest {
    pub(super) fn parse(described: &str) -> anyhow::Result<Self> {
        ensure!(described.len() <= MAX_SIZE, "`describe` returned more than {MAX_SIZE} bytes");
        let mut manifest: Self = serde_json::from_str(described).context("`describe` returned no valid manifest")?;
        let is_plain = manifest.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        ensure!(
            is_plain && (1..=64).contains(&manifest.name.len()),
            "its name must be 1 to 64 letters, digits, - or _"
        );
        manifest.version = one_line(&manifest.version, 64);
        manifest.description = one_line(&manifest.description, 1000);
        manifest.secrets = manifest.secrets.iter().map(|name| one_line(name, 100)).collect();
        manifest.asks_model |= manifest.needs_model || manifest.needs_computer_use;
        let is_plain = |name: &String| one_line(name, 500) == *name;
        ensure!(
            manifest.origins.len() <= MAX_ORIGINS && manifest.delegates.len() <= MAX_DELEGATES,
            "its manifest may list {MAX_ORIGINS} origins and {MAX_DELEGATES} delegates"
        );
        ensure!(
            manifest.origins.iter().chain(&manifest.delegates).all(is_plain),
            "an origin or delegate is no plain name"
        );
        // An entry can be logged while the memory is held for a request.
        ensure!(
            !manifest.job_memory || !manifest.outflows.contains(&OutflowKind::Log),
            "a policy with `job_memory` cannot judge logs; make those two policies"
        );
        Ok(manifest)
    }

    /// Whether it has declared what an imported function takes, such as `chat.ask`.
    pub(super) fn allows(&self, function: &str) -> bool {
        match function.split_once('.').unwrap_or_default() {
            ("chat" | "reply" | "computer" | "turn" | "screenshot", _) => self.asks_model,
            ("action", "upload") => self.uploads,
            ("action", "save-as") | ("downloads", _) => self.downloads,
            ("delegation", _) => !self.delegates.is_empty(),
            ("job-memory", _) => self.job_memory,
            _ => true,
        }
    }

    pub fn understands(&self, kind: &str) -> bool {
        self.actions.iter().any(|listed| listed == kind || listed == "*")
    }

    /// The settings as the plugin gets them.
    pub fn with_defaults(&self, settings: &Map<String, Value>) -> Map<String, Value> {
        let mut settings = settings.clone();
        fill_defaults(&mut settings, &self.settings);
        settings
    }

    pub fn is_typed(&self, key: &str) -> bool {
        !types_of(&self.settings["properties"][key]).is_empty()
    }

    /// Whether a setting is a list or an object, and cannot be text.
    pub fn is_structured(&self, key: &str) -> bool {
        let types = types_of(&self.settings["properties"][key]);
        !types.contains(&"string") && (types.contains(&"object") || types.contains(&"array"))
    }

    /// Gives a setting that was typed as text the type that the schema asks for.
    pub fn setting_from_text(&self, key: &str, text: &str) -> anyhow::Result<Value> {
        let types = types_of(&self.settings["properties"][key]);
        if types.contains(&"string") {
            return Ok(text.into());
        }
        match serde_json::from_str(text) {
            Ok(value) if fits(&value, &types) => Ok(value),
            _ if types.contains(&"array") && !text.starts_with('[') => Ok(text.split(',').map(str::trim).collect()),
            Err(error) if types.contains(&"object") => bail!("the setting `{key}` takes JSON or @FILE: {error}"),
            _ => Ok(text.into()),
        }
    }

    /// Checks names and types only. A stranger's schema could be made to run for ever, so the rest is left to
    /// the plugin's own `configure`.
    pub fn check_settings(&self, settings: &Map<String, Value>) -> anyhow::Result<()> {
        let name = &self.name;
        let schema = &self.settings;
        let properties = schema["properties"].as_object();
        let is_closed =
            schema["additionalProperties"] == false || properties.is_some() && schema["additionalProperties"].is_null();
        for (key, value) in settings {
            let Some(property) = properties.and_then(|properties| properties.get(key)) else {
                let known = properties.into_iter().flat_map(Map::keys).map(String::as_str);
                ensure!(!is_closed, "{name} has no setting `{}`; {}", clip(key, 100), suggest(key, known));
                continue;
            };
            let mut types = types_of(property);
            let given = clip(&value.to_string(), 100);
            if !fits(value, &types) {
                types.retain(|kind| *kind != "null");
                bail!("{name}'s setting `{key}` must be of type {}, not {given}", types.join(" or "));
            }
            if let Some(choices) = property["enum"].as_array().filter(|choices| !choices.contains(value)) {
                let hint = suggest(value.as_str().unwrap_or_default(), choices.iter().filter_map(Value::as_str));
                bail!("{name}'s setting `{key}` cannot be {given}; {hint}");
            }
        }
        let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        match required.find(|key| !settings.contains_key(*key) && schema["properties"][key]["default"].is_null()) {
            Some(key) => bail!("{name} needs the setting `{key}`"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn defaults_fill_what_was_not_given() {
        let properties = json!({
            "words": {"default": ["delete"]},
            "given": {"default": 1},
            "unset": {"type": "string", "default": null},
            "inner": {"properties": {"kept": {"default": 1}, "filled": {"default": 2}}},
        });
        let described = json!({"name": "a", "settings": {"properties": properties, "required": ["words"]}});
        let manifest = Manifest::parse(&described.to_string()).unwrap();
        let given = json!({"given": 0, "inner": {"kept": 0}});
        let given = given.as_object().unwrap();
        manifest.check_settings(given).unwrap();
        let filled = json!({"words": ["delete"], "given": 0, "inner": {"kept": 0, "filled": 2}});
        assert_eq!(Value::from(manifest.with_defaults(given)), filled);
    }
}
