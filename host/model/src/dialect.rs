//! Which optional fields an endpoint takes.

use super::Model;
use super::error::EndpointError;
use bucle_core::{ModelApi, Prompt};

const SCHEMA_WORDS: &[&str] =
    &["response_format", "schema", "json_object", "structured output", "output_config.format", "text.format"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ReplyFormat {
    Schema,
    JsonObject,
    Plain,
}

/// Each refusal changes it for the rest of the run, so no field is refused twice. Another run starts afresh: what was
/// refused may have been this goal's own schema.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Dialect {
    /// For chat completions.
    pub cap_field: &'static str,
    has_swapped_cap: bool,
    pub temperature: bool,
    pub format: ReplyFormat,
    /// For OpenAI's Responses: whether a picture can be kept at its own size.
    pub original_detail: bool,
}

/// From a name such as `openai/gpt-5.4-mini`, for the family `gpt-`.
fn version_of(model: &str, family: &str) -> Option<(u32, u32)> {
    let (_, rest) = model.split_once(family)?;
    let number = rest.split(|letter: char| !letter.is_ascii_digit() && letter != '.').next()?;
    let (major, minor) = number.split_once('.').unwrap_or((number, "0"));
    Some((major.parse().ok()?, minor.parse().ok()?))
}

impl Dialect {
    pub fn of(model: &Model) -> Self {
        // Ollama ignores the newer spelling, and OpenRouter can find no provider for it.
        let cap_field = if model.is_hosted_by(ModelApi::OpenAi) { "max_completion_tokens" } else { "max_tokens" };
        let name = model.name.to_lowercase();
        Self {
            cap_field,
            has_swapped_cap: model.api != ModelApi::Chat,
            // From version 3, Google warns that a low one makes its models loop.
            temperature: version_of(&name, "gemini-").is_none_or(|version| version < (3, 0)),
            format: ReplyFormat::Schema,
            original_detail: model.api == ModelApi::OpenAi
                && version_of(&name, "gpt-").is_none_or(|version| version >= (5, 4)),
        }
    }

    /// The dialect to try next, if the fault names a field that this request held.
    pub fn without_refused_field(self, fault: &EndpointError, prompt: &Prompt) -> Option<Self> {
        let complaint = format!("{} {}", fault.message, fault.detail).to_lowercase();
        let names = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        let refuses =
            names(&["support", "unknown", "unrecognized", "not permitted", "not allowed", "deprecated", "instead"]);
        if !matches!(fault.status, 400 | 422) {
            None
        } else if names(&[self.cap_field]) && refuses && !self.has_swapped_cap {
            let cap_field = if self.cap_field == "max_tokens" { "max_completion_tokens" } else { "max_tokens" };
            Some(Self { cap_field, has_swapped_cap: true, ..self })
        } else if names(&["temperature"]) && self.temperature && prompt.temperature.is_some() {
            Some(Self { temperature: false, ..self })
        } else if names(&["detail"]) && names(&["original"]) && self.original_detail {
            Some(Self { original_detail: false, ..self })
        } else if names(SCHEMA_WORDS) && prompt.schema.is_some() {
            match self.format {
                ReplyFormat::Schema if names(&["json_schema"]) => {
                    Some(Self { format: ReplyFormat::JsonObject, ..self })
                }
                ReplyFormat::Schema | ReplyFormat::JsonObject => Some(Self { format: ReplyFormat::Plain, ..self }),
                ReplyFormat::Plain => None,
            }
        } else {
            None
        }
    }
}
