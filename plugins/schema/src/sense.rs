//! JSON Schema passes over whatever it does not know, so a mistaken schema is valid and lets everything through.

use serde_json::{Map, Value};

const TYPES: &[&str] = &["string", "number", "integer", "boolean", "array", "object", "null"];
/// Where models' APIs keep the schema within their own objects.
const WRAPPER_KEYS: &[&str] =
    &["schema", "json_schema", "response_format", "format", "function", "parameters", "input_schema", "inputSchema"];
const BESIDE_WRAPPED: &[&str] = &["name", "description", "strict"];

/// Keywords that hold a schema or a list of them.
const NESTING: &str = "items prefixItems additionalItems unevaluatedItems contains additionalProperties \
    unevaluatedProperties propertyNames allOf anyOf oneOf not if then else";
/// Keywords that hold schemas by name.
const NAMING: &str = "properties patternProperties dependentSchemas $defs definitions";
const CONSTRAINING: &str = "type enum const required minimum maximum exclusiveMinimum exclusiveMaximum multipleOf \
    minLength maxLength pattern minItems maxItems uniqueItems minContains maxContains minProperties maxProperties \
    dependentRequired dependencies $ref $dynamicRef $recursiveRef";
/// Keywords that check nothing, with those that OpenAPI and models' APIs add.
const DESCRIBING: &str = "$schema $id id $anchor $dynamicAnchor $recursiveAnchor $vocabulary $comment $defs definitions \
    title description default examples example deprecated readOnly writeOnly format contentEncoding contentMediaType \
    contentSchema nullable discriminator propertyOrdering name strict";

fn is_among(key: &str, keywords: &str) -> bool {
    keywords.split_whitespace().any(|keyword| keyword == key)
}

fn keywords() -> impl Iterator<Item = &'static str> {
    [CONSTRAINING, NAMING, NESTING, DESCRIBING].into_iter().flat_map(str::split_whitespace)
}

/// The schema within `{name, strict, schema}` and its kin.
pub fn unwrapped(source: Map<String, Value>) -> Map<String, Value> {
    let is_beside = |key: &str, value: &Value| {
        BESIDE_WRAPPED.contains(&key) || key == "type" && (value == "json_schema" || value == "function")
    };
    let rest: Vec<_> = source.iter().filter(|(key, value)| !is_beside(key, value)).collect();
    match rest[..] {
        [(key, Value::Object(inner))] if WRAPPER_KEYS.contains(&key.as_str()) => unwrapped(inner.clone()),
        _ => source,
    }
}

pub fn check(schema: &Value) -> Result<(), String> {
    check_keywords(schema)?;
    let checks_something = |key: &String| keywords().any(|keyword| keyword == key) && !is_among(key, DESCRIBING);
    if schema.as_object().is_some_and(|fields| fields.keys().any(checks_something)) {
        return Ok(());
    }
    Err(format!("it checks nothing; {}", example("name", "string")))
}

fn example(field: &str, kind: &str) -> String {
    format!(
        r#"write fields as {{"type": "object", "properties": {{"{field}": {{"type": "{kind}"}}}}, "required": ["{field}"]}}"#
    )
}

fn check_keywords(schema: &Value) -> Result<(), String> {
    if let Value::Array(schemas) = schema {
        return schemas.iter().try_for_each(check_keywords);
    }
    for (key, value) in schema.as_object().into_iter().flatten() {
        match value {
            Value::Object(named) if is_among(key, NAMING) => named.values().try_for_each(check_keywords)?,
            _ if is_among(key, NESTING) => check_keywords(value)?,
            _ if key == "type" => check_types(value)?,
            _ if key.starts_with("x-") || keywords().any(|keyword| keyword == key) => {}
            _ => check_unknown(key, value)?,
        }
    }
    Ok(())
}

fn check_types(types: &Value) -> Result<(), String> {
    let listed = types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice);
    match listed.iter().find(|kind| !TYPES.iter().any(|known| kind == known)) {
        Some(unknown) => Err(format!("{unknown} is no type; the types are {}", TYPES.join(", "))),
        None => Ok(()),
    }
}

/// Notes of a tool's own may stay. What was meant to check something may not.
fn check_unknown(key: &str, value: &Value) -> Result<(), String> {
    let bare = |word: &str| word.to_lowercase().replace(['_', '-', ' '], "");
    let slips = if key.len() > 6 { 2 } else { 1 };
    let mut checking = keywords().filter(|keyword| !is_among(keyword, DESCRIBING) && keyword.len() > 3);
    let meant = checking.find(|keyword| strsim::osa_distance(&bare(keyword), &bare(key)) <= slips);
    let kind = value.as_str().or(value["type"].as_str()).filter(|kind| TYPES.contains(kind));
    match (meant, kind) {
        (Some(keyword), _) => Err(format!("`{key}` is no keyword; did you mean `{keyword}`?")),
        (None, Some(kind)) => Err(format!("`{key}` is no keyword; {}", example(key, kind))),
        (None, None) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use crate::Schema;
    use serde_json::{Value, json};

    fn compiled(source: Value) -> Result<Schema, String> {
        Schema::new(source.as_object().unwrap().clone()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_vendors_wrapper_is_taken_off() {
        let inner = json!({"type": "object", "required": ["sku"], "nullable": false, "x-order": 1, "unit": "kg"});
        for wrapped in [
            json!({"name": "p", "strict": true, "schema": inner}),
            json!({"type": "json_schema", "json_schema": {"name": "p", "schema": inner}}),
            json!({"type": "function", "function": {"name": "p", "parameters": inner}}),
            json!({"name": "p", "description": "d", "input_schema": inner}),
        ] {
            assert_eq!(*compiled(wrapped).unwrap().source(), inner);
        }
    }

    #[test]
    fn a_schema_that_would_let_everything_through_is_refused() {
        for (source, told) in [
            (json!({"tpye": "object"}), "did you mean `type`"),
            (json!({"type": "object", "properties": {"a": {"min_length": 1}}}), "did you mean `minLength`"),
            (json!({"type": "object", "requried": ["a"]}), "did you mean `required`"),
            (json!({"price": "number", "title": "string"}), r#""price": {"type": "number"}"#),
            (json!({"type": "object", "sku": {"type": "string"}}), "`sku` is no keyword"),
            (json!({"title": "string"}), "checks nothing"),
            (json!({"type": "array", "items": {"type": "float"}}), "\"float\" is no type"),
            (json!({}), "checks nothing"),
        ] {
            let refusal = compiled(source).err().unwrap();
            assert!(refusal.contains(told), "{refusal}");
        }
    }
}
