//! How each API spells a request and a reply. Only these files name tools and fields, so a goal can add none.

mod anthropic;
mod chat;
mod gemini;
mod openai;

use super::Model;
use super::dialect::Dialect;
use super::error::EndpointError;
use super::message::MessagePart;
use super::usage::Reported;
use bucle_core::{CallAnswer, ComputerCall, ModelApi};
use serde_json::Value;

/// Everything in a request but its messages.
pub struct RequestOptions<'a> {
    pub model: &'a Model,
    pub instructions: Option<&'a str>,
    pub cap: u64,
    pub dialect: Dialect,
    pub temperature: Option<f64>,
    pub schema: Option<&'a Value>,
    /// The size of a screenshot, if the computer tool is to be declared.
    pub screen: Option<(u32, u32)>,
    pub is_pruned: bool,
}

#[derive(Debug, Default)]
pub struct Completion {
    pub text: String,
    pub truncated: bool,
    /// Each for the goal, and as it came.
    pub calls: Vec<(ComputerCall, Value)>,
    /// The messages that stand for this turn in later requests.
    pub echo: Vec<Value>,
    pub reported: Reported,
    /// Why it cannot be used, although it is paid for.
    pub fault: Option<EndpointError>,
}

impl Completion {
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty() && self.calls.is_empty()
    }
}

pub trait Wire: Send + Sync {
    fn path(&self, model: &str) -> String;
    /// `calls` are those that the answers among the contents belong to, in order.
    fn user_messages(&self, contents: &[MessagePart], calls: &[Value]) -> Vec<Value>;
    fn model_message(&self, text: &str) -> Value;
    fn body(&self, inquiry: &RequestOptions, messages: Vec<Value>) -> Value;
    fn read(&self, body: Value) -> Result<Completion, EndpointError>;

    fn header(&self, _inquiry: &RequestOptions) -> Option<(&'static str, &'static str)> {
        None
    }

    /// How many pictures a conversation may hold before the older ones are dropped.
    fn most_pictures(&self) -> usize {
        12
    }
}

pub fn of(api: ModelApi) -> &'static dyn Wire {
    match api {
        ModelApi::OpenAi => &openai::Responses,
        ModelApi::Anthropic => &anthropic::Messages,
        ModelApi::Gemini => &gemini::GenerateContent,
        _ => &chat::ChatCompletions,
    }
}

fn answered<'a>(contents: &'a [MessagePart], calls: &'a [Value]) -> impl Iterator<Item = (&'a CallAnswer, &'a Value)> {
    let answers = contents
        .iter()
        .filter_map(|content| if let MessagePart::Answer(answer) = content { Some(answer) } else { None });
    answers.zip(calls)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
