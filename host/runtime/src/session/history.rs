//! Earlier steps, and the rule that stops a run that keeps getting nowhere.

use super::config::{Rules, SessionConfig};
use bucle_core::{Action, Attempt, Code, Ending, Limit, Message, Overview, Verb};
use std::{collections::HashMap, sync::Arc};

/// How many attempts a session with no step limit remembers.
const RECENT_ATTEMPTS: usize = 200;

pub struct History {
    /// A client decides for itself when to stop.
    is_endless: bool,
    attempts: Vec<Arc<Attempt>>,
    /// The fingerprint of the page that the last attempt began on.
    last_page: String,
    failures_in_a_row: u64,
    /// How often each action was tried on each page. Going round in circles repeats a pair too.
    tries: HashMap<String, u64>,
    max_failures: u64,
    max_tries: u64,
}

fn stuck(why: String) -> Ending {
    Code::Stuck.because(Message::at_limit(why, Limit::MaxStalls))
}

/// Waiting, and moving the focus or the caret, make progress that the page does not show.
fn may_be_repeated(verb: &Verb) -> bool {
    match verb {
        Verb::Press { key, .. } => key.ends_with("Tab") || key.contains("Arrow"),
        other => matches!(other, Verb::Wait { .. }),
    }
}

impl History {
    pub fn new(config: &SessionConfig) -> Self {
        let max_stalls = config.limits.max_stalls;
        // A first try is no stall.
        let fewest_tries = if config.rules == Rules::FirstRelease { 1 } else { 2 };
        Self {
            is_endless: config.goal.is_none(),
            attempts: Vec::new(),
            last_page: String::new(),
            failures_in_a_row: 0,
            tries: HashMap::new(),
            max_failures: max_stalls.0,
            max_tries: max_stalls.0.max(fewest_tries),
        }
    }

    pub fn attempts(&self) -> Vec<Arc<Attempt>> {
        self.attempts.clone()
    }

    /// Only the next step's page tells whether an action changed anything.
    pub fn see(&mut self, page: &Overview) {
        if let Some(last) = self.attempts.last_mut() {
            Arc::make_mut(last).changed_page = page.fingerprint != self.last_page;
        }
    }

    pub fn add(&mut self, attempt: Attempt, action: &Action, page: &Overview) -> Result<(), Ending> {
        if self.is_endless {
            self.attempts.drain(..self.attempts.len().saturating_sub(RECENT_ATTEMPTS));
        } else if !action.is_shown {
            self.count_failure(&attempt)?;
            if !may_be_repeated(&action.verb) {
                self.count_try(&attempt.summary, action, page)?;
            }
        }
        self.last_page.clone_from(&page.fingerprint);
        self.attempts.push(Arc::new(attempt));
        Ok(())
    }

    fn count_failure(&mut self, attempt: &Attempt) -> Result<(), Ending> {
        let Some(failure) = &attempt.effect.failure else {
            self.failures_in_a_row = 0;
            return Ok(());
        };
        self.failures_in_a_row += 1;
        match self.failures_in_a_row {
            count if count < self.max_failures => Ok(()),
            1 => Err(stuck(format!("a step failed, because {}", failure.message))),
            count => Err(stuck(format!("{count} steps in a row failed, the last because {}", failure.message))),
        }
    }

    fn count_try(&mut self, summary: &str, action: &Action, page: &Overview) -> Result<(), Ending> {
        // Twins differ in their place, and a page that was loaded again in nothing but its ids.
        let place = action.subject().map(|subject| (subject.bounds.x as i64, subject.bounds.y as i64));
        let tries = self.tries.entry(format!("{} {place:?} {summary}", page.fingerprint)).or_default();
        *tries += 1;
        if *tries >= self.max_tries {
            return Err(stuck(format!("the goal tried to {summary} on the same page {tries} times")));
        }
        Ok(())
    }
}
