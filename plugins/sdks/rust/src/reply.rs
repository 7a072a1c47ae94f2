//! Typed replies: their schema, and reading them as models really write them.

use crate::{Error, Result};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Deserializer, Value, json};

/// The schema of `T`, with its fields in order, in the form that strict endpoints accept.
pub fn schema_for<T: JsonSchema>() -> Value {
    strict(crate::schema_of::<T>())
}

/// Reduces a schema to what strict endpoints accept: closed objects, every property required, no bounds.
pub fn strict(mut schema: Value) -> Value {
    const KEPT: &[&str] =
        &["type", "description", "properties", "items", "enum", "const", "anyOf", "oneOf", "$ref", "$defs"];
    let Some(keywords) = schema.as_object_mut() else { return schema };
    keywords.retain(|keyword, _| KEPT.contains(&keyword.as_str()));
    if let Some(choices) = keywords.shift_remove("oneOf") {
        keywords.insert("anyOf".into(), choices);
    }
    let tighten = |inner: &mut Value| *inner = strict(inner.take());
    for (keyword, value) in keywords.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties" | "$defs", Value::Object(named)) => named.values_mut().for_each(tighten),
            ("anyOf", Value::Array(choices)) => choices.iter_mut().for_each(tighten),
            ("items", items) => tighten(items),
            _ => {}
        }
    }
    if let Some(Value::Object(properties)) = keywords.get("properties") {
        let required = json!(properties.keys().collect::<Vec<_>>());
        keywords.insert("required".into(), required);
        keywords.insert("additionalProperties".into(), json!(false));
    }
    schema
}

/// Finds a `T` in a reply, despite code fences, prose, thinking blocks and letter case.
/// A reply that breaks off is refused whole, even if it holds a complete inner object.
pub fn parse<T: DeserializeOwned + JsonSchema>(reply: &str) -> Result<T> {
    parse_with_schema(reply, &schema_for::<T>())
}

pub(crate) fn parse_with_schema<T: DeserializeOwned>(reply: &str, schema: &Value) -> Result<T> {
    let candidates = match serde_json::from_str::<Value>(reply) {
        Ok(whole) => vec![whole],
        Err(_) => objects(after_thinking(reply))?,
    };
    let mut fault = None;
    // A model that corrects itself means its last object.
    for mut candidate in candidates.into_iter().rev() {
        match_case(&mut candidate, schema);
        match serde_json::from_value(candidate) {
            Ok(parsed) => return Ok(parsed),
            Err(error) => fault = fault.or(Some(error.into())),
        }
    }
    Err(fault.unwrap_or_else(|| Error::new("it holds no JSON object")))
}

fn after_thinking(mut reply: &str) -> &str {
    for tag in ["think", "thinking", "thought", "reasoning"] {
        let open = format!("<{tag}>");
        let close = format!("</{tag}>");
        // Some chat templates put the opening tag in the prompt, so the closing one may stand alone.
        if let Some(end) = reply.to_ascii_lowercase().rfind(&close) {
            reply = &reply[end + close.len()..];
        }
        if let Some(start) = reply.to_ascii_lowercase().find(&open) {
            reply = &reply[..start];
        }
    }
    reply
}

/// The outermost JSON objects in some prose.
fn objects(mut text: &str) -> Result<Vec<Value>> {
    let mut found = Vec::new();
    while let Some(start) = text.find('{') {
        text = &text[start..];
        let mut values = Deserializer::from_str(text).into_iter::<Value>();
        match values.next() {
            Some(Ok(object)) => {
                found.push(object);
                text = &text[values.byte_offset()..];
            }
            Some(Err(error)) if text[1..].trim_start().starts_with('"') => {
                let Some(end) = closing_brace(text) else { return Err(Error::new("its JSON breaks off")) };
                text = &text[end..];
                if !text.contains('{') {
                    return Err(Error::new(format!("its JSON is malformed: {error}")));
                }
            }
            _ => text = &text[1..],
        }
    }
    Ok(found)
}

/// Where the brace that opens `text` is closed.
fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0;
    let mut quoted = false;
    let mut escaped = false;
    text.bytes().position(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            b'{' if !quoted => depth += 1,
            b'}' if !quoted => depth -= 1,
            _ => {}
        }
        depth == 0
    })
}

/// Respells keys and enum values the way that the schema has them.
fn match_case(value: &mut Value, schema: &Value) {
    let letters = |text: &str| text.to_lowercase().replace(['-', '_', ' '], "");
    for choice in schema["anyOf"].as_array().into_iter().flatten() {
        match_case(value, choice);
    }
    match value {
        Value::String(text) => {
            let allowed = schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]]);
            let allowed: Vec<_> = allowed.filter_map(Value::as_str).collect();
            if !allowed.contains(&text.as_str())
                && let Some(spelling) = allowed.iter().find(|allowed| letters(allowed) == letters(text))
            {
                *text = (*spelling).to_owned();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| match_case(item, &schema["items"])),
        Value::Object(fields) => {
            let Some(properties) = schema["properties"].as_object() else { return };
            for (name, property) in properties {
                let respelt = fields.keys().find(|key| !properties.contains_key(*key) && letters(key) == letters(name));
                if let Some(field) = respelt.cloned().and_then(|key| fields.shift_remove(&key)) {
                    fields.entry(name).or_insert(field);
                }
                if let Some(field) = fields.get_mut(name) {
                    match_case(field, property);
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde::Deserialize;

    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(rename_all = "kebab-case")]
    enum Verb {
        Click,
        GiveUp,
    }

    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    struct Reply {
        seen: String,
        action: Verb,
        count: Option<u8>,
    }

    const GOOD: &str = r#"{"seen": "a } brace", "action": "give-up"}"#;
    const OTHER: &str = r#"{"seen": "other", "action": "click"}"#;

    #[test]
    fn reads_replies_as_models_write_them() {
        for reply in [
            GOOD.to_owned(),
            format!("Sure {{really}}:\n```json\n{GOOD}\n```\nDone."),
            format!("<think>{OTHER}</think>{GOOD}"),
            format!("{OTHER}?</THINK>{GOOD}"),
            format!("{OTHER} No, rather {GOOD}"),
            format!("The form is {{\"seen\": ...}}, so {GOOD}"),
            r#"{"Seen": "a } brace", "ACTION": "Give_Up"}"#.to_owned(),
        ] {
            let expected = Reply { seen: "a } brace".into(), action: Verb::GiveUp, count: None };
            assert_eq!(parse(&reply), Ok(expected), "{reply}");
        }
    }

    #[test]
    fn refuses_fragments_and_unfinished_thoughts() {
        for reply in [
            format!(r#"{{"seen": "x", "next": {GOOD}, "act"#),
            format!(r#"{{"seen": oops, "next": {GOOD}}}"#),
            format!(r#"{OTHER} No: {{"seen": "x"#),
            format!("<think>Maybe {GOOD}"),
            GOOD.replace("give-up", "hacer clic"),
            String::new(),
        ] {
            assert!(parse::<Reply>(&reply).is_err(), "{reply}");
        }
    }

    #[test]
    fn schema_is_strict_and_ordered() {
        let schema = schema_for::<Reply>();
        assert_eq!(schema["required"], json!(["seen", "action", "count"]));
        assert_eq!(schema["additionalProperties"], json!(false));
        assert_eq!(schema["properties"]["count"], json!({"type": ["integer", "null"]}));
    }
}
