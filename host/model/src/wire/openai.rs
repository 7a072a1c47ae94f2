//! OpenAI's Responses API.

use super::{Completion, RequestOptions, Wire, answered, items, text_of};
use crate::dialect::ReplyFormat;
use crate::error::EndpointError;
use crate::message::{MessagePart, blank_picture, data_url};
use crate::usage::{Reported, count};
use bucle_core::{CallAnswer, ComputerCall};
use serde_json::{Value, json};

pub struct Responses;

fn output_for(answer: &CallAnswer, call: &Value) -> Value {
    if call["type"] != "computer_call" {
        return json!({"type": "function_call_output", "call_id": call["call_id"], "output": answer.text});
    }
    let picture = answer.picture.clone().unwrap_or_else(blank_picture);
    // Any other detail lets the vendor shrink the picture, which shifts the model's points.
    let screenshot = json!({"type": "computer_screenshot", "image_url": data_url(&picture), "detail": "original"});
    let mut output = json!({"type": "computer_call_output", "call_id": call["call_id"]});
    output["output"] = screenshot;
    // The session sends no answer to a flagged call unless a person has agreed.
    if !items(&call["pending_safety_checks"]).is_empty() {
        output["acknowledged_safety_checks"] = call["pending_safety_checks"].clone();
    }
    output
}

fn call_in(item: &Value) -> Option<ComputerCall> {
    if item["type"] == "function_call" {
        let arguments = serde_json::from_str(text_of(&item["arguments"])).unwrap_or_default();
        return Some(ComputerCall { name: text_of(&item["name"]).into(), arguments, safety_check: None });
    }
    if item["type"] != "computer_call" {
        return None;
    }
    let actions: Vec<_> = match items(&item["actions"]) {
        [] => item.get("action").filter(|action| !action.is_null()).into_iter().collect(),
        listed => listed.iter().collect(),
    };
    let checks = items(&item["pending_safety_checks"]).iter();
    let reasons: Vec<_> = checks
        .map(|check| check["message"].as_str().or(check["code"].as_str()).unwrap_or("no reason given"))
        .collect();
    let safety_check = (!reasons.is_empty()).then(|| reasons.join("; "));
    Some(ComputerCall { name: "computer".into(), arguments: json!({"actions": actions}), safety_check })
}

fn lower_detail(message: &mut Value) {
    let parts = message.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten();
    parts.filter_map(|part| part.get_mut("detail")).for_each(|detail| *detail = "high".into());
    if let Some(screenshot) = message.get_mut("output").and_then(Value::as_object_mut) {
        screenshot.shift_remove("detail");
    }
}

impl Wire for Responses {
    fn path(&self, _: &str) -> String {
        "responses".into()
    }

    fn user_messages(&self, contents: &[MessagePart], calls: &[Value]) -> Vec<Value> {
        let mut messages: Vec<_> = answered(contents, calls).map(|(answer, call)| output_for(answer, call)).collect();
        let parts = contents.iter().filter_map(|content| match content {
            // A call's output has no room for text.
            MessagePart::Text(text) | MessagePart::Answer(CallAnswer { text, .. }) if !text.is_empty() => {
                Some(json!({"type": "input_text", "text": text}))
            }
            MessagePart::Picture(picture) => {
                Some(json!({"type": "input_image", "image_url": data_url(picture), "detail": "original"}))
            }
            _ => None,
        });
        let parts: Vec<_> = parts.collect();
        if !parts.is_empty() {
            messages.push(json!({"role": "user", "content": parts}));
        }
        messages
    }

    fn model_message(&self, text: &str) -> Value {
        json!({"role": "assistant", "content": text})
    }

    fn body(&self, inquiry: &RequestOptions, mut messages: Vec<Value>) -> Value {
        if !inquiry.dialect.original_detail {
            messages.iter_mut().for_each(lower_detail);
        }
        let mut body = json!({"model": inquiry.model.name, "store": false, "max_output_tokens": inquiry.cap});
        if let Some(instructions) = inquiry.instructions {
            body["instructions"] = instructions.into();
        }
        body["input"] = messages.into();
        if inquiry.screen.is_some() {
            body["tools"] = json!([{"type": "computer"}]);
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if let Some(temperature) = inquiry.temperature {
            body["temperature"] = temperature.into();
        }
        if let Some(effort) = inquiry.model.effort {
            body["reasoning"] = json!({"effort": effort});
        }
        if let Some(schema) = inquiry.schema {
            body["text"]["format"] = match inquiry.dialect.format {
                ReplyFormat::Schema => {
                    json!({"type": "json_schema", "name": "reply", "strict": true, "schema": schema})
                }
                _ => json!({"type": "json_object"}),
            };
        }
        body
    }

    fn read(&self, body: Value) -> Result<Completion, EndpointError> {
        let Some(output) = body["output"].as_array() else { return Err(EndpointError::not_a("response", &body)) };
        let calls: Vec<_> = output.iter().filter_map(|item| Some((call_in(item)?, item.clone()))).collect();
        // Commentary explains calls. It is never the answer.
        let is_told = |item: &&Value| item["type"] == "message" && (item["phase"] != "commentary" || !calls.is_empty());
        let parts = || output.iter().filter(is_told).flat_map(|message| items(&message["content"]));
        let refusal = parts().find(|part| part["type"] == "refusal");
        let reason = text_of(&body["incomplete_details"]["reason"]);
        let truncated = reason == "max_output_tokens";
        let fault = match (body["status"].as_str().unwrap_or("completed"), refusal) {
            (_, Some(part)) => Some(EndpointError::refusal(text_of(&part["refusal"]))),
            ("completed", _) => None,
            ("incomplete", _) if truncated => None,
            ("incomplete", _) => Some(EndpointError::permanent(format!("the reply is incomplete: {reason}"))),
            (status, _) => Some(EndpointError::transient(format!("the reply's status is {status}"))),
        };
        let usage = &body["usage"];
        let reported = Reported {
            input: count(&usage["input_tokens"]),
            cached: count(&usage["input_tokens_details"]["cached_tokens"]),
            output: count(&usage["output_tokens"]),
            cost: usage["cost"].as_f64(),
        };
        let text = parts().map(|part| text_of(&part["text"])).collect();
        Ok(Completion { text, truncated, calls, echo: output.clone(), reported, fault })
    }
}
