//! The providers that Bucle knows by their address, and where their keys are.

use super::Model;
use bucle_core::{Error, ModelApi};

struct Provider {
    api: ModelApi,
    base_url: &'static str,
    model: &'static str,
    key_variables: &'static [&'static str],
}

const OPENROUTER: Provider = Provider {
    api: ModelApi::Chat,
    base_url: "https://openrouter.ai/api/v1",
    model: "google/gemini-3.1-flash-lite",
    key_variables: &["OPENROUTER_API_KEY"],
};

const PROVIDERS: &[Provider] = &[
    OPENROUTER,
    Provider {
        api: ModelApi::OpenAi,
        base_url: "https://api.openai.com/v1",
        model: "gpt-6.1-sol",
        key_variables: &["OPENAI_API_KEY"],
    },
    Provider {
        api: ModelApi::Anthropic,
        base_url: "https://api.anthropic.com/v1",
        model: "claude-sonnet-5-5",
        key_variables: &["ANTHROPIC_API_KEY"],
    },
    Provider {
        api: ModelApi::Gemini,
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        model: "gemini-3.8-flash",
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    },
];

impl Model {
    #[doc(hidden)]
    pub fn with_defaults(api: ModelApi, base_url: Option<&str>, name: Option<&str>) -> Result<Self, Error> {
        let usual = PROVIDERS.iter().find(|provider| provider.api == api).unwrap_or(&OPENROUTER);
        Ok(Self::new(base_url.unwrap_or(usual.base_url), name.unwrap_or(usual.model))?.api(api))
    }

    fn provider(&self) -> Option<&'static Provider> {
        let origin = format!("{}/", self.base.origin().ascii_serialization());
        PROVIDERS.iter().find(|provider| provider.base_url.starts_with(&origin))
    }

    /// Whether the endpoint belongs to the maker of an API, whichever one it is asked in.
    pub(super) fn is_hosted_by(&self, api: ModelApi) -> bool {
        self.provider().is_some_and(|provider| provider.api == api)
    }

    pub(super) fn is_at_openrouter(&self) -> bool {
        self.is_hosted_by(OPENROUTER.api)
    }

    /// A provider's own variable is read for its own origin alone. None if a provider would get no credential.
    #[doc(hidden)]
    pub fn with_key_from(self, variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let provider = self.provider();
        let own_variables = provider.iter().flat_map(|provider| provider.key_variables);
        let key = ["BUCLE_MODEL_KEY"].iter().chain(own_variables).find_map(|name| variable(name));
        match key {
            Some(key) => Some(self.key(key)),
            None => (provider.is_none() || !self.headers.is_empty()).then_some(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use secrecy::ExposeSecret;

    #[test]
    fn a_providers_key_goes_to_its_own_origin_only() {
        let all_but_ours = |name: &str| (name != "BUCLE_MODEL_KEY").then(|| name.to_owned());
        for (api, url, key) in [
            (ModelApi::Chat, None, Some("OPENROUTER_API_KEY")),
            (ModelApi::OpenAi, None, Some("OPENAI_API_KEY")),
            (ModelApi::Anthropic, None, Some("ANTHROPIC_API_KEY")),
            (ModelApi::Gemini, None, Some("GEMINI_API_KEY")),
            (ModelApi::Chat, Some("https://api.anthropic.com/v1"), Some("ANTHROPIC_API_KEY")),
            (ModelApi::OpenAi, Some("https://openrouter.ai/api/v1"), Some("OPENROUTER_API_KEY")),
            (ModelApi::OpenAi, Some("http://api.openai.com/v1"), None),
            (ModelApi::OpenAi, Some("https://api.openai.co/v1"), None),
            (ModelApi::OpenAi, Some("https://api.openai.com.example/v1"), None),
            (ModelApi::Anthropic, Some("https://api.anthropic.com:8443/v1"), None),
        ] {
            let model = Model::with_defaults(api, url, None).unwrap().with_key_from(all_but_ours).unwrap();
            assert_eq!(model.key.as_ref().map(ExposeSecret::expose_secret), key, "{url:?}");
        }
        assert!(
            Model::with_defaults(ModelApi::Gemini, None, None)
                .unwrap()
                .with_key_from(|_| None)
                .is_none()
        );
    }
}
