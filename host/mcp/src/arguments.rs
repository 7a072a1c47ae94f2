//! Reads a call's arguments. Each is used or refused, and may come as a string whatever its type.

use super::tools::Tool;
use bucle_core::text::{clip, one_line, suggest};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// Playwright has clients describe a target for its permission prompts. These ask for nothing.
const DESCRIPTIONS: &[&str] = &["element", "startElement", "endElement"];

#[derive(Deserialize)]
#[serde(tag = "tool", content = "arguments", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum BrowserTool {
    Navigate { url: String },
    NavigateBack {},
    Snapshot { target: Option<String>, boxes: Option<bool> },
    Find { text: Option<String>, regex: Option<String>, max_results: Option<usize> },
    Click { target: String, double_click: Option<bool>, button: Option<MouseButton>, modifiers: Option<Vec<String>> },
    Type { target: String, text: String, submit: Option<bool>, slowly: Option<bool> },
    FillForm { fields: Vec<FormField> },
    SelectOption { target: String, values: Vec<String> },
    PressKey { key: String, target: Option<String> },
    Hover { target: String },
    Drag { start_target: String, end_target: String },
    Scroll { direction: ScrollDirection, target: Option<String> },
    FileUpload { paths: Vec<String>, target: Option<String> },
    Drop { target: String, paths: Vec<String> },
    HandleDialog { accept: bool, prompt_text: Option<String> },
    Tabs { action: TabAction, index: Option<usize>, url: Option<String> },
    WaitFor { time: Option<f64>, text: Option<String>, text_gone: Option<String> },
    TakeScreenshot { target: Option<String>, full_page: Option<bool> },
    ReadDownload { name: String, offset: Option<usize> },
    ConsoleMessages { level: Option<String>, all: Option<bool>, offset: Option<usize> },
    NetworkRequests { filter: Option<String>, r#static: Option<bool>, all: Option<bool>, offset: Option<usize> },
    Resize { width: u32, height: u32 },
    EmulateMedia(BTreeMap<String, String>),
    MouseClickXy { x: f64, y: f64, button: Option<MouseButton>, click_count: Option<u8> },
    MouseMoveXy { x: f64, y: f64 },
    MouseDragXy { start_x: f64, start_y: f64, end_x: f64, end_y: f64 },
    MouseWheel { delta_x: f64, delta_y: f64 },
    Close {},
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum MouseButton {
    #[default]
    Left,
    Right,
    Middle,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ScrollDirection {
    Up,
    Down,
    Left,
    Right,
    Top,
    Bottom,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TabAction {
    List,
    New,
    Close,
    Select,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FormField {
    pub target: String,
    /// Only helps to find a target by its name. What is done goes by the element.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub value: Value,
    #[serde(rename = "name", alias = "label")]
    _name: Option<String>,
    #[serde(rename = "element")]
    _description: Option<String>,
}

/// What is not of the schema's type is left for the type's own error.
fn coerced(value: &Value, schema: &Value) -> Value {
    let parsed = |text: &str| serde_json::from_str::<Value>(text.trim()).ok();
    match (schema["type"].as_str(), value) {
        (Some("string"), Value::Number(_) | Value::Bool(_)) => value.to_string().into(),
        (Some("boolean" | "number" | "object"), Value::String(text)) => {
            parsed(text).or_else(|| parsed(&text.to_lowercase())).unwrap_or(value.clone())
        }
        (Some("integer"), _) => {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            number
                .filter(|number| number.fract() == 0.0)
                .map_or(value.clone(), |number| (number as i64).into())
        }
        (Some("array"), Value::Array(items)) => items.iter().map(|item| coerced(item, &schema["items"])).collect(),
        (Some("array"), _) => {
            let list = value.as_str().and_then(parsed).filter(Value::is_array);
            coerced(&list.unwrap_or_else(|| json!([value])), schema)
        }
        _ => value.clone(),
    }
}

fn refusal_of(tool: &Tool, name: &str) -> String {
    match name {
        "filename" => "no tool writes a file; leave `filename` out".into(),
        "depth" => "the outline is flat, so it has no `depth`; give a `target` for a part of it".into(),
        "data" => "only files can be dropped; type text instead".into(),
        _ if tool.arguments.is_empty() => format!("bad arguments: it takes none, and so no `{}`", one_line(name, 100)),
        _ => {
            let hint = suggest(name, tool.arguments.iter().map(|argument| argument.name.as_str()));
            format!("bad arguments: there is no `{}`; {hint}", one_line(name, 100))
        }
    }
}

impl BrowserTool {
    pub fn read(tool: &Tool, given: &Map<String, Value>) -> Result<Self, String> {
        let mut arguments = Map::new();
        for (name, value) in given
            .iter()
            .filter(|(name, value)| !value.is_null() && !DESCRIPTIONS.contains(&name.as_str()))
        {
            let known = tool.arguments.iter().find(|argument| argument.name == *name);
            let schema = &known.ok_or_else(|| refusal_of(tool, name))?.schema;
            let value = coerced(value, schema);
            if let Some(choices) = schema["enum"].as_array().filter(|choices| !choices.contains(&value)) {
                return Err(format!("bad arguments: `{name}` is one of {}", Value::from(choices.clone())));
            }
            arguments.insert(name.clone(), value);
        }
        let call = json!({"tool": tool.name, "arguments": arguments});
        let read = serde_json::from_value(call)
            .map_err(|error| format!("bad arguments: {}", clip(&error.to_string(), 500)))?;
        match read {
            Self::Tabs { action: TabAction::List | TabAction::New, index: Some(_), .. } => {
                Err("bad arguments: `index` goes with close and select".into())
            }
            Self::Tabs { action: TabAction::List | TabAction::Close | TabAction::Select, url: Some(_), .. } => {
                Err("bad arguments: `url` goes with new".into())
            }
            Self::TakeScreenshot { target: Some(_), full_page: Some(true) } => {
                Err("bad arguments: give `target` or `fullPage`".into())
            }
            read => Ok(read),
        }
    }
}
