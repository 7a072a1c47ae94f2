//! Puts a proposal before every policy.

use super::plan::{Plan, PluginSetup};
use super::seam::Seam;
use crate::domain::{Action, Code, Ending, Event, Failure, FailureCode, Verdict};
use crate::sandbox::{Instance, PluginError};
use std::sync::Arc;

/// The refusal, if there is one. A policy that ends the run does so through the error.
pub async fn judge(plan: &Plan, seam: &Arc<Seam>, action: &Action) -> Result<Option<Failure>, Ending> {
    let mut enforced = Vec::new();
    for (slot, policy) in (1..).zip(&plan.policies) {
        let verdict = check(plan, seam, action, slot, policy).await?;
        seam.record(Event::Verdict {
            policy: policy.name().into(),
            slot,
            monitor: policy.monitor,
            verdict: verdict.clone(),
        })
        .await?;
        if !policy.monitor {
            enforced.push((policy.name(), verdict));
        }
    }
    let strongest = enforced.iter().map(|(_, verdict)| verdict.rank()).max();
    let mut concerns = Vec::new();
    for (policy, verdict) in enforced.into_iter().filter(|(_, verdict)| Some(verdict.rank()) == strongest) {
        match verdict {
            Verdict::Halt { why } => return Err(Code::Halted.because(format!("{policy}: {why}"))),
            Verdict::Finish { output } => {
                return Err(Ending { output: Box::new(output), ..Code::Done.because(format!("finished by {policy}")) });
            }
            Verdict::Deny { why } => return Ok(Some(Failure::new(FailureCode::Denied, format!("{policy}: {why}")))),
            Verdict::Escalate { why } => concerns.push(format!("{policy}: {why}")),
            Verdict::Allow | Verdict::Unanswerable { .. } => {}
        }
    }
    let why = concerns.join("; ");
    if concerns.is_empty() || seam.approve(action, &why).await? {
        return Ok(None);
    }
    Ok(Some(Failure::new(
        FailureCode::NotApproved,
        format!("this needed a person's approval, and did not get it ({why})"),
    )))
}

async fn check(
    plan: &Plan,
    seam: &Arc<Seam>,
    action: &Action,
    slot: usize,
    policy: &PluginSetup,
) -> Result<Verdict, Ending> {
    let kind = action.verb.kind();
    if !policy.plugin.manifest.understands(&kind) {
        return Ok(Verdict::Deny { why: format!("it does not list `{kind}` among the actions that it understands") });
    }
    let mut instance = Instance::new(&policy.plugin, &plan.limits, &format!("{}/{}/{slot}", plan.seed, seam.step()));
    instance.replay_clock(seam.clock(slot).await);
    let checked = async {
        instance.configure(&policy.settings).await?;
        instance.check(seam.clone(), action).await
    };
    let checked = checked.await;
    seam.record_call(slot, policy, instance.take_record()).await?;
    match checked {
        Ok(verdict) => Ok(verdict),
        Err(PluginError::Ended(ending)) if ending.code == Code::Diverged && policy.monitor => {
            Ok(Verdict::Unanswerable { why: ending.message.text })
        }
        Err(PluginError::Ended(ending)) => Err(ending),
        Err(error) => Ok(Verdict::Deny { why: error.said_of("the policy").worded(plan.wording) }),
    }
}
