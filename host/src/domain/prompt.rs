use super::{Rect, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An order for a screenshot.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Shot {
    pub area: Rect,
    pub marks: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PromptPart {
    Text(String),
    Image(Shot),
    /// An earlier reply of the model's, which the goal rejected.
    Reply(String),
}

/// A conversation as a goal wrote it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub instructions: String,
    pub parts: Vec<PromptPart>,
    pub schema: Option<Value>,
    pub temperature: Option<f64>,
    pub max_reply_tokens: Option<u32>,
}

impl Prompt {
    pub fn shots(&self) -> impl Iterator<Item = &Shot> {
        self.parts
            .iter()
            .filter_map(|part| if let PromptPart::Image(shot) = part { Some(shot) } else { None })
    }

    /// The transcript, and the schema, which can carry text as well.
    pub fn all_text(&self) -> String {
        let schema = self.schema.as_ref().map(|schema| format!("\n\n{schema}"));
        self.transcript() + &schema.unwrap_or_default()
    }

    /// The conversation for a person to read.
    pub fn transcript(&self) -> String {
        let parts = self.parts.iter().map(|part| match part {
            PromptPart::Text(text) => text.clone(),
            PromptPart::Image(Shot { area, marks }) => {
                let marked = if *marks { ", marked" } else { "" };
                format!("[screenshot {}×{} at {},{}{marked}]", area.width, area.height, area.x, area.y)
            }
            PromptPart::Reply(text) => format!("[the model replied] {text}"),
        });
        std::iter::once(self.instructions.clone()).chain(parts).collect::<Vec<_>>().join("\n\n")
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub truncated: bool,
    pub usage: Usage,
}
