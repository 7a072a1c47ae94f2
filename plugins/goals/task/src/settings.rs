//! What the operator can set.

use bucle_sdk::Screenshot;
use bucle_sdk::prelude::*;
use serde_json::Map;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// What to do, in plain language.
    pub instruction: String,
    /// A JSON Schema that the result must fit.
    #[serde(default)]
    pub result_schema: Option<Map<String, Value>>,
    /// The most characters of the page's outline that one prompt holds.
    #[serde(default = "default_page_budget")]
    pub page_budget: usize,
    /// Whether the model gets a screenshot. With `auto` it does, until its endpoint refuses one.
    #[serde(default)]
    pub vision: Vision,
    /// How the model gives points: in the screenshot's pixels, or in thousandths of its sides. Unless set, that goes
    /// by its name: thousandths for Gemini, Qwen3-VL and the first UI-TARS.
    #[serde(default)]
    points: Option<Points>,
    /// The most tokens in one reply, reasoning included. The host raises it if the reasoning alone uses it up.
    #[serde(default = "default_max_reply_tokens")]
    pub max_reply_tokens: u32,
    /// Before ending as done, has the model hold the page against the instruction once more. That takes a step.
    #[serde(default)]
    pub verify: bool,
}

fn default_page_budget() -> usize {
    14_000
}

fn default_max_reply_tokens() -> u32 {
    4000
}

impl Settings {
    pub fn points(&self) -> Points {
        self.points
            .unwrap_or_else(|| Points::of(&run::model_api(), &run::model_name().unwrap_or_default()))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Vision {
    #[default]
    Auto,
    Always,
    Never,
}

impl Vision {
    pub fn is_on(self) -> bool {
        self == Self::Always || self == Self::Auto && Chat::takes_pictures()
    }

    pub fn show(self, chat: Chat, picture: Screenshot) -> Chat {
        match self {
            Self::Auto => chat.screenshot_if_taken(picture),
            Self::Always => chat.screenshot(picture),
            Self::Never => chat,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Points {
    Pixels,
    Thousandths,
}

impl Points {
    fn of(api: &str, model: &str) -> Self {
        let name = model.to_lowercase().replace(['-', '_', ' '], "");
        let is_first_tars = name.contains("uitars") && !name.contains("uitars1.5");
        let is_on_grid = api == "gemini" || name.contains("gemini") || name.contains("qwen3") || is_first_tars;
        if is_on_grid { Self::Thousandths } else { Self::Pixels }
    }
}

#[cfg(test)]
mod tests {
    use super::Points;

    #[test]
    fn points_go_by_the_models_family() {
        for model in ["google/gemini-3.1-flash-lite", "Qwen/Qwen3-VL-8B-Instruct", "ui-tars-72b"] {
            assert_eq!(Points::of("chat", model), Points::Thousandths, "{model}");
        }
        for model in ["anthropic/claude-sonnet-5", "gpt-6.1-sol", "qwen2.5-vl-7b", "bytedance/ui-tars-1.5-7b"] {
            assert_eq!(Points::of("chat", model), Points::Pixels, "{model}");
        }
        assert_eq!(Points::of("gemini", "tuned-7"), Points::Thousandths);
    }
}
