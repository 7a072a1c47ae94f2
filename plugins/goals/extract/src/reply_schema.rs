//! The record's schema as a strict endpoint needs it, which must send every field.

use bucle_sdk::prelude::*;
use bucle_sdk::reply;

/// Where the record's own schema goes, if anything refers to it.
const RECORD: &str = "bucle-record";
const MAX_REFERENCES: usize = 16;

/// The schema that a `$ref` leads to.
pub fn resolved<'a>(mut schema: &'a Value, root: &'a Value) -> &'a Value {
    for _ in 0..MAX_REFERENCES {
        let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
        match reference.and_then(|reference| root.pointer(reference.strip_prefix('#')?)) {
            Some(target) => schema = target,
            None => break,
        }
    }
    schema
}

pub fn allows(schema: &Value, kind: &str) -> bool {
    let listed = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    schema["type"] == kind
        || listed("type").any(|listed| listed == kind)
        || listed("anyOf").chain(listed("oneOf")).any(|choice| allows(choice, kind))
}

pub fn wants_number(schema: &Value) -> bool {
    !allows(schema, "string") && (allows(schema, "number") || allows(schema, "integer"))
}

pub fn is_required(schema: &Value, name: &str) -> bool {
    schema["required"]
        .as_array()
        .is_some_and(|names| names.iter().any(|listed| listed == name))
}

/// The schema of a reply: a list of records, and the name of the link to more.
pub fn for_reply(schema: &Value) -> Value {
    let mut record = schema.clone();
    let mut refers_to_record = false;
    loosen(&mut record, &mut refers_to_record);
    let mut definitions = serde_json::Map::new();
    for keyword in ["$defs", "definitions"] {
        if let Some(Value::Object(named)) = record.as_object_mut().and_then(|record| record.shift_remove(keyword)) {
            definitions.extend(named);
        }
    }
    if refers_to_record {
        definitions.insert(RECORD.into(), record.clone());
    }
    let mut wanted = json!({"type": "object", "properties": {
        "records": {"type": "array", "items": record}, "next": {"type": ["string", "null"]},
    }});
    if !definitions.is_empty() {
        wanted["$defs"] = definitions.into();
    }
    reply::strict(wanted)
}

/// Makes optional fields nullable, and points references to where their targets will be.
fn loosen(schema: &mut Value, refers_to_record: &mut bool) {
    if let Some([only]) = schema["allOf"].as_array().map(Vec::as_slice) {
        *schema = only.clone();
    }
    if let Some(pointer) = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#')) {
        let defined = pointer.strip_prefix("/$defs/").or(pointer.strip_prefix("/definitions/"));
        *refers_to_record |= defined.is_none();
        schema["$ref"] = defined
            .map_or_else(|| format!("#/$defs/{RECORD}{pointer}"), |name| format!("#/$defs/{name}"))
            .into();
    }
    let whole = schema.clone();
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                for (name, inner) in named {
                    loosen(inner, refers_to_record);
                    if keyword == "properties" && !is_required(&whole, name) {
                        make_nullable(inner);
                    }
                }
            }
            ("anyOf" | "oneOf", Value::Array(choices)) => {
                choices.iter_mut().for_each(|choice| loosen(choice, refers_to_record))
            }
            ("items", items) => loosen(items, refers_to_record),
            _ => {}
        }
    }
}

fn make_nullable(schema: &mut Value) {
    let is_plain = ["enum", "const", "$ref", "anyOf", "oneOf"]
        .iter()
        .all(|keyword| schema.get(keyword).is_none());
    match &schema["type"] {
        Value::Array(kinds) if kinds.contains(&json!("null")) => {}
        Value::String(kind) if is_plain && kind != "null" => schema["type"] = json!([kind, "null"]),
        _ => *schema = json!({"anyOf": [schema.take(), {"type": "null"}]}),
    }
}

/// Takes out the nulls that stand for optional fields that are absent.
pub fn remove_gaps(value: &mut Value, schema: &Value, root: &Value) {
    let schema = resolved(schema, root);
    match value {
        Value::Object(fields) => {
            fields.retain(|name, value| !value.is_null() || is_required(schema, name));
            for (name, inner) in fields {
                remove_gaps(inner, &schema["properties"][name], root);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| remove_gaps(item, &schema["items"], root)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schema() -> Value {
        json!({"type": "object", "required": ["name"], "properties": {
            "name": {"type": "string"}, "phone": {"type": "string"},
            "home": {"$ref": "#/definitions/place"}, "boss": {"$ref": "#"},
        }, "definitions": {"place": {"type": "object", "properties": {"town": {"enum": ["Oslo"]}}}}})
    }

    #[test]
    fn optional_fields_may_be_null_and_references_lead_somewhere() {
        let sent = for_reply(&schema());
        let fields = &sent["properties"]["records"]["items"]["properties"];
        assert_eq!(fields["name"]["type"], "string");
        assert_eq!(fields["phone"]["type"], json!(["string", "null"]));
        let place = resolved(&fields["home"]["anyOf"][0], &sent);
        assert_eq!(place["properties"]["town"], json!({"anyOf": [{"enum": ["Oslo"]}, {"type": "null"}]}));
        assert_eq!(resolved(&fields["boss"]["anyOf"][0], &sent)["properties"]["name"]["type"], "string");
    }

    #[test]
    fn gaps_go_at_every_depth() {
        let mut record = json!({"name": null, "phone": null, "home": {"town": null}});
        remove_gaps(&mut record, &schema(), &schema());
        assert_eq!(record, json!({"name": null, "home": {}}));
    }
}
