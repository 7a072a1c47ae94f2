//! What the operator can set.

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
    /// How the model gives points: in the screenshot's pixels, or in thousandths of its sides, as Gemini does.
    #[serde(default)]
    pub points: Points,
    /// Before ending as done, has the model hold the page against the instruction once more. That takes a step.
    #[serde(default)]
    pub verify: bool,
}

fn default_page_budget() -> usize {
    14_000
}

#[derive(Default, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Points {
    #[default]
    Pixels,
    Thousandths,
}
