//! A process that performs runs.

use super::client::{LinkError, Remote, ServerClient};
use super::{Cluster, spawn_worker};
use crate::Runner;
use bucle_core::Code;
use std::{sync::Arc, time::Duration};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder, WorkerTuner};
use temporalio_sdk::{ApplicationFailure, WorkerOptions};
use tokio::sync::mpsc;

/// Cancellations arrive with the answers to heartbeats.
const HEARTBEAT: Duration = Duration::from_secs(1);

pub struct WorkerSettings {
    pub cluster: Cluster,
    pub server: url::Url,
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
    async fn see_through(&self, context: ActivityContext, id: &str) -> Result<(), LinkError> {
        let remote = Arc::new(Remote::new(self.home.clone(), id.into()));
        let interruption = async move {
            context.cancelled().await;
            // Temporal also says this of an activity that it has given up on. The server knows which it is.
            Code::Interrupted.because("the run's worker lost its place with Temporal")
        };
        let outcome = match remote.claim().await {
            Ok(assignment) => self.runner.clone().perform(assignment, remote.clone(), interruption).await,
            Err(LinkError::Stop(ending)) => ending.into(),
            Err(fault) => return Err(fault),
        };
        tracing::info!("run {id} ended: {} after {} steps", outcome.code, outcome.steps);
        remote.report(&outcome).await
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
            result = self.see_through(context.clone(), &id) => result,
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
    let WorkerSettings { cluster, server, token, slots } = settings;
    let (home, (refused, mut refusal)) = (ServerClient::new(server, token)?, mpsc::channel(1));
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
