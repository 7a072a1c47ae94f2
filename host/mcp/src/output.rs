//! The result of a tool call.

use bucle_core::Ending;
use serde_json::{Value, json};
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct ToolOutput {
    /// The host's own words. They come first and apart, so that a page cannot pass for them.
    pub lines: Vec<String>,
    /// The words of a page or a download.
    pub content: String,
    /// A PNG in base64.
    pub picture: Option<Arc<str>>,
    pub is_error: bool,
    pub may_have_written: bool,
}

impl ToolOutput {
    pub fn error(why: impl Into<String>) -> Self {
        let mut output = Self::default();
        output.fail(why);
        output
    }

    pub fn say(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    pub fn fail(&mut self, why: impl Into<String>) {
        self.say(why);
        self.is_error = true;
    }

    pub fn texts(&self) -> Vec<String> {
        [self.lines.join("\n"), self.content.clone()]
            .into_iter()
            .filter(|text| !text.is_empty())
            .collect()
    }

    pub fn to_result(&self) -> Value {
        let texts = self.texts().into_iter().map(|text| json!({"type": "text", "text": text}));
        let picture = self
            .picture
            .iter()
            .map(|png| json!({"type": "image", "mimeType": "image/png", "data": png}));
        json!({"content": Value::from_iter(texts.chain(picture)), "isError": self.is_error})
    }
}

/// Why a tool stopped short.
pub enum ToolFault {
    /// The conversation goes on.
    Failed(String),
    Ended(Ending),
}

impl From<Ending> for ToolFault {
    fn from(ending: Ending) -> Self {
        Self::Ended(ending)
    }
}

impl From<String> for ToolFault {
    fn from(why: String) -> Self {
        Self::Failed(why)
    }
}

impl From<&str> for ToolFault {
    fn from(why: &str) -> Self {
        Self::Failed(why.into())
    }
}

pub type ToolResult<T = ()> = Result<T, ToolFault>;
