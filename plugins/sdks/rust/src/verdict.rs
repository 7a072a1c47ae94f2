use crate::bindings::verdicts;
use serde::Serialize;
use std::fmt::Display;

/// What a policy says. When policies differ, the strongest wins: halt, finish, deny, escalate, allow.
#[derive(Debug)]
pub struct Verdict(pub(crate) verdicts::Verdict);

impl Verdict {
    /// Has no objection.
    pub fn allow() -> Self {
        Self(verdicts::Verdict::allow())
    }

    /// Leaves the decision to a person.
    pub fn escalate(why: impl Display) -> Self {
        Self(verdicts::Verdict::escalate(&why.to_string()))
    }

    /// Refuses this action. The goal sees `why` in its history, and the run goes on.
    pub fn deny(why: impl Display) -> Self {
        Self(verdicts::Verdict::deny(&why.to_string()))
    }

    /// Otherwise it allows.
    pub fn deny_if(condition: bool, why: impl Display) -> Self {
        if condition { Self::deny(why) } else { Self::allow() }
    }

    /// Otherwise it allows.
    pub fn escalate_if(condition: bool, why: impl Display) -> Self {
        if condition { Self::escalate(why) } else { Self::allow() }
    }

    /// Ends the run as done.
    ///
    /// # Panics
    /// If `output` has no JSON form.
    pub fn finish(output: &(impl Serialize + ?Sized)) -> Self {
        Self(verdicts::Verdict::finish(&crate::action::output_json(output)))
    }

    /// Ends the run as stopped.
    pub fn halt(why: impl Display) -> Self {
        Self(verdicts::Verdict::halt(&why.to_string()))
    }
}
