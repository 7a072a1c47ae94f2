//! A script that sends a field's text may take it in only after a pause in the typing, as rich editors do. Until then
//! the field shows the text, and the form would go out without it. So what could send the form waits out that pause.

use super::Tabs;
use bucle_core::Verb;
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

/// A page that took longer would lose a quick person's text too.
const PAUSE: Duration = Duration::from_millis(600);

/// When text was typed that a script has to pass on, and may not have yet.
#[derive(Default)]
pub(super) struct Debounces(Vec<Instant>);

impl Debounces {
    /// The page has set no timer for what was typed in that time.
    pub(super) fn rule_out(&mut self, from: Instant, to: Instant) {
        self.0.retain(|typed| !(from..=to).contains(typed));
    }
}

impl Tabs {
    /// To be called after typing into a field that the browser does not send by itself.
    pub fn expect_debounce(&self) {
        let typed = &mut self.state().debounces.0;
        typed.retain(|earlier| earlier.elapsed() < PAUSE);
        typed.push(Instant::now());
    }

    /// To be called before each action.
    pub async fn wait_out_debounce(&self, verb: &Verb) {
        let Some(last) = self.state().debounces.0.last().copied() else { return };
        if !matches!(verb, Verb::Type { .. } | Verb::Scroll { .. } | Verb::Wait { .. }) && last.elapsed() < PAUSE {
            tracing::debug!("the page may still have to take in what was typed");
            let _ = timeout_at(last + PAUSE, self.until(|state| state.debounces.0.is_empty().then_some(()))).await;
        }
    }
}
