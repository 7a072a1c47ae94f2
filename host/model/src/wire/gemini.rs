//! Gemini's `generateContent`.

use super::{Completion, RequestOptions, Wire, answered, items, text_of};
use crate::ReasoningEffort;
use crate::dialect::ReplyFormat;
use crate::error::EndpointError;
use crate::message::MessagePart;
use crate::usage::{Reported, count, total};
use bucle_core::{CallAnswer, ComputerCall};
use serde_json::{Value, json};

const NEEDS_PERSON: &str = "require_confirmation";

pub struct GenerateContent;

fn image_part(picture: &str) -> Value {
    json!({"inlineData": {"mimeType": "image/png", "data": picture}})
}

/// The vendor's decision on a call and its reason, unless it has no objection.
fn objection(call: &Value) -> Option<(String, &str)> {
    let safety = call["args"].get("safety_decision").filter(|safety| !safety.is_null())?;
    let decision = text_of(&safety["decision"]).to_lowercase();
    let reason = safety["explanation"].as_str().unwrap_or("no reason given");
    (!matches!(decision.as_str(), "regular" | "allowed")).then_some((decision, reason))
}

fn response_for(answer: &CallAnswer, call: &Value) -> Value {
    let mut response = json!({"url": answer.url});
    if !answer.text.is_empty() {
        response[if answer.failed { "error" } else { "output" }] = answer.text.as_str().into();
    }
    // The session sends no answer to a flagged call unless a person has agreed.
    if objection(call).is_some() {
        response["safety_acknowledgement"] = "true".into();
    }
    let mut part = json!({"functionResponse": {"name": call["name"], "response": response}});
    if call["id"].is_string() {
        part["functionResponse"]["id"] = call["id"].clone();
    }
    if let Some(picture) = &answer.picture {
        part["functionResponse"]["parts"] = vec![image_part(picture)].into();
    }
    part
}

fn fault_of(candidate: &Value, calls: &[&Value]) -> Option<EndpointError> {
    let mut objections = calls.iter().filter_map(|call| objection(call));
    if let Some((decision, reason)) = objections.find(|(decision, _)| decision != NEEDS_PERSON) {
        return Some(EndpointError::refusal(&format!("its safety check says {decision:?}: {reason}")));
    }
    match candidate["finishReason"].as_str().unwrap_or("STOP") {
        "STOP" | "MAX_TOKENS" | "CONTINUATION" => None,
        reason @ ("MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" | "OTHER") => {
            Some(EndpointError::transient(format!("the reply stopped with {reason}")))
        }
        reason => Some(EndpointError::refusal(reason)),
    }
}

impl Wire for GenerateContent {
    fn path(&self, model: &str) -> String {
        format!("models/{}:generateContent", model.trim_start_matches("models/"))
    }

    fn user_messages(&self, contents: &[MessagePart], calls: &[Value]) -> Vec<Value> {
        let responses = answered(contents, calls).map(|(answer, call)| response_for(answer, call));
        let others = contents.iter().filter_map(|content| match content {
            MessagePart::Text(text) => Some(json!({"text": text})),
            MessagePart::Picture(picture) => Some(image_part(picture)),
            MessagePart::Answer(_) | MessagePart::Reply(_) => None,
        });
        let mut message = json!({"role": "user"});
        message["parts"] = responses.chain(others).collect();
        vec![message]
    }

    fn model_message(&self, text: &str) -> Value {
        json!({"role": "model", "parts": [{"text": text}]})
    }

    fn body(&self, inquiry: &RequestOptions, messages: Vec<Value>) -> Value {
        let mut config = json!({"maxOutputTokens": inquiry.cap});
        if let Some(temperature) = inquiry.temperature {
            config["temperature"] = temperature.into();
        }
        match inquiry.model.effort {
            Some(ReasoningEffort::None) => config["thinkingConfig"]["thinkingBudget"] = 0.into(),
            Some(effort) => config["thinkingConfig"]["thinkingLevel"] = text_of(&json!(effort)).to_uppercase().into(),
            None => {}
        }
        if let Some(schema) = inquiry.schema {
            config["responseMimeType"] = "application/json".into();
            if inquiry.dialect.format == ReplyFormat::Schema {
                config["responseJsonSchema"] = schema.clone();
            }
        }
        let mut body = json!({"generationConfig": config});
        if let Some(instructions) = inquiry.instructions {
            body["systemInstruction"] = json!({"parts": [{"text": instructions}]});
        }
        if inquiry.screen.is_some() {
            body["tools"] = json!([{"computerUse": {"environment": "ENVIRONMENT_BROWSER"}}]);
        }
        body["contents"] = messages.into();
        body
    }

    /// As many as the vendor's own sample keeps.
    fn most_pictures(&self) -> usize {
        3
    }

    fn read(&self, body: Value) -> Result<Completion, EndpointError> {
        let usage = &body["usageMetadata"];
        let reported = Reported {
            input: count(&usage["promptTokenCount"]),
            cached: count(&usage["cachedContentTokenCount"]),
            output: total([&usage["candidatesTokenCount"], &usage["thoughtsTokenCount"]]),
            cost: None,
        };
        if let Some(reason) = body["promptFeedback"]["blockReason"].as_str() {
            return Ok(Completion { reported, fault: Some(EndpointError::refusal(reason)), ..Completion::default() });
        }
        let candidate = &body["candidates"][0];
        if !candidate.is_object() {
            return Err(EndpointError::not_a("generated content", &body));
        }
        let parts = items(&candidate["content"]["parts"]);
        let function_calls: Vec<_> =
            parts.iter().map(|part| &part["functionCall"]).filter(|call| call.is_object()).collect();
        let calls = function_calls.iter().map(|&call| {
            let safety_check = objection(call).map(|(_, reason)| reason.to_owned());
            (
                ComputerCall { name: text_of(&call["name"]).into(), arguments: call["args"].clone(), safety_check },
                call.clone(),
            )
        });
        Ok(Completion {
            text: parts
                .iter()
                .filter(|part| part["thought"] != true)
                .map(|part| text_of(&part["text"]))
                .collect(),
            truncated: matches!(text_of(&candidate["finishReason"]), "MAX_TOKENS" | "CONTINUATION"),
            calls: calls.collect(),
            echo: vec![json!({"role": "model", "parts": parts})],
            reported,
            fault: fault_of(candidate, &function_calls),
        })
    }
}
