//! Hands admitted runs to Temporal.

use super::workflow::{BucleRun, ServerActivities, WorkflowInput};
use super::{Cluster, spawn_worker};
use crate::store::{Claim, Db, Lease, NewEntries, Topic};
use crate::{Dispatcher, Server};
use bucle_core::Code;
use std::{sync::Arc, time::Duration};
use temporalio_client::errors::{WorkflowGetResultError, WorkflowStartError};
use temporalio_client::{Client, WorkflowIdReusePolicy, WorkflowStartOptions};
use temporalio_sdk::WorkerOptions;

const PAUSE: Duration = Duration::from_secs(1);
/// Beyond the run's own time, for fetching and compiling its plugins.
const SET_UP_TIME: Duration = Duration::from_secs(900);

pub struct Temporal {
    client: Client,
    task_queue: String,
}

impl Temporal {
    fn workflow_queue(&self) -> String {
        format!("{}-workflows", self.task_queue)
    }

    pub async fn connect(cluster: &Cluster) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self { client: cluster.connect().await?, task_queue: cluster.task_queue.clone() }))
    }

    /// Hosts the workflows. The future that it returns resolves only if that fails.
    pub async fn host(&self, server: Arc<Server>) -> anyhow::Result<impl Future<Output = anyhow::Error> + use<>> {
        let queue = self.workflow_queue();
        let options = move || {
            Ok(WorkerOptions::new(queue)
                .register_workflow::<BucleRun>()?
                .register_activities(ServerActivities(server))
                .build())
        };
        let (_, end) = spawn_worker(self.client.clone(), options).await?;
        Ok(async {
            end.await
                .ok()
                .and_then(Result::err)
                .unwrap_or_else(|| anyhow::anyhow!("it stopped"))
                .context("Temporal cannot be used")
        })
    }

    /// Starting again is safe: Temporal refuses an id that it knows, and the server a run that has opened a page.
    async fn run_workflow(&self, server: &Server, id: &str) {
        let seconds = (server.settings.limits.timeout.0 + SET_UP_TIME).as_secs();
        let ticket = WorkflowInput { run: id.into(), task_queue: self.task_queue.clone(), seconds };
        loop {
            let options = WorkflowStartOptions::new(self.workflow_queue(), id)
                .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate);
            match self.client.start_workflow(BucleRun::run, ticket.clone(), options.build()).await {
                Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => {
                    match self.client.get_workflow_handle::<BucleRun>(id).get_result(Default::default()).await {
                        Err(WorkflowGetResultError::Rpc(_) | WorkflowGetResultError::NotFound(_)) => {}
                        _ => return,
                    }
                }
                Err(error) => tracing::error!("cannot hand run {id} to Temporal, and will try again: {error}"),
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Once Temporal has given up, the run still lasts for as long as its worker is heard from.
    async fn end_if_lost(&self, server: &Server, claim: &Claim) {
        self.run_workflow(server, &claim.id).await;
        loop {
            let is_judged = server.may_judge_silence();
            let closing = move |lease: &Lease| match lease.is_cancelled {
                _ if lease.claim.attempt.is_some() && !(lease.is_silent && is_judged) => None,
                true => Some(lease.progress.lost(Code::Cancelled, "the run was cancelled")),
                false => Some(lease.progress.lost(Code::Interrupted, "the run's worker was lost")),
            };
            server.finish(claim, NewEntries::default(), closing).await;
            tokio::time::sleep(PAUSE).await;
        }
    }
}

#[async_trait::async_trait]
impl Dispatcher for Temporal {
    async fn see_through(&self, server: &Arc<Server>, claim: Claim) {
        let (id, replica) = (claim.id.clone(), server.replica.clone());
        let let_go = move |db: &Db| Ok(db.lease(&id)?.is_none_or(|lease| lease.replica != replica).then_some(()));
        tokio::select! {
            biased;
            () = self.end_if_lost(server, &claim) => {}
            () = server.store.wait_for(Topic::Lease(claim.id.clone()), let_go) => {}
        }
    }

    fn outlives_server(&self) -> bool {
        true
    }
}
