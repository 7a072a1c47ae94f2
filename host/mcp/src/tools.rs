//! The browser's tools. They are named as in Playwright MCP, which clients' models know. Each word of the list is paid
//! for in every turn of the client's model, so keep it short.

use bucle_core::text::clip;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::sync::LazyLock;

pub const PREFIX: &str = "browser_";

#[derive(Deserialize)]
#[serde(tag = "tool", content = "arguments", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum BrowserTool {
    Navigate { url: String },
    NavigateBack {},
    Snapshot {},
    Find { text: String },
    Click { target: String, double_click: Option<bool>, button: Option<MouseButton>, modifiers: Option<Vec<String>> },
    Type { target: String, text: String, submit: Option<bool> },
    FillForm { fields: Vec<FormField> },
    SelectOption { target: String, values: Vec<String> },
    PressKey { key: String, target: Option<String> },
    Hover { target: String },
    Drag { start_target: String, end_target: String },
    Scroll { direction: ScrollDirection, target: Option<String> },
    FileUpload { paths: Vec<String>, target: Option<String> },
    HandleDialog { accept: bool, prompt_text: Option<String> },
    Tabs { action: TabAction, index: Option<usize>, url: Option<String> },
    WaitFor { time: Option<f64>, text: Option<String>, text_gone: Option<String> },
    TakeScreenshot { target: Option<String>, full_page: Option<bool> },
    ReadDownload { name: String, offset: Option<usize> },
    Close {},
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum MouseButton {
    Left,
    Right,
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
pub struct FormField {
    pub target: String,
    /// Only helps to find a target by its name. What is done goes by the element.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub value: Value,
}

impl BrowserTool {
    /// Other arguments, such as Playwright's descriptions of elements, are ignored.
    pub fn read(name: &str, arguments: &Map<String, Value>) -> Result<Self, String> {
        if arguments.get("filename").is_some_and(|file| !file.is_null()) {
            return Err("no tool writes a file; leave `filename` out".into());
        }
        let call = json!({"tool": name.trim_start_matches(PREFIX), "arguments": arguments});
        serde_json::from_value(call).map_err(|error| format!("bad arguments: {}", clip(&error.to_string(), 500)))
    }
}

#[derive(Clone, Copy)]
enum Reach {
    Reads,
    /// It changes what the browser shows, and asks no site to change anything.
    Moves,
    MayChangeAnything,
}

/// A name that ends in `?` is optional.
fn tool(name: &str, reach: Reach, description: &str, arguments: Value) -> Value {
    let arguments = arguments.as_object().into_iter().flatten();
    let properties: Map<_, _> = arguments.clone().map(|(key, kind)| (key.replace('?', ""), kind.clone())).collect();
    let required: Vec<_> = arguments.map(|(key, _)| key).filter(|key| !key.ends_with('?')).collect();
    let mut schema = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    let annotations = match reach {
        Reach::Reads => json!({"readOnlyHint": true}),
        Reach::Moves => json!({"destructiveHint": false}),
        Reach::MayChangeAnything => json!({"destructiveHint": true}),
    };
    json!({"name": format!("{PREFIX}{name}"), "description": description, "inputSchema": schema, "annotations": annotations})
}

pub static LIST: LazyLock<Vec<Value>> = LazyLock::new(list);

fn list() -> Vec<Value> {
    use Reach::{MayChangeAnything as Acts, Moves, Reads};
    let text = json!({"type": "string"});
    let flag = json!({"type": "boolean"});
    let whole = json!({"type": "integer"});
    let texts = json!({"type": "array", "items": text});
    let one_of = |words: &[&str]| json!({"type": "string", "enum": words});
    let field =
        json!({"type": "object", "properties": {"target": text, "value": text}, "required": ["target", "value"]});
    let click =
        json!({"target": text, "doubleClick?": flag, "button?": one_of(&["left", "right"]), "modifiers?": texts});
    let scroll = json!({"direction": one_of(&["up", "down", "left", "right", "top", "bottom"]), "target?": text});
    let tabs = json!({"action": one_of(&["list", "new", "close", "select"]), "index?": whole, "url?": text});
    vec![
        tool(
            "navigate",
            Acts,
            "Open a URL. Every action answers with the page, or what changed in it",
            json!({"url": text}),
        ),
        tool("navigate_back", Acts, "Go back", json!({})),
        tool("snapshot", Reads, "Read the page around the screen", json!({})),
        tool("find", Reads, "Find words anywhere on the page", json!({"text": text})),
        tool("click", Acts, "Click. A target is a reference such as e12, or a name", click),
        tool(
            "type",
            Acts,
            "Replace a field's text. {{NAME}} types a secret",
            json!({"target": text, "text": text, "submit?": flag}),
        ),
        tool(
            "fill_form",
            Acts,
            "Set fields, lists and boxes (true or false)",
            json!({"fields": {"type": "array", "items": field}}),
        ),
        tool("select_option", Acts, "Select options of a list", json!({"target": text, "values": texts})),
        tool("press_key", Acts, "Press a key, such as Enter", json!({"key": text})),
        tool("hover", Moves, "Hover", json!({"target": text})),
        tool("drag", Acts, "Drag and drop", json!({"startTarget": text, "endTarget": text})),
        tool("scroll", Moves, "Scroll the page, or a pane", scroll),
        tool(
            "file_upload",
            Acts,
            "Give a provided file, by name, to a field or button",
            json!({"paths": texts, "target?": text}),
        ),
        tool("handle_dialog", Acts, "Answer a dialog", json!({"accept": flag, "promptText?": text})),
        tool("tabs", Acts, "Manage tabs", tabs),
        tool(
            "wait_for",
            Reads,
            "Wait for text, or for seconds",
            json!({"text?": text, "textGone?": text, "time?": {"type": "number"}}),
        ),
        tool("take_screenshot", Reads, "Take a screenshot", json!({"target?": text, "fullPage?": flag})),
        tool("read_download", Reads, "Read a download's text", json!({"name": text, "offset?": whole})),
        tool("close", Acts, "Close the browser", json!({})),
    ]
}
