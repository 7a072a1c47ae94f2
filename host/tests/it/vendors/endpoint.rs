//! A vendor's API on loopback. `referee.py` holds each request and reply against the vendor's own SDK.

use crate::support::process::MODEL_KEY;
use crate::support::*;
use axum::http::{HeaderMap, StatusCode, Uri};
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex};

pub const APIS: [&str; 3] = ["openai", "anthropic", "gemini"];
const SEALED: &str = "c2VhbGVk";

/// It ends with its standard input, and so with the tests.
static REFEREE: LazyLock<Mutex<Child>> = LazyLock::new(|| {
    let mut command = Command::new(std::env::var("VENDORS_PYTHON").expect("scripts/test installs the vendors' SDKs"));
    command.arg("-B").arg(root().join("host/tests/it/vendors/referee.py"));
    Mutex::new(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
});

pub fn refusal_of(case: Value) -> Option<String> {
    let mut referee = REFEREE.lock().unwrap();
    referee.stdin.as_mut().unwrap().write_all(format!("{case}\n").as_bytes()).unwrap();
    let mut verdict = String::new();
    BufReader::new(referee.stdout.as_mut().unwrap()).read_line(&mut verdict).unwrap();
    serde_json::from_str(&verdict).unwrap()
}

#[derive(Clone)]
pub enum Turn {
    /// Each as `[name, arguments]`. OpenAI gets them as the actions of one call.
    Calls(Value),
    /// The same, with a safety check.
    Flagged(Value),
    Says(String),
    /// The cap is used up by reasoning.
    Ponders,
    Raw(u16, Value),
}

pub fn says(text: impl ToString) -> Turn {
    Turn::Says(text.to_string())
}

impl Turn {
    fn calls(&self) -> impl Iterator<Item = (usize, &Value, Value)> {
        let calls = if let Self::Calls(calls) | Self::Flagged(calls) = self { calls.as_array() } else { None };
        let arguments = |call: &Value| call.get(1).cloned().unwrap_or(json!({}));
        calls
            .into_iter()
            .flatten()
            .enumerate()
            .map(move |(index, call)| (index, &call[0], arguments(call)))
    }

    fn for_openai(&self, n: usize) -> Value {
        let mut output =
            vec![json!({"type": "reasoning", "id": format!("rs_{n}"), "summary": [], "encrypted_content": SEALED})];
        let actions = self.calls().map(|(_, name, mut action)| {
            action["type"] = name.clone();
            action
        });
        let checks = matches!(self, Self::Flagged(_))
            .then(|| json!({"id": "sc_1", "code": "malicious_instructions", "message": "It may buy something."}));
        match self {
            Self::Says(text) => output.push(json!({"type": "message", "id": format!("m_{n}"), "role": "assistant", "status": "completed",
                "phase": "final_answer", "content": [{"type": "output_text", "text": text, "annotations": []}]})),
            Self::Ponders => {}
            _ => output.push(json!({"type": "computer_call", "id": format!("cu_{n}"), "call_id": format!("call_{n}"), "status": "completed",
                "pending_safety_checks": Vec::from_iter(checks), "actions": Vec::from_iter(actions)})),
        }
        let cut = matches!(self, Self::Ponders).then(|| json!({"reason": "max_output_tokens"}));
        json!({"id": "resp_1", "object": "response", "created_at": 1, "model": "scripted", "output": output, "error": null,
            "status": if cut.is_some() { "incomplete" } else { "completed" }, "incomplete_details": cut,
            "tools": [], "tool_choice": "auto", "parallel_tool_calls": false,
            "usage": {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 0}, "output_tokens": 10,
                "output_tokens_details": {"reasoning_tokens": 4}, "total_tokens": 110}})
    }

    fn for_anthropic(&self, n: usize, request: &Value) -> Value {
        let mut content = vec![json!({"type": "thinking", "thinking": "", "signature": SEALED})];
        for (index, name, mut input) in self.calls() {
            let id = format!("toolu_{n}_{index}");
            content.push(if request["tools"][0]["name"] == "computer" {
                input["action"] = name.clone();
                json!({"type": "tool_use", "id": id, "name": "computer", "input": input})
            } else {
                json!({"type": "tool_use", "id": id, "toolset_name": "computer", "name": name, "input": input})
            });
        }
        let reason = match self {
            Self::Says(text) => {
                content.push(json!({"type": "text", "text": text}));
                "end_turn"
            }
            Self::Ponders => "max_tokens",
            _ => "tool_use",
        };
        json!({"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "content": content, "stop_reason": reason,
            "usage": {"input_tokens": 15, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 25, "output_tokens": 10}})
    }

    fn for_gemini(&self, n: usize) -> Value {
        let mut parts = vec![json!({"text": "Hm.", "thought": true})];
        for (index, name, mut args) in self.calls() {
            if matches!(self, Self::Flagged(_)) {
                args["safety_decision"] =
                    json!({"decision": "require_confirmation", "explanation": "It may buy something."});
            }
            parts.push(json!({"functionCall": {"id": format!("c{n}_{index}"), "name": name, "args": args}}));
        }
        if let Self::Says(text) = self {
            parts.push(json!({"text": text}));
        }
        parts.iter_mut().skip(1).take(1).for_each(|part| part["thoughtSignature"] = SEALED.into());
        let reason = if matches!(self, Self::Ponders) { "MAX_TOKENS" } else { "STOP" };
        json!({"candidates": [{"finishReason": reason, "content": {"role": "model", "parts": parts}}],
            "usageMetadata": {"promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 6, "thoughtsTokenCount": 4}})
    }
}

#[derive(Default)]
struct Exchanges {
    turns: VecDeque<Turn>,
    requests: Vec<Value>,
    headers: Value,
    /// The requests and replies that later requests have to repeat.
    earlier: Vec<Value>,
}

#[derive(Clone)]
pub struct Endpoint {
    pub api: &'static str,
    pub url: String,
    exchanges: Arc<Mutex<Exchanges>>,
}

impl Endpoint {
    /// After these turns the model says "Finished."
    pub fn new(api: &'static str, turns: impl IntoIterator<Item = Turn>) -> Self {
        LazyLock::force(&REFEREE);
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let exchanges = Exchanges { turns: turns.into_iter().collect(), ..Exchanges::default() };
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let endpoint = Self { api, url, exchanges: Arc::new(Mutex::new(exchanges)) };
        let served = endpoint.clone();
        let router = axum::Router::new().fallback(async move |uri: Uri, headers: HeaderMap, body: String| {
            let answering = tokio::task::spawn_blocking(move || served.answer(uri.path(), &headers, &body));
            let (status, reply) = answering.await.unwrap();
            (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], reply.to_string())
        });
        RUNTIME.spawn(async { axum::serve(listener, router.layer(axum::extract::DefaultBodyLimit::disable())).await });
        endpoint
    }

    fn answer(&self, path: &str, headers: &HeaderMap, body: &str) -> (u16, Value) {
        let error =
            |status, message: String| (status, json!({"error": {"type": "invalid_request_error", "message": message}}));
        let headers: Value = headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())).collect();
        let (ending, has_key) = match self.api {
            "openai" => (
                "/v1/responses",
                headers["authorization"] == format!("Bearer {MODEL_KEY}") || headers["api-key"] == MODEL_KEY,
            ),
            "anthropic" => ("/v1/messages", headers["x-api-key"] == MODEL_KEY),
            _ => (":generateContent", headers["x-goog-api-key"] == MODEL_KEY),
        };
        if !has_key || !path.ends_with(ending) {
            return error(if has_key { 404 } else { 401 }, path.into());
        }
        let request: Value = serde_json::from_str(body).unwrap();
        let exchanges = &mut *self.exchanges.lock().unwrap();
        exchanges.requests.push(request.clone());
        exchanges.headers = headers;
        let case =
            json!({"api": self.api, "request": request, "headers": exchanges.headers, "earlier": exchanges.earlier});
        if let Some(refusal) = refusal_of(case) {
            return error(400, refusal.replace("schema", "shape"));
        }
        let turn = exchanges.turns.pop_front().unwrap_or(says("Finished."));
        let n = exchanges.requests.len();
        let reply = match (&turn, self.api) {
            (Turn::Raw(status, body), _) => return (*status, body.clone()),
            (_, "openai") => turn.for_openai(n),
            (_, "anthropic") => turn.for_anthropic(n, &request),
            _ => turn.for_gemini(n),
        };
        if let Some(refusal) = refusal_of(json!({"api": self.api, "reply": reply})) {
            return error(400, format!("the test's own reply is wrong: {refusal}"));
        }
        if !matches!(turn, Turn::Ponders) {
            // Each request was held against the one before it.
            exchanges.earlier = vec![json!([request, reply])];
        }
        (200, reply)
    }

    pub fn requests(&self) -> Vec<Value> {
        self.exchanges.lock().unwrap().requests.clone()
    }

    pub fn last_headers(&self) -> Value {
        self.exchanges.lock().unwrap().headers.clone()
    }

    /// Every text of the last request that is no picture, a line each.
    pub fn told(&self) -> String {
        let request = self.requests().pop().unwrap();
        texts_in(&request)
            .into_iter()
            .filter(|text| !text.contains("iVBOR"))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// The width and height of each picture in a request.
    pub fn pictures(&self, request: usize) -> Vec<(u32, u32)> {
        use base64::Engine;
        let size = |text: &str| {
            let head = base64::engine::general_purpose::STANDARD
                .decode(&text[text.find("iVBOR")?..][..32])
                .unwrap();
            let number = |at: usize| u32::from_be_bytes(head[at..at + 4].try_into().unwrap());
            Some((number(16), number(20)))
        };
        texts_in(&self.requests()[request]).into_iter().filter_map(size).collect()
    }

    pub fn flags(&self) -> [&str; 4] {
        ["--model-api", self.api, "--model-url", &self.url]
    }

    pub fn command(&self, goal: &str, url: &str, flags: &[&str]) -> Command {
        let mut command = bucle(&["run", &plugin(goal), "--json", "--url", url, "--set", "instruction=Do it."]);
        command.args(self.flags()).args(flags).env("BUCLE_MODEL_KEY", MODEL_KEY);
        command
    }

    pub fn run(&self, site: &Site, flags: &[&str]) -> Ran {
        Ran::of(&mut self.command("computer-use", &site.origin, flags))
    }
}

fn texts_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(fields) => fields.values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}

/// The vendor's left click at a pixel of a screen of 1280 by 900.
pub fn click_at(api: &str, x: u32, y: u32) -> Value {
    match api {
        "openai" => json!(["click", {"button": "left", "x": x, "y": y}]),
        "anthropic" => json!(["left_click", {"coordinate": [x, y]}]),
        _ => json!(["click", {"x": x * 1000 / 1280, "y": y * 1000 / 900}]),
    }
}

pub fn typing(text: &str) -> Value {
    json!(["type", {"text": text}])
}

pub fn key(api: &str, chord: &str) -> Value {
    match api {
        "openai" => json!(["keypress", {"keys": chord.to_uppercase().split('+').collect::<Vec<_>>()}]),
        "anthropic" => json!(["key", {"text": chord}]),
        _ => json!(["hotkey", {"keys": chord.split('+').collect::<Vec<_>>()}]),
    }
}

pub fn calls<const N: usize>(calls: [Value; N]) -> Turn {
    Turn::Calls(Vec::from(calls).into())
}
