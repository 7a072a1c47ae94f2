//! Anthropic's Messages API.

use super::{Completion, RequestOptions, Wire, answered, text_of};
use crate::error::EndpointError;
use crate::message::MessagePart;
use crate::usage::{Reported, count, total};
use bucle_core::{CallAnswer, ClaudeTool, ComputerCall};
use serde_json::{Value, json};

pub struct Messages;

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn image_block(picture: &str) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": picture}})
}

fn result_for(answer: &CallAnswer, call: &Value) -> Value {
    let mut result = json!({"type": "tool_result", "tool_use_id": call["id"]});
    if call["toolset_name"].is_string() {
        result["toolset_name"] = call["toolset_name"].clone();
    }
    let text = (!answer.text.trim().is_empty()).then(|| text_block(&answer.text));
    // An error may hold text only.
    let picture = answer.picture.as_deref().filter(|_| !answer.failed).map(image_block);
    result["content"] = text.into_iter().chain(picture).collect();
    if answer.failed {
        result["is_error"] = true.into();
    }
    result
}

fn tool(form: ClaudeTool, (width, height): (u32, u32)) -> Value {
    let dated =
        |kind| json!({"type": kind, "name": "computer", "display_width_px": width, "display_height_px": height});
    match form {
        ClaudeTool::January2025 => dated("computer_20250124"),
        ClaudeTool::November2025 => {
            let mut tool = dated("computer_20251124");
            tool["enable_zoom"] = true.into();
            tool
        }
        ClaudeTool::Toolset => json!({"type": "computer_toolset_20260801"}),
    }
}

impl Wire for Messages {
    fn path(&self, _: &str) -> String {
        "messages".into()
    }

    fn user_messages(&self, contents: &[MessagePart], calls: &[Value]) -> Vec<Value> {
        let results = answered(contents, calls).map(|(answer, call)| result_for(answer, call));
        let others = contents.iter().filter_map(|content| match content {
            MessagePart::Text(text) if !text.trim().is_empty() => Some(text_block(text)),
            MessagePart::Picture(picture)
            | MessagePart::Answer(CallAnswer { picture: Some(picture), failed: true, .. }) => {
                Some(image_block(picture))
            }
            _ => None,
        });
        let mut message = json!({"role": "user"});
        message["content"] = results.chain(others).collect();
        vec![message]
    }

    fn model_message(&self, text: &str) -> Value {
        json!({"role": "assistant", "content": text})
    }

    /// This version of the API refuses a temperature.
    fn body(&self, inquiry: &RequestOptions, messages: Vec<Value>) -> Value {
        let mut body = json!({"model": inquiry.model.name, "max_tokens": inquiry.cap});
        if let Some(instructions) = inquiry.instructions {
            // They are the same in every step, and nothing is cached without this mark.
            body["system"] = json!([{"type": "text", "text": instructions, "cache_control": {"type": "ephemeral"}}]);
        }
        body["messages"] = messages.into();
        if let Some(screen) = inquiry.screen {
            let form = ClaudeTool::of(&inquiry.model.name);
            body["tools"] = json!([tool(form, screen)]);
            body["cache_control"] = json!({"type": "ephemeral"});
            // Newer models sign their reasoning over all that came before it, and otherwise refuse a pruned history.
            if inquiry.is_pruned && form == ClaudeTool::Toolset {
                body["thinking"] =
                    json!({"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}});
            }
        }
        if let Some(effort) = inquiry.model.effort {
            body["output_config"]["effort"] = json!(effort);
        }
        if let Some(schema) = inquiry.schema {
            body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
        }
        body
    }

    fn header(&self, inquiry: &RequestOptions) -> Option<(&'static str, &'static str)> {
        let beta = match inquiry.screen.map(|_| ClaudeTool::of(&inquiry.model.name))? {
            ClaudeTool::January2025 => "computer-use-2025-01-24",
            ClaudeTool::November2025 => "computer-use-2025-11-24",
            ClaudeTool::Toolset if inquiry.is_pruned => "thinking-binding-controls-2026-08-01",
            ClaudeTool::Toolset => return None,
        };
        Some(("anthropic-beta", beta))
    }

    /// Pruning costs these models their earlier reasoning, so it is put off.
    fn most_pictures(&self) -> usize {
        40
    }

    fn read(&self, body: Value) -> Result<Completion, EndpointError> {
        let Some(blocks) = body["content"].as_array() else { return Err(EndpointError::not_a("message", &body)) };
        let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
        let calls = of_type("tool_use").map(|block| {
            let call = ComputerCall {
                name: text_of(&block["name"]).into(),
                arguments: block["input"].clone(),
                safety_check: None,
            };
            (call, block.clone())
        });
        let reason = body["stop_reason"].as_str().unwrap_or("end_turn");
        let fault = match reason {
            "end_turn" | "tool_use" | "stop_sequence" | "max_tokens" => None,
            "refusal" => Some(EndpointError::refusal(
                body["stop_details"]["explanation"].as_str().unwrap_or("it gave no reason"),
            )),
            "model_context_window_exceeded" => Some(EndpointError::permanent("the model's context is full")),
            other => Some(EndpointError::transient(format!("the reply stopped with {other}"))),
        };
        let usage = &body["usage"];
        let cached = &usage["cache_read_input_tokens"];
        Ok(Completion {
            text: of_type("text").map(|block| text_of(&block["text"])).collect(),
            truncated: reason == "max_tokens",
            calls: calls.collect(),
            echo: vec![json!({"role": "assistant", "content": blocks})],
            reported: Reported {
                input: total([&usage["input_tokens"], cached, &usage["cache_creation_input_tokens"]]),
                cached: count(cached),
                output: count(&usage["output_tokens"]),
                cost: usage["cost"].as_f64(),
            },
            fault,
        })
    }
}
