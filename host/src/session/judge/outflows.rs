//! Judges what leaves a run, and keeps count of what was refused.

use super::case::{Hearing, Matter};
use super::{Judge, Ruling, rule};
use crate::domain::{
    Action, Event, Failure, FailureCode, Outflow, OutflowKind, PageRequest, RefusedOutflow, Topic, Verb, lock,
};
use crate::sandbox::Refusable;
use crate::session::stage::PastRequest;
use std::collections::HashMap;
use std::sync::Arc;

const MAX_REFUSALS_LISTED: usize = 20;

#[derive(Default)]
pub struct OutflowAccounts {
    in_this_step: HashMap<OutflowKind, u64>,
    /// The latest action that was let through, and whether that took a person's approval.
    latest_action: Option<(String, bool)>,
    refused: Vec<RefusedOutflow>,
}

impl OutflowAccounts {
    pub fn begin_step(&mut self) {
        self.in_this_step.clear();
    }

    pub fn follow(&mut self, action: &Action, was_approved: bool) {
        if !matches!(action.verb, Verb::Skip { .. } | Verb::Done { .. } | Verb::GiveUp { .. }) {
            self.latest_action = Some((action.to_string(), was_approved));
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
            None if has_room => self.refused.push(RefusedOutflow { what, why: why.message.text.clone(), times: 1 }),
            None => {}
        }
    }
}

impl Judge {
    /// Policies get the text as the goal wrote it. If it were masked, their verdict could confirm a guess at a secret.
    pub async fn judge_text(&self, kind: OutflowKind, text: &str) -> Refusable<()> {
        if !self.parts.plan.judges(kind) {
            return Ok(Ok(()));
        }
        let key = lock(&self.accounts).next_key(kind);
        self.judge_outflow(&Outflow::Text(kind, text.into()), key, self.parts.seam.origins_read())
            .await
    }

    pub async fn judge_request(&self, mut request: PageRequest) -> Refusable<()> {
        if let Some((action, was_approved)) = lock(&self.accounts).latest_action.clone() {
            request.follows = Some(action);
            request.follows_approval = was_approved;
        }
        self.parts.plan.masker.mask_request(&mut request);
        let summary = request.summary();
        let topic = lock(&self.accounts).next_key(OutflowKind::Request);
        let origins_read = self.parts.seam.origins_read();
        let verdict = self
            .judge_numbered(PastRequest { topic, request: Arc::new(request), origins_read })
            .await?;
        let lead_in = format!("the request {summary} was not sent: ");
        Ok(verdict.map_err(|Failure { code, message }| Failure::new(code, message.after(lead_in))))
    }

    pub async fn judge_numbered(&self, PastRequest { topic, request, origins_read }: PastRequest) -> Refusable<()> {
        let event =
            Event::Request { topic: topic.clone(), request: request.clone(), origins_read: origins_read.clone() };
        self.parts.log.record(event).await?;
        self.judge_outflow(&Outflow::Request(request), topic, origins_read).await
    }

    async fn judge_outflow(&self, outflow: &Outflow, key: String, origins_read: Vec<String>) -> Refusable<()> {
        let topic = Topic { key, summary: outflow.summary(), outflow: Some(outflow.kind()) };
        let hearing = Hearing { matter: Matter::Outflow(outflow), topic: Some(topic), origins_read, except: None };
        let verdict = match rule(self.hear(&hearing).await?)? {
            Ruling::Allowed | Ruling::Finished { .. } => Ok(()),
            Ruling::Denied(refusal) => Err(refusal),
            // The question would put the entry into the log.
            Ruling::ForAPerson { why } if hearing.is_about_log() => Err(Failure::new(FailureCode::NotApproved, why)),
            Ruling::ForAPerson { why } => {
                let origin = match outflow {
                    Outflow::Request(request) => request.origin(),
                    Outflow::Text(..) => String::new(),
                };
                self.approve(outflow.in_full(), origin, hearing.key(), why).await?
            }
        };
        if let Err(refusal) = &verdict {
            lock(&self.accounts).count_refusal(outflow.summary(), refusal);
        }
        Ok(verdict)
    }

    pub fn refused(&self) -> Vec<RefusedOutflow> {
        lock(&self.accounts).refused.clone()
    }
}
