use super::{Rect, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{fmt, ops::Not, sync::Arc};

/// An order for a screenshot.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Shot {
    pub area: Rect,
    pub marks: bool,
    /// Pixels per CSS pixel, where that is more than one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zoom: Option<f64>,
}

impl Shot {
    pub fn of(area: Rect) -> Self {
        Self { area, marks: false, zoom: None }
    }

    /// In pixels.
    pub fn size(&self) -> (u32, u32) {
        let pixels = |length: f64| (length * self.zoom.unwrap_or(1.0)).round() as u32;
        (pixels(self.area.width), pixels(self.area.height))
    }
}

impl fmt::Display for Shot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Rect { x, y, width, height } = self.area;
        let marked = if self.marks { ", marked" } else { "" };
        write!(f, "[screenshot {width}×{height} at {x},{y}{marked}]")
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PromptPart {
    Text(String),
    Image(Shot),
    /// An earlier reply of the model's, which the goal rejected.
    Reply(String),
    Answer(CallAnswer),
}

/// What came of one of a computer-use model's calls.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallAnswer {
    pub text: String,
    pub failed: bool,
    /// The page that it led to, which Gemini requires.
    pub url: String,
    pub shot: Option<Shot>,
    /// Taken when the call was answered, which may be steps before the answer is sent.
    #[serde(skip)]
    pub picture: Option<Arc<str>>,
}

/// Marks a prompt as the next message to a computer-use model. The host adds the earlier ones.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ComputerTurn {
    pub is_first: bool,
    /// The viewport's width and height.
    pub screen: (u32, u32),
}

/// A conversation as a goal wrote it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub instructions: String,
    pub parts: Vec<PromptPart>,
    pub schema: Option<Value>,
    pub temperature: Option<f64>,
    pub max_reply_tokens: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub computer: Option<ComputerTurn>,
    /// A model that takes no pictures is asked without them.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub are_pictures_optional: bool,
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
            PromptPart::Image(shot) => shot.to_string(),
            PromptPart::Reply(text) => format!("[the model replied] {text}"),
            PromptPart::Answer(CallAnswer { text, failed, url, shot, .. }) => {
                let kind = if *failed { "failed call" } else { "call" };
                let picture = shot.map(|shot| format!(" {shot}")).unwrap_or_default();
                format!("[answer to a {kind}, at {url}] {text}{picture}")
            }
        });
        std::iter::once(self.instructions.clone()).chain(parts).collect::<Vec<_>>().join("\n\n")
    }
}

/// What a computer-use model wants done, as its vendor spells it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ComputerCall {
    pub name: String,
    pub arguments: Value,
    /// Why the vendor wants a person to agree first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub safety_check: Option<String>,
}

impl fmt::Display for ComputerCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.arguments)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub truncated: bool,
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ComputerCall>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub lacked_pictures: bool,
}

impl Reply {
    /// Its text, and a line for each call.
    pub fn transcript(&self) -> String {
        let text = Some(self.text.clone()).filter(|text| !text.is_empty());
        let lines: Vec<_> = text.into_iter().chain(self.calls.iter().map(ToString::to_string)).collect();
        lines.join("\n")
    }
}
