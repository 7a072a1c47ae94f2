//! A request's query and body as a flat list of fields.

use bucle_core::PageRequest;
use serde_json::Value;

const MAX_FIELDS: usize = 50_000;
const MAX_DEPTH: usize = 64;
/// Where one address serves many calls, one of these fields names the call.
const OPERATION_FIELDS: &[&str] = &["operationName", "method", "action", "_action", "op", "cmd", "do"];
const MAX_OPERATION: usize = 100;

pub struct Field {
    /// Inside JSON, the keys that lead to it, as in `customer.name`. Places in lists are left out, since they shift.
    pub name: String,
    pub value: String,
}

pub fn fields_of(request: &PageRequest) -> Vec<Field> {
    let mut fields = Vec::new();
    for (name, value) in request.query_fields().into_iter().chain(body_parts(request)) {
        add_text(&mut fields, name, value, 0);
    }
    fields
}

/// A body that has no parts is one with no name.
fn body_parts(request: &PageRequest) -> Vec<(String, String)> {
    let body = request.body.trim_start();
    let boundary = request.headers.get("content-type").and_then(|stated| stated.split_once("boundary="));
    if let Some((_, boundary)) = boundary {
        let delimiter = format!("--{}", boundary.split(';').next().unwrap_or_default().trim_matches('"'));
        return body.split(&delimiter).filter_map(multipart_field).collect();
    }
    // Scripts send either under any type.
    let is_encoded = body.contains('=') && !body.starts_with(['{', '[', '<']) && !body.contains(char::is_whitespace);
    match body {
        "" => Vec::new(),
        _ if is_encoded => url::form_urlencoded::parse(body.as_bytes()).into_owned().collect(),
        _ => vec![(String::new(), body.into())],
    }
}

/// A file counts by its name.
fn multipart_field(part: &str) -> Option<(String, String)> {
    let (head, content) = part.split_once("\r\n\r\n")?;
    let quoted = |key: &str| Some(head.split_once(key)?.1.split('"').next()?.to_owned());
    let value = quoted(" filename=\"").unwrap_or_else(|| content.trim_end_matches("\r\n").into());
    Some((quoted(" name=\"")?, value))
}

/// Editors put JSON into a field, and APIs put it into a string.
fn add_text(fields: &mut Vec<Field>, name: String, text: String, depth: usize) {
    let may_be_json = text.starts_with(['{', '[']) && depth < MAX_DEPTH;
    match may_be_json.then(|| serde_json::from_str(&text).ok()).flatten() {
        Some(json) => add_json(fields, &name, json, depth + 1),
        None if fields.len() < MAX_FIELDS => {
            fields.push(Field { name: if name.is_empty() { "body".into() } else { name }, value: text });
        }
        None => {}
    }
}

fn add_json(fields: &mut Vec<Field>, name: &str, json: Value, depth: usize) {
    match json {
        Value::Null => {}
        Value::String(text) => add_text(fields, name.into(), text, depth),
        Value::Array(items) => items.into_iter().for_each(|item| add_json(fields, name, item, depth + 1)),
        Value::Object(entries) => {
            for (key, value) in entries {
                let path = if name.is_empty() { key } else { format!("{name}.{key}") };
                add_json(fields, &bucle_core::text::clip(&path, 200), value, depth + 1);
            }
        }
        other => add_text(fields, name.into(), other.to_string(), depth),
    }
}

/// The call that a request names, as GraphQL and JSON-RPC do; or nothing.
pub fn operation(fields: &[Field], is_entered: impl Fn(&Field) -> bool) -> &str {
    let is_word = |text: &str| text.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-:/".contains(letter));
    let names_call = |field: &&Field| {
        let is_fit = field.value.len() <= MAX_OPERATION && is_word(&field.value);
        OPERATION_FIELDS.contains(&field.name.as_str()) && is_fit && !is_entered(field)
    };
    fields.iter().find(names_call).map_or("", |field| &field.value)
}
