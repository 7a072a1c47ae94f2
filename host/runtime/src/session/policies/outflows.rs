//! Judges what leaves a run, and keeps count of what was refused.

use super::approvals::Concerns;
use super::check::LoadedPolicy;
use super::input::{PageCredentials, PolicyInput, Subject};
use super::{Decision, PolicyEngine, rule};
use crate::session::backends::PastRequest;
use bucle_core::{
    Action, Code, Event, Failure, FailureCode, Fate, Outflow, OutflowKind, PageRequest, Purpose, RefusedOutflow, Topic,
    Verb, lock,
};
use bucle_guard::{Audience, Redactor};
use bucle_sandbox::Refusable;
use std::collections::HashMap;
use std::sync::Arc;

const MAX_REFUSALS_LISTED: usize = 20;
const MAX_ENTERED: usize = 200;

#[derive(Default)]
pub struct OutflowLedger {
    in_this_step: HashMap<OutflowKind, u64>,
    /// The latest action that was let through, and whether that took a person's approval.
    latest_action: Option<(String, bool)>,
    /// The same for imposed policies, with the operator's approval.
    latest_for_imposed: Option<(String, bool)>,
    refused: Vec<RefusedOutflow>,
    /// The latest texts that actions have typed, chosen or opened.
    entered: Arc<Vec<String>>,
}

impl OutflowLedger {
    pub fn begin_step(&mut self) {
        self.in_this_step.clear();
    }

    pub fn follow(&mut self, action: &Action, unmasked: Option<&Action>, approved: &Concerns) {
        if !matches!(action.verb, Verb::Skip { .. } | Verb::Done { .. } | Verb::GiveUp { .. }) {
            self.latest_action = Some((action.to_string(), !approved.is_empty()));
            self.latest_for_imposed = Some((unmasked.unwrap_or(action).to_string(), !approved.of_operator.is_empty()));
        }
        if let Verb::Type { text: Some(text), .. }
        | Verb::Select { option: text, .. }
        | Verb::Upload { file: text, .. }
        | Verb::Dialog { text: Some(text), .. }
        | Verb::Navigate { url: text, .. } = &action.verb
        {
            let entered = Arc::make_mut(&mut self.entered);
            entered.insert(0, text.clone());
            entered.truncate(MAX_ENTERED);
        }
    }

    fn next_key(&mut self, kind: OutflowKind) -> String {
        let count = self.in_this_step.entry(kind).or_default();
        *count += 1;
        format!("{kind}-{count}")
    }

    fn count_refusal(&mut self, what: String, why: &Failure) {
        let has_room = self.refused.len() < MAX_REFUSALS_LISTED;
        match self.refused.iter_mut().find(|known| known.what == what) {
            Some(known) => known.times += 1,
            None if has_room => self.refused.push(RefusedOutflow::once(what, why.message.text.clone())),
            None => {}
        }
    }
}

impl PolicyEngine {
    /// Policies get the text as the goal wrote it. If it were masked, their verdict could confirm a guess at a secret.
    pub async fn judge_text(&self, kind: OutflowKind, text: &str) -> Refusable<()> {
        if !self.parts.config.judges(kind) {
            return Ok(Ok(()));
        }
        let key = lock(&self.accounts).next_key(kind);
        self.judge_outflow(&Outflow::Text(kind, text.into()), key, self.parts.boundary.origins_read())
            .await
    }

    pub async fn judge_request(&self, mut request: PageRequest) -> Refusable<()> {
        self.report_ended_writes().await?;
        if self.parts.config.has_imposed_policy() {
            let (follows, was_approved) = lock(&self.accounts).latest_for_imposed.clone().unzip();
            let follows_approval = was_approved == Some(true);
            request.for_imposed =
                Some(PageRequest { follows, follows_approval, ..self.request_for_imposed(&request) }.into());
        }
        if let Some((action, was_approved)) = lock(&self.accounts).latest_action.clone() {
            request.follows = Some(action);
            request.follows_approval = was_approved;
        }
        self.parts.config.masker.mask_request(&mut request);
        let request = Arc::new(request);
        let verdict = match self.parts.config.holds_requests() {
            true => {
                let topic = lock(&self.accounts).next_key(OutflowKind::Request);
                let origins_read = self.parts.boundary.origins_read();
                self.judge_numbered(PastRequest { topic, request: request.clone(), origins_read }).await?
            }
            false => Ok(()),
        };
        if let Some(lesson) = lock(&self.lesson).as_mut().filter(|_| verdict.is_ok()) {
            lesson.draft.add(&request);
        }
        let lead_in = match request.is_download() {
            true => format!("{} was not kept: ", request.summary()),
            false => format!("the request {} was not sent: ", request.summary()),
        };
        Ok(verdict.map_err(|Failure { code, message }| Failure::new(code, message.after(lead_in))))
    }

    /// The error ends a rehearsal, at the first of the job's writes that the policies would let through.
    fn hold_for_rehearsal(&self, outflow: &Outflow) -> Refusable<()> {
        let Outflow::Request(request) = outflow else { return Ok(Ok(())) };
        if request.purpose() == Purpose::Converses {
            return Ok(Err(Failure::new(FailureCode::Refused, "a rehearsal opens no WebSocket")));
        }
        let Some(number) = request.write_number() else { return Ok(Ok(())) };
        self.parts.ledger.iter().for_each(|ledger| lock(ledger).hold(number));
        Err(Code::Rehearsed.because(format!("the job would now send {}", request.summary())))
    }

    pub async fn judge_numbered(&self, PastRequest { topic, request, origins_read }: PastRequest) -> Refusable<()> {
        if self.parts.log.is_traced {
            let entered = lock(&self.accounts).entered.clone();
            let redacted = Redactor::new(Audience::Trace, &entered).request(&request);
            let event = Event::Request {
                topic: topic.clone(),
                is_redacted: redacted != *request,
                request: Arc::new(redacted),
                origins_read: origins_read.clone(),
            };
            self.parts.log.record(event).await?;
        }
        self.judge_outflow(&Outflow::Request(request), topic, origins_read).await
    }

    /// No other run of the job comes between the verdicts, and the policies' learning what came of them.
    async fn judge_outflow(&self, outflow: &Outflow, key: String, origins_read: Vec<String>) -> Refusable<()> {
        let is_called = |policy: &LoadedPolicy| policy.setup.plugin.manifest.outflows.contains(&outflow.kind());
        self.with_job_memory(is_called, Some(&key), self.decide_on_outflow(outflow, key.clone(), origins_read))
            .await
    }

    async fn decide_on_outflow(&self, outflow: &Outflow, key: String, origins_read: Vec<String>) -> Refusable<()> {
        let topic = Topic { key, summary: outflow.summary(), outflow: Some(outflow.kind()) };
        let entered = lock(&self.accounts).entered.clone();
        let credentials = match outflow {
            Outflow::Request(request) => PageCredentials::of(request.clone(), entered.clone()),
            Outflow::Text(..) => PageCredentials::default(),
        };
        let subject = Subject::Outflow(outflow);
        let input =
            PolicyInput { subject, unmasked_action: None, topic: Some(topic), origins_read, except: None, credentials };
        let decision = rule(self.collect_verdicts(&input).await?)?;
        let is_for_person = matches!(decision, Decision::ForAPerson(_));
        let is_for_operator = matches!(&decision, Decision::ForAPerson(why) if !why.of_operator.is_empty());
        let mut verdict = match decision {
            Decision::Allowed | Decision::Finished { .. } => Ok(()),
            Decision::Denied(refusal) => Err(refusal),
            // The question would put the entry into the log.
            Decision::ForAPerson(why) if input.is_about_log() => {
                Err(Failure::new(FailureCode::NotApproved, [why.of_operator, why.of_user].concat().join("; ")))
            }
            Decision::ForAPerson(why) => {
                let (shown, origin) = match outflow {
                    Outflow::Request(request) => {
                        let redacted = Redactor::new(Audience::Approver, &entered).request(request);
                        (Outflow::Request(redacted.into()).in_full(), request.origin())
                    }
                    Outflow::Text(..) => (outflow.in_full(), String::new()),
                };
                self.approve(shown, origin, input.key(), &why).await?
            }
        };
        if verdict.is_ok() && self.parts.config.provided.is_rehearsal {
            verdict = self.hold_for_rehearsal(outflow)?;
        }
        let fate = match &verdict {
            Ok(()) if is_for_person => Fate::Approved,
            Ok(()) => Fate::Sent,
            Err(refusal) => {
                lock(&self.accounts).count_refusal(outflow.summary(), refusal);
                Fate::Refused
            }
        };
        self.report(outflow, fate, is_for_operator).await?;
        // Otherwise each row could send one thing that the job has not counted.
        let uncounted = self
            .policies
            .iter()
            .filter(|policy| policy.observes(outflow))
            .find_map(LoadedPolicy::failure_to_count);
        if let Some(why) = uncounted.filter(|_| verdict.is_ok()) {
            let refusal = Failure::new(FailureCode::Denied, why);
            lock(&self.accounts).count_refusal(outflow.summary(), &refusal);
            return Ok(Err(refusal));
        }
        Ok(verdict)
    }

    pub fn refused(&self) -> Vec<RefusedOutflow> {
        lock(&self.accounts).refused.clone()
    }
}
