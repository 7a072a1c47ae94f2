//! A process that performs runs.

use super::client::{LinkError, Remote, ServerClient};
use super::{Cluster, spawn_worker};
use crate::Runner;
use crate::{freezes::frozen, link::unrecordable, protocol::Report};
use std::{sync::Arc, time::Duration};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder, WorkerTuner};
use temporalio_sdk::{ApplicationFailure, WorkerOptions};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

/// A third of the time after which Temporal gives the activity up.
const HEARTBEAT: Duration = Duration::from_secs(5);

pub struct WorkerSettings {
    pub cluster: Cluster,
    pub servers: Vec<url::Url>,
    pub token: String,
    pub slots: usize,
}

pub struct RunActivities {
    runner: Arc<Runner>,
    home: ServerClient,
    /// Tells the process that the server will not have it.
    refused: mpsc::Sender<LinkError>,
}

impl RunActivities {
    /// Only the server can stop a run. Temporal also gives up on an activity for an outage of its own.
    async fn see_through(&self, id: &str) -> Result<(), LinkError> {
        let remote = Arc::new(Remote::new(self.home.clone(), id.into()));
        let frozen = frozen();
        let report = match remote.claim().await {
            Ok(assignment) => {
                // A task of its own goes on telling the server while a plugin keeps the run's thread busy.
                let watched = remote.clone();
                let watching = AbortOnDropHandle::new(tokio::spawn(async move { watched.watch().await }));
                let interruption = async move {
                    tokio::select! {
                        biased;
                        ending = frozen => ending,
                        ending = watching => ending.unwrap_or_else(unrecordable),
                    }
                };
                self.runner.clone().perform(assignment, remote.clone(), interruption).await
            }
            Err(LinkError::Stop(ending)) => Report { last: Default::default(), outcome: ending.into() },
            Err(fault) => return Err(fault),
        };
        tracing::info!("run {id} ended: {} after {} steps", report.outcome.code, report.outcome.steps);
        remote.report(&report).await
    }
}

#[activities]
impl RunActivities {
    /// Nothing of the run goes into its result or its error, which Temporal would keep.
    #[activity]
    pub async fn perform(self: Arc<Self>, context: ActivityContext, id: String) -> Result<(), ActivityError> {
        let beating = async {
            loop {
                let _ = context.record_heartbeat(()).await;
                tokio::time::sleep(HEARTBEAT).await;
            }
        };
        let result = tokio::select! {
            result = self.see_through(&id) => result,
            never = beating => never,
        };
        match result {
            Ok(()) | Err(LinkError::Stop(_)) => Ok(()),
            Err(fault) => {
                tracing::error!("run {id}: {fault}");
                if matches!(fault, LinkError::Refused(_)) {
                    let _ = self.refused.try_send(fault);
                }
                Err(ApplicationFailure::new("the worker could not reach the server").into())
            }
        }
    }
}

/// Takes runs until `stop` resolves, and then finishes those in progress.
pub async fn work(runner: Arc<Runner>, settings: WorkerSettings, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    let WorkerSettings { cluster, servers, token, slots } = settings;
    let (home, (refused, mut refusal)) = (ServerClient::new(servers, token)?, mpsc::channel(1));
    home.hello().await?;
    let performer = RunActivities { runner: runner.clone(), home, refused };
    let queue = cluster.task_queue.clone();
    let options = move || {
        let fixed = FixedSizeSlotSupplier::new;
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(fixed(slots))
            .workflow_task_slot_supplier(fixed(2));
        let tuner = tuner
            .local_activity_task_slot_supplier(fixed(1))
            .nexus_task_slot_supplier(fixed(1))
            .build();
        let options = WorkerOptions::new(queue).register_activities(performer).tuner(WorkerTuner::from(tuner));
        Ok(options.max_heartbeat_throttle_interval(HEARTBEAT).build())
    };
    let (drain, mut end) = spawn_worker(cluster.connect().await?, options).await?;
    tracing::info!("working, with {slots} slots");
    let reason = tokio::select! {
        () = stop => Ok(()),
        Some(fault) = refusal.recv() => Err(fault.into()),
        ended = &mut end => return ended?,
    };
    tracing::info!("draining");
    drain();
    end.await??;
    runner.close_browsers(Duration::ZERO).await;
    reason
}
