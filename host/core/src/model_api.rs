//! The protocols in which a model can be asked, and the pictures that each takes.

use serde::{Deserialize, Serialize};
use std::fmt;

/// The protocol of a model's endpoint.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ModelApi {
    /// OpenAI-compatible chat completions, which most gateways and local servers speak.
    #[default]
    Chat,
    /// OpenAI's Responses API.
    OpenAi,
    /// Anthropic's Messages API.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
}

impl fmt::Display for ModelApi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The forms of Anthropic's computer tool. Each model takes only some of them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ClaudeTool {
    January2025,
    November2025,
    Toolset,
}

impl ClaudeTool {
    /// A name that is not known is taken for a newer model's.
    pub fn of(model: &str) -> Self {
        match ClaudeVersion::of(model) {
            Some(ClaudeVersion { is_opus: true, number: (4, 5..=7) }) => Self::November2025,
            Some(ClaudeVersion { number: (4, 6..=7), .. }) => Self::November2025,
            Some(ClaudeVersion { number, .. }) if number <= (4, 5) => Self::January2025,
            _ => Self::Toolset,
        }
    }
}

struct ClaudeVersion {
    is_opus: bool,
    number: (u32, u32),
}

impl ClaudeVersion {
    /// From a name such as `claude-sonnet-4-5-20250929`.
    fn of(model: &str) -> Option<Self> {
        let name = model.to_lowercase();
        let (_, rest) = name.split_once("claude")?;
        let words = rest.split(|letter: char| !letter.is_ascii_alphanumeric());
        let mut numbers = words.filter(|word| word.len() <= 2).filter_map(|word| word.parse().ok());
        let number = (numbers.next()?, numbers.next().unwrap_or(0));
        Some(Self { is_opus: rest.contains("opus"), number })
    }
}

/// A vendor refuses a larger picture, or shrinks it without saying so, which would shift every point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PictureLimits {
    side: u32,
    patch_side: u32,
    patches: u32,
}

impl PictureLimits {
    pub fn of(api: ModelApi, model: &str) -> Option<Self> {
        let is_small_claude = || ClaudeVersion::of(model).is_some_and(|version| version.number < (4, 7));
        match api {
            ModelApi::OpenAi => Some(Self { side: 6000, patch_side: 32, patches: 10_000 }),
            ModelApi::Anthropic if is_small_claude() => Some(Self { side: 1568, patch_side: 28, patches: 1568 }),
            // A side may have 2,576 pixels only while the request holds at most 20 pictures.
            ModelApi::Anthropic => Some(Self { side: 2000, patch_side: 28, patches: 4784 }),
            ModelApi::Chat | ModelApi::Gemini => None,
        }
    }

    /// The largest size of the same shape that is within the limits.
    pub fn fit(self, (width, height): (u32, u32)) -> (u32, u32) {
        let longest = width.max(height).max(1);
        let with_longest = |side: u32| {
            let scaled = |length: u32| (u64::from(length) * u64::from(side) / u64::from(longest)).max(1) as u32;
            (scaled(width), scaled(height))
        };
        let fits = |&(width, height): &(u32, u32)| {
            width.div_ceil(self.patch_side) * height.div_ceil(self.patch_side) <= self.patches
        };
        let mut sizes = (1..=longest.min(self.side)).rev().map(with_longest);
        sizes.find(fits).unwrap_or((1, 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_claude_gets_a_tool_that_it_takes() {
        for (model, tool) in [
            ("claude-sonnet-4-5-20250929", ClaudeTool::January2025),
            ("claude-haiku-4-5", ClaudeTool::January2025),
            ("claude-sonnet-4-20250514", ClaudeTool::January2025),
            ("claude-opus-4-5", ClaudeTool::November2025),
            ("us.anthropic.claude-sonnet-4-6-v1:0", ClaudeTool::November2025),
            ("claude-opus-4-8", ClaudeTool::Toolset),
            ("claude-sonnet-5", ClaudeTool::Toolset),
            ("my-deployment", ClaudeTool::Toolset),
        ] {
            assert_eq!(ClaudeTool::of(model), tool, "{model}");
        }
    }

    #[test]
    fn only_a_picture_beyond_the_limits_is_shrunk() {
        let fit = |model, size| PictureLimits::of(ModelApi::Anthropic, model).unwrap().fit(size);
        assert_eq!(fit("claude-sonnet-4-5", (1280, 900)), (1280, 900));
        assert_eq!(fit("claude-sonnet-4-5", (1920, 1080)), (1456, 819));
        assert_eq!(fit("claude-sonnet-5-5", (1920, 1080)), (1920, 1080));
        assert_eq!(fit("claude-sonnet-5-5", (1280, 4000)), (640, 2000));
    }
}
