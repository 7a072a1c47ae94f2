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
        Ok(match action.target().map(|target| target.name()) {
            Some(name) if mentions(&name, &self.word) => Verdict::deny(format!("{name:?} is off limits")),
            _ => Verdict::allow(),
        })
    }
}

fn mentions(name: &str, word: &str) -> bool {
    name.to_lowercase().contains(&word.to_lowercase())
}

export_policy!(Avoid);

#[test]
fn letter_case_does_not_matter() {
    assert!(mentions("Delete account", "delete"));
    assert!(!mentions("Save", "delete"));
}
