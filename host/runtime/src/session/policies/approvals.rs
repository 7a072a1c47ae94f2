//! Asks a person about what the policies have escalated.

use super::PolicyEngine;
use crate::session::parts::SessionParts;
use bucle_core::text::clip;
use bucle_core::{Action, Escalation, Event, Failure, FailureCode, Fix, Message};
use bucle_sandbox::Refusable;

/// The topic of a hand-over's escalation.
pub const HAND_OVER: &str = "hand-over";

/// The policies' reasons, by who has to answer them.
#[derive(Default)]
pub struct Concerns {
    pub of_operator: Vec<String>,
    pub of_user: Vec<String>,
}

impl Concerns {
    pub fn for_user(why: String) -> Self {
        Self { of_user: vec![why], ..Self::default() }
    }

    pub fn add(&mut self, why: String, for_operator: bool) {
        let known = if for_operator { &mut self.of_operator } else { &mut self.of_user };
        known.extend((!known.contains(&why)).then_some(why));
    }

    pub fn is_empty(&self) -> bool {
        self.of_operator.is_empty() && self.of_user.is_empty()
    }
}

impl PolicyEngine {
    pub(super) async fn approve_action(&self, action: &Action, topic: Option<String>, why: &Concerns) -> Refusable<()> {
        let origin = match action.subject() {
            Some(subject) => subject.origin.clone(),
            None => clip(&self.parts.boundary.overview().await?.url, 200),
        };
        self.approve(action.in_full(), origin, topic, why).await
    }

    /// To an approver it is one more question, which the person answers when they have done their part.
    pub async fn hand_over(&self, why: &str) -> Refusable<()> {
        if !self.parts.config.provided.can_hand_over {
            let refusal = Message::with_fix("nobody is watching this browser", Fix::ShowBrowser);
            return Ok(Err(Failure::new(FailureCode::Refused, refusal)));
        }
        let page = clip(&self.parts.boundary.overview().await?.url, 200);
        let advice = "Do that in the browser's window, and allow it once you have finished";
        self.approve(
            format!("hand the browser over to you: {why}"),
            page,
            Some(HAND_OVER.into()),
            &Concerns::for_user(advice.into()),
        )
        .await
    }

    /// Neither a server's operator nor its tenant can answer for the other.
    pub(super) async fn approve(
        &self,
        summary: String,
        origin: String,
        topic: Option<String>,
        why: &Concerns,
    ) -> Refusable<()> {
        let for_operator = Some(format!("{}-operator", topic.as_deref().unwrap_or("action")));
        for (reasons, topic, is_operator) in [(&why.of_operator, for_operator, true), (&why.of_user, topic, false)] {
            if !reasons.is_empty()
                && let Err(refusal) =
                    self.ask(summary.clone(), origin.clone(), topic, reasons.join("; "), is_operator).await?
            {
                return Ok(Err(refusal));
            }
        }
        Ok(Ok(()))
    }

    /// No answer in time is a no.
    async fn ask(
        &self,
        mut summary: String,
        origin: String,
        topic: Option<String>,
        why: String,
        for_operator: bool,
    ) -> Refusable<()> {
        let SessionParts { config, log, decisions, .. } = &*self.parts;
        let mut escalations = self.escalations.lock().await;
        *escalations += 1;
        let number = *escalations;
        config.masker.mask_distinctive_in_place(&mut summary);
        let masked_why = config.masker.mask_distinctive(&why).into();
        let escalation = Escalation::new(log.step(), number, summary.clone(), origin.clone(), masked_why, for_operator);
        log.record(Event::Escalation { summary, origin, why: why.clone(), number, for_operator })
            .await?;
        let asking = decisions.approve(&escalation, topic.as_deref());
        let answer = tokio::time::timeout(config.limits.approval_timeout.0, asking).await;
        let timed_out = answer.is_err();
        let approved = answer.unwrap_or(Ok(false))?;
        log.record(Event::Approval { approved, topic, timed_out }).await?;
        let whose = if for_operator { "the operator's" } else { "a person's" };
        let refusal = format!("this needed {whose} approval, and did not get it ({why})");
        Ok(if approved { Ok(()) } else { Err(Failure::new(FailureCode::NotApproved, refusal)) })
    }
}
