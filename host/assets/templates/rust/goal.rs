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
        let text = page.text();
        Ok(Action::done(&json!({"title": page.title(), "first_line": first_line(&text)})))
    }
}

fn first_line(text: &str) -> &str {
    text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default()
}

export_goal!(Title);

#[test]
fn blank_lines_do_not_count() {
    assert_eq!(first_line("\n  \n Hello\nworld"), "Hello");
}
