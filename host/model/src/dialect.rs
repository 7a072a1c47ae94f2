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
}

impl Dialect {
    pub fn of(model: &Model) -> Self {
        // Ollama ignores the newer spelling, and OpenRouter can find no provider for it.
        let cap_field = if model.is_hosted_by(ModelApi::OpenAi) { "max_completion_tokens" } else { "max_tokens" };
        Self { cap_field, has_swapped_cap: model.api != ModelApi::Chat, temperature: true, format: ReplyFormat::Schema }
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
