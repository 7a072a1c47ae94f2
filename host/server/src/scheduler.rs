//! Decides which run starts next, and clears up after the last server and after old runs.

use super::Server;
use super::active::ActiveRun;
use super::connections::check_descriptors;
use super::job::TenantId;
use super::link::Local;
use super::store::SERVER_STOPPED;
use bucle_core::files::blocking;
use bucle_core::{Code, lock};
use std::collections::HashMap;
use std::{sync::Arc, time::Duration};

/// Gets admitted runs performed.
#[async_trait::async_trait]
pub trait Dispatcher: Send + Sync {
    /// Returns once the run has its final state.
    async fn see_through(&self, server: &Arc<Server>, run: Arc<ActiveRun>);
    /// Whether a run can have gone on while the server was down.
    fn outlives_server(&self) -> bool;
}

/// The server's own runner performs them.
#[async_trait::async_trait]
impl Dispatcher for super::Runner {
    async fn see_through(&self, server: &Arc<Server>, run: Arc<ActiveRun>) {
        let cancelled = run.cancelled.clone();
        let aborting = server.aborting.clone();
        let interruption = async move {
            tokio::select! {
                () = cancelled.cancelled() => Code::Cancelled.because("the run was cancelled"),
                () = aborting.cancelled() => Code::Interrupted.because(SERVER_STOPPED),
            }
        };
        let link = Arc::new(Local { server: server.clone(), run: run.clone() });
        let outcome = match server.assignment(&run).await {
            Ok(assignment) => server.runner.clone().perform(assignment, link, interruption).await,
            Err(ending) => ending.into(),
        };
        server.finish(&run, outcome).await;
    }

    fn outlives_server(&self) -> bool {
        false
    }
}

/// Of the tenants that may start a run: the one with the fewest in progress, then the one that has waited longest.
fn fairest(
    waiting: &[(TenantId, u64)],
    running: &HashMap<TenantId, u64>,
    last_turn: &HashMap<TenantId, u64>,
) -> Option<TenantId> {
    let count = |counts: &HashMap<TenantId, u64>, tenant: &TenantId| counts.get(tenant).copied().unwrap_or(0);
    let eligible = waiting
        .iter()
        .filter(|(tenant, most)| count(running, tenant) < *most)
        .map(|(tenant, _)| *tenant);
    eligible.min_by_key(|tenant| (count(running, tenant), count(last_turn, tenant)))
}

impl Server {
    async fn activate(&self, id: String, tenant: TenantId, attempt: Option<String>) -> Arc<ActiveRun> {
        let folder = self.store.run_folder(&id);
        let run = Arc::new(blocking(move || ActiveRun::open(id, tenant, folder, attempt)).await);
        lock(&self.active).insert(run.id.clone(), run.clone());
        run
    }

    fn dispatch(self: &Arc<Self>, run: Arc<ActiveRun>, dispatcher: &Arc<dyn Dispatcher>) {
        let server = self.clone();
        let dispatcher = dispatcher.clone();
        tokio::spawn(async move { dispatcher.see_through(&server, run).await });
    }

    /// A click cannot be undone, so a run that died with the last server is ended and never repeated.
    pub(super) async fn recover(self: &Arc<Self>, dispatcher: &Arc<dyn Dispatcher>) -> anyhow::Result<()> {
        for left in self.store.call(|db| db.running()).await? {
            let run = self.activate(left.id, left.tenant, left.attempt).await;
            if left.is_cancelled {
                run.cancelled.cancel();
            }
            if dispatcher.outlives_server() && run.progress().outcome.is_none() {
                // The last server may have died between recording an escalation and announcing it.
                self.announce_approval(&run).await?;
                self.dispatch(run, dispatcher);
            } else {
                self.finish(&run, run.lost(Code::Interrupted, SERVER_STOPPED)).await;
            }
        }
        Ok(())
    }

    pub(super) async fn schedule(self: Arc<Self>, dispatcher: Arc<dyn Dispatcher>) {
        let mut last_turn = HashMap::new();
        let mut turn = 0;
        while !self.draining.is_cancelled() {
            match self.admit_next(&last_turn).await {
                Ok(Some(run)) => {
                    turn += 1;
                    last_turn.insert(run.tenant, turn);
                    self.dispatch(run, &dispatcher);
                }
                // Quotas change from outside, through `bucle tenant`.
                Ok(None) => {
                    let _ = tokio::time::timeout(Duration::from_secs(1), self.wake.notified()).await;
                }
                Err(error) => {
                    tracing::error!("cannot start runs: {error:#}");
                    tokio::time::sleep(Duration::from_secs(2)).await;
                }
            }
        }
    }

    async fn admit_next(&self, last_turn: &HashMap<TenantId, u64>) -> anyhow::Result<Option<Arc<ActiveRun>>> {
        let mut running = HashMap::new();
        lock(&self.active).values().for_each(|run| *running.entry(run.tenant).or_default() += 1);
        if running.values().sum::<u64>() >= self.settings.slots as u64 {
            return Ok(None);
        }
        let Some(tenant) = fairest(&self.store.call(|db| db.tenants_waiting()).await?, &running, last_turn) else {
            return Ok(None);
        };
        // A run that would only fail for want of room is better left in the queue.
        self.store
            .on_disk(|store| check_descriptors().and_then(|()| store.restore_reserve()))
            .await?;
        let Some(id) = self.store.call(move |db| db.start_next_run(tenant)).await? else { return Ok(None) };
        let run = self.activate(id.clone(), tenant, None).await;
        // A cancellation can fall between the two lines above.
        if self.store.call(move |db| db.is_cancelled(&id)).await.unwrap_or(false) {
            run.cancelled.cancel();
        }
        Ok(Some(run))
    }

    fn own_policies(&self) -> Vec<String> {
        self.settings.policies.iter().map(|policy| policy.digest.clone()).collect()
    }

    fn forget_compiled(&self, digests: &[String]) {
        digests.iter().for_each(|digest| self.runner.runtime.sandbox.forget(digest));
    }

    /// After a plugin or a run has been deleted.
    pub(super) async fn release_plugins(&self) -> anyhow::Result<()> {
        let imposed = self.own_policies();
        self.forget_compiled(&self.store.on_disk(move |store| store.release_deleted_plugins(&imposed)).await?);
        Ok(())
    }

    /// Expires old traces, and removes what nothing refers to any more.
    pub(super) async fn tidy(self: Arc<Self>) {
        loop {
            let server = self.clone();
            let keep = self.settings.keep;
            let tidying = tokio::task::spawn_blocking(move || {
                server
                    .store
                    .tidy(keep, &server.own_policies())
                    .map(|removed| server.forget_compiled(&removed))
            });
            if let Ok(Err(error)) = tidying.await {
                tracing::error!("cannot tidy the data folder: {error:#}");
            }
            tokio::time::sleep((keep / 2).clamp(Duration::from_secs(1), Duration::from_secs(600))).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_served_tenant_goes_first() {
        let waiting = [(1, 4), (2, 4), (3, 1)];
        assert_eq!(fairest(&waiting, &[(1, 2), (2, 1), (3, 1)].into(), &[].into()), Some(2));
        assert_eq!(fairest(&waiting, &[].into(), &[(1, 9), (2, 8), (3, 7)].into()), Some(3));
        assert_eq!(fairest(&waiting, &[(1, 4), (2, 4), (3, 1)].into(), &[].into()), None);
    }
}
