//! Tells the policies that observe what came of each outflow.

use super::PolicyEngine;
use bucle_core::{Ending, Event, Fate, Outflow, PageRequest, Purpose, Write, WriteOutcome, Wrote, lock};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Of earlier writes, no more is told.
const MAX_FOLLOWED: usize = 100;

struct SentWrite {
    request: Arc<PageRequest>,
    /// What the policies have been told of its end.
    told: Option<(WriteOutcome, Wrote)>,
}

/// By their numbers.
#[derive(Default)]
pub struct SentWrites(BTreeMap<u32, SentWrite>);

impl PolicyEngine {
    /// To a policy that the operator answers for, a tenant's approval is none.
    pub(super) async fn report(
        &self,
        outflow: &Outflow,
        fate: Fate,
        has_operator_approved: bool,
    ) -> Result<(), Ending> {
        let observers = Vec::from_iter(self.policies.iter().filter(|policy| policy.observes(outflow)));
        if let (Outflow::Request(request), Some(_)) = (outflow, observers.first()) {
            // A page makes hundreds of these.
            if matches!(fate, Fate::Sent) && request.purpose() == Purpose::Reads && !request.is_download() {
                return Ok(());
            }
            if let Some(number) = request.write_number().filter(|_| matches!(fate, Fate::Sent | Fate::Approved)) {
                let sent = &mut lock(&self.sent_writes).0;
                sent.entry(number).or_insert_with(|| SentWrite { request: request.clone(), told: None });
                sent.retain(|earlier, _| (number.saturating_sub(*earlier) as usize) < MAX_FOLLOWED);
            }
        }
        for policy in observers {
            let is_tenants = matches!(fate, Fate::Approved) && policy.setup.asks_operator() && !has_operator_approved;
            policy.observe(&self.parts, outflow, if is_tenants { &Fate::Sent } else { &fate }).await?;
        }
        Ok(())
    }

    /// For those writes that have ended, or of which more is known, since this was last called.
    pub async fn report_ended_writes(&self) -> Result<(), Ending> {
        if lock(&self.sent_writes).0.is_empty() {
            return Ok(());
        }
        for write in self.parts.writes() {
            let is_news = |sent: &SentWrite| sent.told != Some((write.outcome, write.wrote));
            if !write.is_pending && lock(&self.sent_writes).0.get(&write.number).is_some_and(is_news) {
                self.report_ended(write.into()).await?;
            }
        }
        Ok(())
    }

    pub async fn report_ended(&self, write: Box<Write>) -> Result<(), Ending> {
        let request = lock(&self.sent_writes).0.get_mut(&write.number).map(|sent| {
            sent.told = Some((write.outcome, write.wrote));
            sent.request.clone()
        });
        let Some(request) = request else { return Ok(()) };
        self.parts.log.record(Event::Receipt { write: write.clone() }).await?;
        let outflow = Outflow::Request(request);
        self.with_job_memory(|policy| policy.observes(&outflow), None, self.report(&outflow, Fate::Ended(write), false))
            .await
    }
}
