//! Puts actions and outflows before the policies, and before a person where one of them asks for that.

mod check;
mod fates;
mod input;
mod outflows;
mod safety;

use super::config::Rules;
use super::lesson::PermitLesson;
use super::parts::SessionParts;
use bucle_core::text::clip;
use bucle_core::{
    Action, Code, ComputerCall, Ending, Escalation, Event, Failure, FailureCode, Fix, Message, Topic, Verb, Verdict,
    lock,
};
use bucle_sandbox::Refusable;
use check::LoadedPolicy;
use fates::SentWrites;
use input::{PolicyInput, Subject};
use outflows::OutflowLedger;
use serde_json::Value;
use std::sync::{Arc, Mutex};

pub struct PolicyEngine {
    parts: Arc<SessionParts>,
    policies: Vec<LoadedPolicy>,
    /// How many escalations there have been. It is held during one, since a person answers one at a time.
    escalations: tokio::sync::Mutex<u32>,
    accounts: Mutex<OutflowLedger>,
    /// Those of the model's last calls that its vendor wants a person to agree to, until one has.
    flagged_calls: Mutex<Vec<ComputerCall>>,
    sent_writes: Mutex<SentWrites>,
    lesson: Mutex<Option<PermitLesson>>,
}

/// An enforced verdict.
struct Vote<'a> {
    policy: &'a LoadedPolicy,
    verdict: Verdict,
}

/// What the strongest verdicts come to, short of a halt.
enum Decision<'a> {
    Allowed,
    ForAPerson { why: String },
    Denied(Failure),
    Finished { by: &'a LoadedPolicy, output: Value },
}

fn rule(votes: Vec<Vote>) -> Result<Decision, Ending> {
    let strongest = votes.iter().map(|vote| vote.verdict.rank()).max();
    let mut concerns = Vec::new();
    for Vote { policy, verdict } in votes.into_iter().filter(|vote| Some(vote.verdict.rank()) == strongest) {
        let said = |why: String| format!("{}: {why}", policy.setup.name());
        match verdict {
            Verdict::Halt { why } => return Err(Code::Halted.because(said(why))),
            Verdict::Finish { output } => return Ok(Decision::Finished { by: policy, output }),
            Verdict::Deny { why } => return Ok(Decision::Denied(Failure::new(FailureCode::Denied, said(why)))),
            Verdict::Escalate { why } => concerns.push(said(why)),
            Verdict::Allow | Verdict::Unanswerable { .. } => {}
        }
    }
    concerns.dedup();
    Ok(if concerns.is_empty() { Decision::Allowed } else { Decision::ForAPerson { why: concerns.join("; ") } })
}

impl PolicyEngine {
    pub fn new(parts: Arc<SessionParts>, lesson: Option<PermitLesson>) -> Self {
        let loaded = (1..)
            .zip(&parts.config.policies)
            .map(|(slot, setup)| LoadedPolicy::new(slot, setup.clone()));
        Self {
            policies: loaded.collect(),
            parts,
            escalations: Default::default(),
            accounts: Mutex::default(),
            flagged_calls: Mutex::default(),
            sent_writes: Mutex::default(),
            lesson: Mutex::new(lesson),
        }
    }

    /// A policy that ends the run does so through the outer error.
    pub async fn judge_action(&self, action: &Action) -> Refusable<()> {
        let mut votes = self.collect_verdicts(&self.input_for(action, None)).await?;
        if let Some(click) = self.click_made_by(action) {
            votes.extend(self.collect_verdicts(&self.input_for(&click, Some("click"))).await?);
        }
        let needs_approval = match rule(votes)? {
            Decision::Allowed => false,
            Decision::Denied(refusal) => return Ok(Err(refusal)),
            Decision::Finished { by, output } => return self.finish(by, output).await.map(Err),
            Decision::ForAPerson { why } => match self.approve_action(action, None, why).await? {
                Ok(()) => true,
                refused => return Ok(refused),
            },
        };
        self.settle_safety_checks(Some(action)).await?;
        lock(&self.accounts).follow(action, needs_approval);
        Ok(Ok(()))
    }

    /// Anything but a file field is clicked, to see whether it asks for a file.
    fn click_made_by(&self, action: &Action) -> Option<Action> {
        let clicks = matches!(action.verb, Verb::Upload { .. }) && !action.subject()?.is_file_field();
        let verb = Verb::click(None);
        (clicks && self.parts.config.rules == Rules::Current).then(|| Action { verb, ..action.clone() })
    }

    /// Ends the run as done, unless the other policies would refuse the goal that result.
    async fn finish(&self, finisher: &LoadedPolicy, output: Value) -> Result<Failure, Ending> {
        let name = finisher.setup.name();
        let done = Verb::Done { output: output.clone(), verified: false }.into();
        let input = PolicyInput { except: Some(finisher.slot), ..self.input_for(&done, Some("finish")) };
        let mut votes =
            if self.parts.config.rules == Rules::Current { self.collect_verdicts(&input).await? } else { Vec::new() };
        // Another policy that would finish too has no objection, and must not drown one out.
        votes.retain(|vote| !matches!(vote.verdict, Verdict::Finish { .. }));
        let verdict = match rule(votes)? {
            Decision::Denied(refusal) => Err(refusal),
            Decision::ForAPerson { why } => self.approve_action(&done, input.key(), why).await?,
            Decision::Allowed | Decision::Finished { .. } => Ok(()),
        };
        match verdict {
            Ok(()) => Err(Ending { output: Box::new(output), ..Code::Done.because(format!("finished by {name}")) }),
            Err(Failure { code, message }) => {
                Ok(Failure::new(code, message.after(format!("{name} would end the run here, which was refused: "))))
            }
        }
    }

    fn input_for<'a>(&self, action: &'a Action, key: Option<&str>) -> PolicyInput<'a> {
        PolicyInput {
            subject: Subject::Action(action),
            topic: key.map(|key| Topic { key: key.into(), summary: format!("the {key}"), outflow: None }),
            origins_read: self.parts.boundary.origins_read(),
            except: None,
            credentials: Default::default(),
        }
    }

    async fn collect_verdicts(&self, input: &PolicyInput<'_>) -> Result<Vec<Vote<'_>>, Ending> {
        let mut votes = Vec::new();
        for policy in self.policies.iter().filter(|policy| policy.applies_to(input)) {
            let verdict = policy.judge(&self.parts, input).await?;
            if !policy.setup.monitor {
                votes.push(Vote { policy, verdict });
            }
        }
        Ok(votes)
    }

    async fn approve_action(&self, action: &Action, topic: Option<String>, why: String) -> Refusable<()> {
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
        self.approve(format!("hand the browser over to you: {why}"), page, Some("hand-over".into()), advice.into())
            .await
    }

    /// Asks a person. No answer in time is a no.
    async fn approve(&self, mut summary: String, origin: String, topic: Option<String>, why: String) -> Refusable<()> {
        let SessionParts { config, log, decisions, .. } = &*self.parts;
        let mut escalations = self.escalations.lock().await;
        *escalations += 1;
        let number = *escalations;
        config.masker.mask_distinctive_in_place(&mut summary);
        let masked_why = config.masker.mask_distinctive(&why).into();
        let escalation = Escalation::new(log.step(), number, summary.clone(), origin.clone(), masked_why);
        log.record(Event::Escalation { summary, origin, why: why.clone(), number }).await?;
        let asking = decisions.approve(&escalation, topic.as_deref());
        let approved = tokio::time::timeout(config.limits.approval_timeout.0, asking)
            .await
            .unwrap_or(Ok(false))?;
        log.record(Event::Approval { approved, topic }).await?;
        let refusal = format!("this needed a person's approval, and did not get it ({why})");
        Ok(if approved { Ok(()) } else { Err(Failure::new(FailureCode::NotApproved, refusal)) })
    }

    pub fn take_lesson(&self) -> Option<PermitLesson> {
        lock(&self.lesson).take()
    }

    pub fn begin_step(&self) {
        lock(&self.accounts).begin_step();
    }
}

#[async_trait::async_trait]
impl super::log::LogFilter for PolicyEngine {
    async fn lets_pass(&self, text: &str) -> Result<bool, Ending> {
        Ok(self.judge_text(bucle_core::OutflowKind::Log, text).await?.is_ok())
    }
}
