//! Earlier steps, and the rule that stops a run that keeps getting nowhere.

use crate::domain::{Action, Attempt, Code, Count, Deed, Effect, Ending, Overview};
use crate::text::clip;
use std::{collections::HashMap, sync::Arc};

#[derive(Default)]
pub struct History {
    attempts: Vec<Arc<Attempt>>,
    /// The page that the last attempt began on.
    last_page: String,
    failures_in_a_row: u64,
    /// How often each action was tried on each page. Going round in circles repeats a pair too.
    tried: HashMap<String, u64>,
}

impl History {
    pub fn attempts(&self) -> Vec<Arc<Attempt>> {
        self.attempts.clone()
    }

    /// Only the next step's page tells whether an action changed anything.
    pub fn see(&mut self, page: &Overview) {
        if let Some(last) = self.attempts.last_mut() {
            Arc::make_mut(last).changed_page = page.fingerprint != self.last_page;
        }
    }

    pub fn add(&mut self, action: &Action, page: &Overview, effect: Effect, max_stalls: Count) -> Result<(), Ending> {
        let stuck = |why: String| Err(Code::Stuck.because(format!("{why}; --max-stalls allows more")));
        let summary = action.to_string();
        self.failures_in_a_row = if effect.failure.is_some() { self.failures_in_a_row + 1 } else { 0 };
        if let Some(failure) = effect.failure.as_ref().filter(|_| self.failures_in_a_row >= max_stalls.0) {
            return stuck(format!("{max_stalls} steps in a row failed, the last because {}", failure.message));
        }
        // Waiting, and moving the focus or the caret, make progress that the page does not show.
        let is_patient = match &action.deed {
            Deed::Press { key } => key.ends_with("Tab") || key.contains("Arrow"),
            deed => matches!(deed, Deed::Wait { .. }),
        };
        // Twins differ in their place, and a page that was loaded again in nothing but its ids.
        let place = action.subject().map(|subject| (subject.bounds.x as i64, subject.bounds.y as i64));
        let repeats = self.tried.entry(format!("{} {place:?} {summary}", page.fingerprint)).or_default();
        *repeats += u64::from(!is_patient);
        if *repeats >= max_stalls.0 {
            return stuck(format!("the goal tried to {summary} on the same page {max_stalls} times"));
        }
        self.last_page.clone_from(&page.fingerprint);
        let (kind, url) = (action.deed.kind(), clip(&page.url, 4000));
        self.attempts.push(Arc::new(Attempt { kind, summary, url, effect, changed_page: false }));
        Ok(())
    }
}
