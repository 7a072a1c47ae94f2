//! Hands the browser to a person, and ends as done when they say that they have signed in.

use bucle_sdk::prelude::*;

#[derive(Default)]
struct SignIn;

impl Goal for SignIn {
    type Settings = NoSettings;
    const ORIGINS: &[&str] = &["*"];

    fn step(&mut self, page: &Page) -> Result<Action> {
        Ok(match run::last_attempt().map(|attempt| attempt.failure) {
            None => Action::hand_over("sign in"),
            Some(None) => Action::done(&()),
            Some(Some(failure)) => {
                Action::give_up(format!("nobody signed in to {:?}: {}", page.title(), failure.message))
            }
        })
    }
}

export_goal!(SignIn);
