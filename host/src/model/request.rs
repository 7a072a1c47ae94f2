//! The request, in the dialect that an endpoint accepts.

use super::response::EndpointError;
use crate::domain::{Prompt, PromptPart};
use serde_json::{Value, json};
use std::sync::Arc;
use url::Url;

/// Some providers refuse a lower cap.
const SMALLEST_CAP: u64 = 16;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Format {
    Schema,
    JsonObject,
    Plain,
}

/// Which optional fields an endpoint takes. Each refusal changes it for good, so no field is refused twice.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Dialect {
    cap_field: &'static str,
    has_swapped_cap: bool,
    temperature: bool,
    format: Format,
}

impl Dialect {
    pub fn of(url: &Url) -> Self {
        // Ollama ignores the newer spelling, and OpenRouter can find no provider for it.
        let cap_field = if url.host_str() == Some("api.openai.com") { "max_completion_tokens" } else { "max_tokens" };
        Self { cap_field, has_swapped_cap: false, temperature: true, format: Format::Schema }
    }

    /// The dialect to try next, if the fault names a field that this request held.
    pub fn without_refused_field(self, fault: &EndpointError, prompt: &Prompt) -> Option<Self> {
        let complaint = format!("{} {}", fault.message, fault.detail).to_lowercase();
        let names = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        let refuses =
            names(&["support", "unknown", "unrecognized", "not permitted", "not allowed", "deprecated", "instead"]);
        if !matches!(fault.status, 400 | 422) {
            None
        } else if names(&[self.cap_field]) && refuses && !self.has_swapped_cap {
            let cap_field = if self.cap_field == "max_tokens" { "max_completion_tokens" } else { "max_tokens" };
            Some(Self { cap_field, has_swapped_cap: true, ..self })
        } else if names(&["temperature"]) && self.temperature && prompt.temperature.is_some() {
            Some(Self { temperature: false, ..self })
        } else if names(&["response_format", "schema", "json_object", "structured output"]) && prompt.schema.is_some() {
            match self.format {
                Format::Schema if names(&["json_schema"]) => Some(Self { format: Format::JsonObject, ..self }),
                Format::Schema | Format::JsonObject => Some(Self { format: Format::Plain, ..self }),
                Format::Plain => None,
            }
        } else {
            None
        }
    }
}

fn messages(prompt: &Prompt, images: &[Option<Arc<str>>]) -> Vec<Value> {
    let system = Some(&prompt.instructions).filter(|text| !text.is_empty());
    let mut messages: Vec<_> = system.map(|text| json!({"role": "system", "content": text})).into_iter().collect();
    let mut turn = Vec::new();
    let mut images = images.iter();
    for part in &prompt.parts {
        match part {
            PromptPart::Text(text) => turn.push(json!({"type": "text", "text": text})),
            PromptPart::Image(_) => turn.extend(images.next().into_iter().flatten().map(
                |image| json!({"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{image}")}}),
            )),
            // Endpoints refuse an empty turn.
            PromptPart::Reply(text) if text.trim().is_empty() || turn.is_empty() => {}
            PromptPart::Reply(text) => {
                messages.push(json!({"role": "user", "content": std::mem::take(&mut turn)}));
                messages.push(json!({"role": "assistant", "content": text}));
            }
        }
    }
    match (turn.is_empty(), messages.as_mut_slice()) {
        (true, [instructions]) => instructions["role"] = "user".into(),
        (true, _) => {}
        (false, _) => messages.push(json!({"role": "user", "content": turn})),
    }
    messages
}

pub fn body(
    model: &str,
    prompt: &Prompt,
    images: &[Option<Arc<str>>],
    dialect: Dialect,
    tokens_left: Option<u64>,
) -> Vec<u8> {
    // A goal that sets no cap still gets one, since the budget is checked only between requests.
    const DEFAULT_CAP: u32 = 4096;
    const LARGEST_CAP: u32 = 32_768;
    let cap = u64::from(prompt.max_reply_tokens.unwrap_or(DEFAULT_CAP).min(LARGEST_CAP));
    let mut body = json!({"model": model});
    body["messages"] = messages(prompt, images).into();
    body[dialect.cap_field] = cap.min(tokens_left.unwrap_or(cap)).max(SMALLEST_CAP).into();
    if let Some(temperature) = prompt.temperature.filter(|_| dialect.temperature) {
        body["temperature"] = temperature.into();
    }
    match (&prompt.schema, dialect.format) {
        (Some(schema), Format::Schema) => {
            body["response_format"] =
                json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": true, "schema": schema}});
        }
        (Some(_), Format::JsonObject) => body["response_format"] = json!({"type": "json_object"}),
        _ => {}
    }
    serde_json::to_vec(&body).unwrap_or_default()
}
