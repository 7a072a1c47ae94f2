//! OpenAI-compatible chat completions. Providers agree on little, so every field of a reply is optional.

use super::{Completion, RequestOptions, Wire, text_of};
use crate::dialect::ReplyFormat;
use crate::error::EndpointError;
use crate::message::{MessagePart, data_url};
use crate::usage::{Reported, count};
use serde_json::{Value, json};

pub struct ChatCompletions;

fn reported(usage: &Value) -> Reported {
    let input = count(&usage["prompt_tokens"]);
    // Some endpoints count reasoning in the total only.
    let beyond_input = count(&usage["total_tokens"]).zip(input).map(|(total, input)| total.saturating_sub(input));
    // With the user's own provider key, `cost` is only the gateway's fee.
    let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64();
    let upstream = upstream.filter(|_| usage["is_byok"] == true).unwrap_or(0.0);
    Reported {
        input,
        cached: count(&usage["prompt_tokens_details"]["cached_tokens"]),
        output: count(&usage["completion_tokens"]).max(beyond_input),
        cost: usage["cost"].as_f64().map(|cost| cost + upstream),
    }
}

impl Wire for ChatCompletions {
    fn path(&self, _: &str) -> String {
        "chat/completions".into()
    }

    fn user_messages(&self, contents: &[MessagePart], _: &[Value]) -> Vec<Value> {
        let parts = contents.iter().filter_map(|content| match content {
            MessagePart::Text(text) => Some(json!({"type": "text", "text": text})),
            MessagePart::Picture(picture) => {
                Some(json!({"type": "image_url", "image_url": {"url": data_url(picture)}}))
            }
            MessagePart::Answer(_) | MessagePart::Reply(_) => None,
        });
        let mut message = json!({"role": "user"});
        message["content"] = parts.collect();
        vec![message]
    }

    fn model_message(&self, text: &str) -> Value {
        json!({"role": "assistant", "content": text})
    }

    fn body(&self, inquiry: &RequestOptions, messages: Vec<Value>) -> Value {
        let system = inquiry.instructions.map(|text| json!({"role": "system", "content": text}));
        let mut body = json!({"model": inquiry.model.name});
        body["messages"] = system.into_iter().chain(messages).collect();
        body[inquiry.dialect.cap_field] = inquiry.cap.into();
        if let Some(temperature) = inquiry.temperature {
            body["temperature"] = temperature.into();
        }
        match inquiry.model.effort {
            Some(effort) if inquiry.model.is_at_openrouter() => body["reasoning"] = json!({"effort": effort}),
            Some(effort) => body["reasoning_effort"] = json!(effort),
            None => {}
        }
        if let Some(schema) = inquiry.schema {
            body["response_format"] = match inquiry.dialect.format {
                ReplyFormat::Schema => {
                    json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": true, "schema": schema}})
                }
                _ => json!({"type": "json_object"}),
            };
        }
        body
    }

    fn read(&self, body: Value) -> Result<Completion, EndpointError> {
        let choice = &body["choices"][0];
        if !choice.is_object() {
            return Err(EndpointError::not_a("chat completion", &body));
        }
        let message = &choice["message"];
        let is_text = |part: &&Value| part["type"].is_null() || part["type"] == "text";
        let mut text = match &message["content"] {
            Value::Array(parts) => parts.iter().filter(is_text).map(|part| text_of(&part["text"])).collect(),
            content => text_of(content).to_owned(),
        };
        let truncated = choice["finish_reason"] == "length";
        // Some local servers leave the reasoning in the text.
        if truncated && text.trim_start().starts_with("<think>") && !text.contains("</think>") {
            text.clear();
        }
        let refusal = message["refusal"].as_str().filter(|refusal| !refusal.is_empty());
        let refusal =
            refusal.or((choice["finish_reason"] == "content_filter").then_some("its content filter objected"));
        let fault = refusal.filter(|_| text.trim().is_empty()).map(EndpointError::refusal);
        Ok(Completion { text, truncated, reported: reported(&body["usage"]), fault, ..Completion::default() })
    }
}
