//! Puts actions and outflows before the policies, and before a person where one of them asks for that.

mod access;
mod approvals;
mod check;
mod fates;
mod imposed;
mod input;
mod outflows;
mod safety;
mod turns;

pub use approvals::HAND_OVER;

use super::config::Rules;
use super::lesson::PermitLesson;
use super::parts::SessionParts;
use approvals::Concerns;
use bucle_core::{Action, Code, ComputerCall, Ending, Failure, FailureCode, JobDocuments, Topic, Verb, Verdict, lock};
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
    recorded_job_memory: Mutex<JobDocuments>,
}

/// An enforced verdict.
struct Vote<'a> {
    policy: &'a LoadedPolicy,
    verdict: Verdict,
}

/// What the strongest verdicts come to, short of a halt.
enum Decision<'a> {
    Allowed,
    ForAPerson(Concerns),
    Denied(Failure),
    Finished { by: &'a LoadedPolicy, output: Value },
}

fn rule(votes: Vec<Vote>) -> Result<Decision, Ending> {
    let strongest = votes.iter().map(|vote| vote.verdict.rank()).max();
    let mut concerns = Concerns::default();
    for Vote { policy, verdict } in votes.into_iter().filter(|vote| Some(vote.verdict.rank()) == strongest) {
        let said = |why: String| format!("{}: {why}", policy.setup.name());
        match verdict {
            Verdict::Halt { why } => return Err(Code::Halted.because(said(why))),
            Verdict::Finish { output } => return Ok(Decision::Finished { by: policy, output }),
            Verdict::Deny { why } => return Ok(Decision::Denied(Failure::new(FailureCode::Denied, said(why)))),
            Verdict::Escalate { why } => concerns.add(said(why), policy.setup.asks_operator()),
            Verdict::Allow | Verdict::Unanswerable { .. } => {}
        }
    }
    Ok(if concerns.is_empty() { Decision::Allowed } else { Decision::ForAPerson(concerns) })
}

impl PolicyEngine {
    pub fn new(parts: Arc<SessionParts>, lesson: Option<PermitLesson>) -> Self {
        let all = &parts.config.policies;
        let loaded = (0..all.len()).map(|place| LoadedPolicy::new(all, place));
        Self {
            policies: loaded.collect(),
            parts,
            escalations: Default::default(),
            accounts: Mutex::default(),
            flagged_calls: Mutex::default(),
            sent_writes: Mutex::default(),
            lesson: Mutex::new(lesson),
            recorded_job_memory: Mutex::default(),
        }
    }

    /// A policy that ends the run does so through the outer error.
    pub async fn judge_action(&self, action: &Action) -> Refusable<()> {
        let unmasked = self.unmasked_action(action).await?;
        // What a person has done cannot be stopped. What it sends is still judged.
        if action.is_shown {
            lock(&self.accounts).follow(action, unmasked.as_ref(), &Concerns::default());
            return Ok(Ok(()));
        }
        let input = PolicyInput { unmasked_action: unmasked.as_ref(), ..self.input_for(action, None) };
        let mut votes = self.verdicts_on_action(&input).await?;
        if let Some(click) = self.click_made_by(action) {
            let unmasked = unmasked.as_ref().and_then(|action| self.click_made_by(action));
            let input = PolicyInput { unmasked_action: unmasked.as_ref(), ..self.input_for(&click, Some("click")) };
            votes.extend(self.verdicts_on_action(&input).await?);
        }
        let approved = match rule(votes)? {
            Decision::Allowed => Concerns::default(),
            Decision::Denied(refusal) => return Ok(Err(refusal)),
            Decision::Finished { by, output } => return self.finish(by, output).await.map(Err),
            Decision::ForAPerson(concerns) => match self.approve_action(action, None, &concerns).await? {
                Ok(()) => concerns,
                refused => return Ok(refused),
            },
        };
        self.settle_safety_checks(Some(action)).await?;
        lock(&self.accounts).follow(action, unmasked.as_ref(), &approved);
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
            if self.parts.config.rules == Rules::Current { self.verdicts_on_action(&input).await? } else { Vec::new() };
        // Another policy that would finish too has no objection, and must not drown one out.
        votes.retain(|vote| !matches!(vote.verdict, Verdict::Finish { .. }));
        let verdict = match rule(votes)? {
            Decision::Denied(refusal) => Err(refusal),
            Decision::ForAPerson(concerns) => self.approve_action(&done, input.key(), &concerns).await?,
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
            unmasked_action: None,
            topic: key.map(|key| Topic { key: key.into(), summary: format!("the {key}"), outflow: None }),
            origins_read: self.parts.boundary.origins_read(),
            except: None,
            credentials: Default::default(),
        }
    }

    async fn verdicts_on_action(&self, input: &PolicyInput<'_>) -> Result<Vec<Vote<'_>>, Ending> {
        let topic = input.key().unwrap_or("action".into());
        self.with_job_memory(|policy| policy.applies_to(input), Some(&topic), self.collect_verdicts(input))
            .await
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
