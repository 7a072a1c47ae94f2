//! Keeps a goal's long result, and gives it in parts. Clients cut an answer at about 25,000 tokens.

use super::output::ToolOutput;
use bucle_core::{lock, random_hex};
use serde_json::{Map, Value, json};
use std::collections::VecDeque;
use std::sync::Mutex;

pub const READ_RESULT: &str = "read_result";
/// In bytes. A token takes two at the least.
const MAX_ANSWER: usize = 40_000;
const MAX_FIELD: usize = 2000;
const MAX_KEPT: usize = 8;

/// Each with its id.
#[derive(Default)]
pub struct LongResults(Mutex<VecDeque<(String, String)>>);

pub fn listing() -> Value {
    let properties = json!({"id": {"type": "string"}, "offset": {"type": "integer"}});
    json!({
        "name": READ_RESULT, "description": "Read a long result in parts", "annotations": {"readOnlyHint": true},
        "inputSchema": {"type": "object", "properties": properties, "required": ["id"]},
    })
}

impl LongResults {
    /// A long one stays JSON, without its long fields.
    pub fn bounded(&self, mut result: Value) -> String {
        let whole = result.to_string();
        let Some(fields) = result.as_object_mut().filter(|_| whole.len() > MAX_ANSWER) else { return whole };
        let long = fields.iter().filter(|(_, value)| value.to_string().len() > MAX_FIELD);
        let left_out = Vec::from_iter(long.map(|(name, _)| name.clone()));
        fields.retain(|name, _| !left_out.contains(name));
        let id = random_hex::<6>();
        let how = format!("{READ_RESULT} with this id gives the whole result");
        fields.insert("too_long".into(), json!({"left_out": left_out, "bytes": whole.len(), "id": id, "how": how}));
        let mut kept = lock(&self.0);
        kept.truncate(MAX_KEPT - 1);
        kept.push_front((id, whole));
        result.to_string()
    }

    pub fn read(&self, arguments: &Map<String, Value>) -> Result<ToolOutput, String> {
        let offset = arguments
            .get("offset")
            .map_or(Some(0), |it| it.as_u64().or_else(|| it.as_str()?.parse().ok()));
        let offset = offset.filter(|_| arguments.keys().all(|name| name == "id" || name == "offset"));
        let offset = offset.ok_or("bad arguments: give `id`, and `offset` as a number")?;
        let kept = lock(&self.0);
        let found = kept.iter().find(|(id, _)| arguments.get("id").is_some_and(|given| given == id));
        let (_, whole) = found.ok_or(format!("no result has that `id`; the last {MAX_KEPT} long ones are kept"))?;
        let start = whole.floor_char_boundary(offset.try_into().unwrap_or(usize::MAX));
        let end = whole.floor_char_boundary(start + MAX_ANSWER);
        let rest = if end < whole.len() { format!("; offset {end} gives more") } else { String::new() };
        let lines = vec![format!("Bytes {start} to {end} of {}{rest}.", whole.len())];
        Ok(ToolOutput { lines, content: whole[start..end].into(), ..ToolOutput::default() })
    }
}
