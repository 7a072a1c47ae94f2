//! Ends the run when a URL or a text appears.

use bucle_sdk::prelude::*;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Ending {
    #[default]
    Finish,
    Halt,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct StopWhen {
    /// Part of the URL to look for.
    url: Option<String>,
    /// Visible text to look for, in any letter case. If `url` is set too, both must match.
    text: Option<String>,
    /// Whether a match ends the run as done or as stopped.
    then: Ending,
    /// Refuses the goal's own `done` until there is a match.
    required: bool,
}

impl Policy for StopWhen {
    type Settings = Self;
    const ACTIONS: &[&str] = &["*"];

    fn configure(&mut self, settings: Self) -> Result<()> {
        *self = settings;
        match self.url.iter().chain(&self.text).any(|wanted| !wanted.trim().is_empty()) {
            true => Ok(()),
            false => Err(Error::new("set `url`, `text` or both")),
        }
    }

    fn check(&self, page: &Page, action: &Action) -> Result<Verdict> {
        let plain = |text: &str| text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
        let matches = self.url.as_ref().is_none_or(|url| page.url().contains(url))
            && self.text.as_ref().is_none_or(|text| plain(&page.text()).contains(&plain(text)));
        let wanted: Vec<_> = self.url.iter().chain(&self.text).map(|wanted| format!("{wanted:?}")).collect();
        let wanted = wanted.join(" with ");
        let is_done = action.kind() == "done";
        Ok(match self.then {
            Ending::Halt if matches => Verdict::halt(format!("the page shows {wanted}")),
            // The goal's own result is kept, and other policies can still refuse it.
            Ending::Finish if matches && !is_done => Verdict::finish(&json!({"url": page.url()})),
            _ if !matches && self.required && is_done => Verdict::deny(format!("the page does not show {wanted} yet")),
            _ => Verdict::allow(),
        })
    }
}

export_policy!(StopWhen);
