use bucle_sdk::prelude::*;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// A link to follow before reporting.
    follow: Option<String>,
}

#[derive(Default)]
struct Title {
    settings: Settings,
}

impl Goal for Title {
    type Settings = Settings;

    fn configure(&mut self, settings: Settings) -> Result<()> {
        self.settings = settings;
        Ok(())
    }

    fn step(&mut self, page: &Page) -> Result<Action> {
        if let Some(link) = self.settings.follow.take() {
            return Ok(Action::click(&page.clickable(&link)?));
        }
        if let Some(failure) = run::last_attempt().and_then(|last| last.failure) {
            return Ok(Action::give_up(failure.message));
        }
        let text = page.text();
        let first_line = text.trim().lines().next().unwrap_or_default();
        Ok(Action::done(&json!({"title": page.title(), "first_line": first_line})))
    }
}

export_goal!(Title);
