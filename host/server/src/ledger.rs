//! Records a run and ends it, wherever it runs. An error that is an `Ending` tells the run to stop.

use super::Server;
use super::protocol::{EntryBatch, Report};
use super::store::{Claim, Db, Lease, NewEntries, Topic, is_transient};
use bucle_core::{Code, Ending, Outcome, lock};
use percent_encoding::utf8_percent_encode;
use std::time::Duration;

/// How a run ends, if it is to end, by its lease.
pub trait Closing: FnOnce(&Lease) -> Option<Outcome> + Clone + Send + 'static {}

impl<F: FnOnce(&Lease) -> Option<Outcome> + Clone + Send + 'static> Closing for F {}

impl Server {
    pub(super) async fn append(&self, claim: &Claim, entries: &EntryBatch) -> anyhow::Result<()> {
        let (claim, entries) = (claim.clone(), entries.parsed()?);
        self.store.transact(move |db| db.append(&claim, &entries)).await
    }

    /// Waits until the lease shows something, or is no longer this attempt's.
    async fn watch<T: Send + 'static>(&self, claim: &Claim, look: fn(Lease) -> Option<T>) -> Result<T, Ending> {
        let (topic, claim) = (Topic::Lease(claim.id.clone()), claim.clone());
        self.store
            .wait_for(topic, move |db: &Db| Ok(claim.check(db.lease(&claim.id)?).map(look).transpose()))
            .await
    }

    /// The answer to the open escalation.
    pub(super) async fn decision(&self, claim: &Claim) -> Result<bool, Ending> {
        self.watch(claim, |lease| lease.progress.decision).await
    }

    /// Resolves once the run is cancelled, or taken away.
    pub(super) async fn interruption(&self, claim: &Claim) -> Ending {
        let cancellation = |lease: Lease| lease.is_cancelled.then(|| Code::Cancelled.because("the run was cancelled"));
        self.watch(claim, cancellation).await.unwrap_or_else(|lost| lost)
    }

    /// Does nothing if the run is no longer this attempt's.
    pub(super) async fn take_report(&self, claim: &Claim, Report { last, mut outcome }: Report) {
        for file in &mut outcome.downloads {
            let name = utf8_percent_encode(&file.name, bucle_core::net::RESERVED);
            file.path = format!("/v1/runs/{}/downloads/{name}", claim.id);
        }
        let attempt = claim.attempt.clone();
        let closing = move |lease: &Lease| (lease.claim.attempt == attempt).then_some(outcome);
        self.finish(claim, last.parsed().unwrap_or_default(), closing).await;
    }

    /// Gives a run its final state, however long that takes. The first outcome stands.
    pub(super) async fn finish(&self, claim: &Claim, mut last: NewEntries, closing: impl Closing) {
        let (run, outcome) = loop {
            let (id, entries, closing) = (claim.id.clone(), last.clone(), closing.clone());
            let finishing = self.store.write(claim.tenant, move |db| {
                let Some(lease) = db.lock_lease(&id)? else { return Ok(None) };
                let run = lease.run;
                closing(&lease)
                    .map(|outcome| Ok((run, db.finish_run(lease, &entries, outcome)?)))
                    .transpose()
            });
            let error = match finishing.await {
                Ok(Some(finished)) => break finished,
                Ok(None) => return,
                Err(error) => error,
            };
            tracing::error!("cannot store the end of run {}, and will try again: {error:#}", claim.id);
            if !self.store.give_up_reserve().await {
                // The ending matters more than its last entries.
                last.entries.retain(|_| is_transient(&error));
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        };
        *lock(&self.endings).entry(outcome.code.to_string()).or_default() += 1;
        tracing::info!("run {} ended: {} after {} steps", claim.id, outcome.code, outcome.steps);
        if let Some(telemetry) = &self.telemetry {
            telemetry.export(self.store.clone(), claim.clone(), run, outcome);
        }
    }
}
