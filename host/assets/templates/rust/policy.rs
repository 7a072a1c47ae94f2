use bucle_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Avoid {
    /// No element with this word in its name may be used.
    word: String,
}

impl Default for Avoid {
    fn default() -> Self {
        Self { word: "delete".into() }
    }
}

impl Policy for Avoid {
    type Settings = Self;
    // The host denies every kind of action that is not listed here.
    const ACTIONS: &[&str] = &["click", "type", "select", "scroll", "back", "wait", "skip", "done", "give-up"];

    fn configure(&mut self, settings: Self) -> Result<()> {
        *self = settings;
        Ok(())
    }

    fn check(&self, _page: &Page, action: &Action) -> Result<Verdict> {
        let name = action.target().map(|target| target.name()).unwrap_or_default();
        let has_word = name.to_lowercase().contains(&self.word.to_lowercase());
        Ok(Verdict::deny_if(has_word, format!("{name:?} is off limits")))
    }
}

export_policy!(Avoid);
