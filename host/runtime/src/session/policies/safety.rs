//! A vendor's safety checks. The host tells a vendor that a person agreed whenever it answers a flagged call, so the
//! run must not get that far unless one did.

use super::PolicyEngine;
use super::approvals::Concerns;
use bucle_core::text::{clip, one_line};
use bucle_core::{Action, Code, ComputerCall, Ending, Verb, lock};

const MAX_REASON: usize = 1000;

impl PolicyEngine {
    pub fn note_safety_checks(&self, calls: &[ComputerCall]) {
        *lock(&self.flagged_calls) = calls.iter().filter(|call| call.safety_check.is_some()).cloned().collect();
    }

    /// Called before each action and each message. With an action, the person also sees the element that it is for.
    pub async fn settle_safety_checks(&self, next: Option<&Action>) -> Result<(), Ending> {
        if next.is_some_and(|action| matches!(action.verb, Verb::Skip { .. } | Verb::GiveUp { .. })) {
            return Ok(());
        }
        let flagged = std::mem::take(&mut *lock(&self.flagged_calls));
        if flagged.is_empty() {
            return Ok(());
        }
        let calls: Vec<_> = flagged.iter().map(ToString::to_string).collect();
        let mut summary = format!("the model's call {}", calls.join(", then "));
        if let Some(action) = next {
            summary = format!("{}, and the rest of {summary}", action.in_full());
        }
        let origin = match next.and_then(Action::subject) {
            Some(subject) => subject.origin.clone(),
            None => clip(&self.parts.boundary.overview().await?.url, 200),
        };
        let reasons: Vec<_> = flagged.iter().filter_map(|call| call.safety_check.as_deref()).collect();
        let why = format!("the model's vendor: {}", one_line(&reasons.join("; "), MAX_REASON));
        let topic = if next.is_some() { "safety-of-action" } else { "safety-of-message" };
        let answer = self.approve(summary, origin, Some(topic.into()), &Concerns::for_user(why)).await?;
        answer.map_err(|refusal| Code::Halted.because(refusal.message))
    }
}
