//! Decides which run starts next, and takes over the runs of servers that are lost.

use super::connections::check_descriptors;
use super::freezes::frozen;
use super::local_link::{Local, patiently};
use super::protocol::Report;
use super::store::{Claim, Lease, NewEntries, SERVER_STOPPED, Topic, is_lock_taken};
use super::{Runner, Server};
use bucle_core::{Code, lock, random_hex};
use std::sync::Arc;
use std::time::{Duration, Instant};

const BEAT: Duration = Duration::from_secs(1);
/// After an outage everyone looks lost, until they have had this long to speak up.
const GRACE: Duration = Duration::from_secs(5);

/// Gets admitted runs performed.
#[async_trait::async_trait]
pub trait Dispatcher: Send + Sync {
    /// Returns once the run has its final state, or is another replica's.
    async fn see_through(&self, server: &Arc<Server>, claim: Claim);
    /// Whether a run can go on while its server is down.
    fn outlives_server(&self) -> bool;
}

/// The server's own runner performs them.
#[async_trait::async_trait]
impl Dispatcher for Runner {
    async fn see_through(&self, server: &Arc<Server>, claim: Claim) {
        let link = Arc::new(Local { server: server.clone(), claim: claim.clone() });
        let (watched, frozen) = (link.clone(), server.store.is_shared().then(frozen));
        let interruption = async move {
            tokio::select! {
                biased;
                Some(ending) = futures_util::future::OptionFuture::from(frozen) => ending,
                ending = watched.server.interruption(&watched.claim) => ending,
                () = watched.server.aborting.cancelled() => Code::Interrupted.because(SERVER_STOPPED),
            }
        };
        let report = match patiently(|| server.assignment(&claim)).await {
            Ok(assignment) => server.runner.clone().perform(assignment, link, interruption).await,
            Err(ending) => Report { last: Default::default(), outcome: ending.into() },
        };
        server.take_report(&claim, report).await;
    }

    fn outlives_server(&self) -> bool {
        false
    }
}

impl Server {
    /// Keeps this replica's leases alive.
    pub(super) async fn beat(self: Arc<Self>) {
        loop {
            tokio::time::sleep(BEAT).await;
            let _ = self.beat_once().await;
        }
    }

    pub(super) async fn beat_once(&self) -> anyhow::Result<()> {
        let (replica, began) = (self.replica.clone(), Instant::now());
        if self.store.is_shared() {
            self.store.transact(move |db| db.note_replica_seen(&replica)).await?;
        }
        let (since, last) = &mut *lock(&self.contact);
        if last.elapsed() > 3 * BEAT {
            *since = Instant::now();
        }
        *last = began;
        Ok(())
    }

    /// Whether it has been in touch with the store for long enough to take another's silence for that one's fault.
    pub(super) fn may_judge_silence(&self) -> bool {
        let (since, last) = *lock(&self.contact);
        since.elapsed() > GRACE && last.elapsed() < 3 * BEAT
    }

    fn dispatch(self: &Arc<Self>, claim: Claim, dispatcher: &Arc<dyn Dispatcher>) {
        let (server, dispatcher) = (self.clone(), dispatcher.clone());
        let own = (claim.id.clone(), claim.attempt.clone());
        lock(&self.own_runs).insert(own.clone());
        tokio::spawn(async move {
            dispatcher.see_through(&server, claim).await;
            lock(&server.own_runs).remove(&own);
            server.store.wake(Topic::Queue);
        });
    }

    /// That includes a run of its own that it does not know of, since the answer to a commit can get lost.
    pub(super) async fn recover(self: &Arc<Self>, dispatcher: &Arc<dyn Dispatcher>) -> anyhow::Result<()> {
        let replica = self.replica.clone();
        for (claim, holder) in self.store.read(move |db| db.own_and_expired_leases(&replica)).await? {
            let is_lost = match holder == self.replica {
                true => lock(&self.own_runs).iter().all(|(id, _)| *id != claim.id),
                false => !self.store.is_shared() || self.may_judge_silence(),
            };
            if is_lost {
                self.take_over(claim, holder, dispatcher).await?;
            }
        }
        Ok(())
    }

    /// A click cannot be undone, so a run that has opened a page is ended and never repeated.
    async fn take_over(
        self: &Arc<Self>,
        claim: Claim,
        holder: String,
        dispatcher: &Arc<dyn Dispatcher>,
    ) -> anyhow::Result<()> {
        let (id, replica, goes_on) = (claim.id.clone(), self.replica.clone(), dispatcher.outlives_server());
        let taking = self.store.write(claim.tenant, move |db| {
            let Some(mut lease) = db.lock_lease(&id)?.filter(|lease| lease.replica == holder) else { return Ok(false) };
            if !goes_on && db.requeue(&lease)? {
                return Ok(false);
            }
            lease.replica = replica;
            lease.claim.attempt.take_if(|_| !goes_on);
            db.amend_lease(&lease).map(|()| true)
        });
        match taking.await? {
            true if goes_on => self.dispatch(claim, dispatcher),
            true => {
                let closing = |lease: &Lease| Some(lease.progress.lost(Code::Interrupted, SERVER_STOPPED));
                self.finish(&claim, NewEntries::default(), closing).await;
            }
            false => {}
        }
        Ok(())
    }

    pub(super) async fn schedule(self: Arc<Self>, dispatcher: Arc<dyn Dispatcher>) {
        let (mut queue, mut recovered_at) = (self.store.listen(Topic::Queue), Instant::now());
        while !self.draining.is_cancelled() {
            let admitting = async {
                if recovered_at.elapsed() > BEAT {
                    self.recover(&dispatcher).await?;
                    recovered_at = Instant::now();
                }
                self.admit_next(dispatcher.outlives_server()).await
            };
            match admitting.await {
                Ok(Some(claim)) => self.dispatch(claim, &dispatcher),
                Ok(None) => queue.wait().await,
                Err(error) => {
                    tracing::error!("cannot start runs: {error:#}");
                    tokio::time::sleep(BEAT).await;
                }
            }
        }
    }

    /// With workers, the slots are those of all replicas together.
    async fn admit_next(&self, has_workers: bool) -> anyhow::Result<Option<Claim>> {
        let slots = self.settings.slots;
        let mut passed_over = Vec::new();
        while has_workers || lock(&self.own_runs).len() < slots {
            let others = passed_over.clone();
            let choosing = self.store.read(move |db| match has_workers && db.count_leases()? >= slots {
                true => Ok(None),
                false => db.next_tenant(&others),
            });
            let Some(tenant) = choosing.await? else { break };
            // A run that would only fail for want of room is better left in the queue.
            bucle_core::files::blocking(check_descriptors).await?;
            self.store.restore_reserve().await?;
            let (replica, attempt) = (self.replica.clone(), (!has_workers).then(random_hex::<16>));
            match self.store.transact(move |db| db.start_next_run(tenant, &replica, attempt)).await {
                Ok(Some(claim)) => return Ok(Some(claim)),
                Err(error) if !is_lock_taken(&error) => return Err(error),
                _ => passed_over.push(tenant),
            }
        }
        Ok(None)
    }
}
