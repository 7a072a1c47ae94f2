//! The table of the browser's tools, for MCP and the shell. They are named as in Playwright MCP, which clients' models
//! know. Each word of the list is paid for in every turn of the client's model, so keep it short.

use serde_json::{Map, Value, json};
use std::sync::LazyLock;

pub const PREFIX: &str = "browser_";

#[derive(Clone, Copy)]
enum Reach {
    Reads,
    /// It changes what the browser shows, and asks no site to change anything.
    Moves,
    MayChangeAnything,
}

pub struct Tool {
    /// Without the prefix.
    pub name: &'static str,
    pub description: &'static str,
    pub arguments: Vec<Argument>,
    /// It takes points of a screenshot, and is listed only if the operator asks for that.
    pub is_for_vision: bool,
    reach: Reach,
}

pub struct Argument {
    pub name: String,
    pub schema: Value,
    pub is_required: bool,
    /// Otherwise it is only taken, from a client that knows it from Playwright.
    pub is_listed: bool,
}

impl Tool {
    /// A name that ends in `?` is optional, and one that ends in `??` is not listed either.
    fn new(name: &'static str, reach: Reach, description: &'static str, arguments: Value) -> Self {
        let argument = |(key, schema): (&String, &Value)| Argument {
            name: key.trim_end_matches('?').into(),
            schema: schema.clone(),
            is_required: !key.ends_with('?'),
            is_listed: !key.ends_with("??"),
        };
        let arguments = arguments.as_object().into_iter().flatten().map(argument).collect();
        Self { name, description, arguments, is_for_vision: name.starts_with("mouse_"), reach }
    }

    pub fn called(name: &str) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| name.strip_prefix(PREFIX) == Some(tool.name))
    }

    pub fn listing(&self) -> Value {
        let listed = self.arguments.iter().filter(|argument| argument.is_listed);
        let properties: Map<_, _> = listed.clone().map(|it| (it.name.clone(), it.schema.clone())).collect();
        let required: Vec<_> = listed.filter(|it| it.is_required).map(|it| &it.name).collect();
        let mut schema = json!({"type": "object", "properties": properties});
        if !required.is_empty() {
            schema["required"] = json!(required);
        }
        let annotations = match self.reach {
            Reach::Reads => json!({"readOnlyHint": true}),
            Reach::Moves => json!({"destructiveHint": false}),
            Reach::MayChangeAnything => json!({"destructiveHint": true}),
        };
        let name = format!("{PREFIX}{}", self.name);
        json!({"name": name, "description": self.description, "inputSchema": schema, "annotations": annotations})
    }
}

pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(table);

#[rustfmt::skip]
fn table() -> Vec<Tool> {
    use Reach::{MayChangeAnything as Acts, Moves, Reads};
    let tool = Tool::new;
    let [text, flag, whole, number] = ["string", "boolean", "integer", "number"].map(|kind| json!({"type": kind}));
    let texts = json!({"type": "array", "items": text});
    let one_of = |words: &[&str]| json!({"type": "string", "enum": words});
    let button = one_of(&["left", "right", "middle"]);
    let field = json!({"type": "object", "properties": {"target": text, "value": text}, "required": ["target", "value"]});
    vec![
        tool("navigate", Acts, "Open a URL. Every action answers with the page, or what changed in it", json!({"url": text})),
        tool("navigate_back", Acts, "Go back", json!({})),
        tool("snapshot", Reads, "Read the page around the screen, or one element", json!({"target?": text, "boxes??": flag})),
        tool("find", Reads, "Find words anywhere on the page", json!({"text?": text, "regex?": text, "maxResults??": whole})),
        tool("click", Acts, "Click. A target is a reference such as e12, or a name",
            json!({"target": text, "doubleClick?": flag, "button?": button, "modifiers?": texts})),
        tool("type", Acts, "Replace a field's text. {{NAME}} types a secret",
            json!({"target": text, "text": text, "submit?": flag, "slowly??": flag})),
        tool("fill_form", Acts, "Set fields, lists and boxes (true or false)", json!({"fields": {"type": "array", "items": field}})),
        tool("select_option", Acts, "Select options of a list", json!({"target": text, "values": texts})),
        tool("press_key", Acts, "Press a key, such as Enter", json!({"key": text, "target??": text})),
        tool("hover", Moves, "Hover", json!({"target": text})),
        tool("drag", Acts, "Drag and drop", json!({"startTarget": text, "endTarget": text})),
        tool("scroll", Moves, "Scroll the page, or a pane",
            json!({"direction": one_of(&["up", "down", "left", "right", "top", "bottom"]), "target?": text})),
        tool("file_upload", Acts, "Give provided files, by name, to a field or button", json!({"paths": texts, "target?": text})),
        tool("drop", Acts, "Drop provided files", json!({"target": text, "paths": texts})),
        tool("handle_dialog", Acts, "Answer a dialog", json!({"accept": flag, "promptText?": text})),
        tool("tabs", Acts, "Manage tabs", json!({"action": one_of(&["list", "new", "close", "select"]), "index?": whole, "url?": text})),
        tool("wait_for", Reads, "Wait for text, or for seconds", json!({"text?": text, "textGone?": text, "time?": number})),
        tool("take_screenshot", Reads, "Take a screenshot",
            json!({"target?": text, "fullPage?": flag, "type??": one_of(&["png"]), "scale??": one_of(&["css", "device"])})),
        tool("read_download", Reads, "Read a download's text", json!({"name": text, "offset?": whole})),
        tool("console_messages", Reads, "Read the console",
            json!({"level??": one_of(&["error", "warning", "info", "debug"]), "all??": flag, "offset??": whole})),
        tool("network_requests", Reads, "List requests", json!({"filter?": text, "static??": flag, "all??": flag, "offset??": whole})),
        tool("resize", Moves, "Resize the screen", json!({"width": whole, "height": whole})),
        tool("emulate_media", Moves, "Emulate media", json!({
            "colorScheme?": one_of(&["light", "dark"]), "media??": one_of(&["screen", "print"]),
            "reducedMotion??": one_of(&["reduce", "no-preference"]), "forcedColors??": one_of(&["active", "none"]),
            "contrast??": one_of(&["more", "no-preference"])})),
        tool("mouse_click_xy", Acts, "Click a point of the screen", json!({"x": number, "y": number, "button?": button, "clickCount?": whole})),
        tool("mouse_move_xy", Moves, "Move the pointer to a point", json!({"x": number, "y": number})),
        tool("mouse_drag_xy", Acts, "Drag from point to point", json!({"startX": number, "startY": number, "endX": number, "endY": number})),
        tool("mouse_wheel", Moves, "Turn the wheel by pixels", json!({"deltaX": number, "deltaY": number})),
        tool("close", Acts, "Close the browser", json!({})),
    ]
}
