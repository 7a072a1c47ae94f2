//! Hands admitted runs to Temporal.

use super::workflow::{BucleRun, ServerActivities, WorkflowInput};
use super::{Cluster, spawn_worker};
use crate::active::ActiveRun;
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
    async fn workflow_result(&self, server: &Server, id: &str) -> Code {
        let seconds = (server.settings.limits.timeout.0 + SET_UP_TIME).as_secs();
        let ticket = WorkflowInput { run: id.into(), task_queue: self.task_queue.clone(), seconds };
        loop {
            let options = WorkflowStartOptions::new(self.workflow_queue(), id)
                .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate);
            match self.client.start_workflow(BucleRun::run, ticket.clone(), options.build()).await {
                Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => {
                    match self.client.get_workflow_handle::<BucleRun>(id).get_result(Default::default()).await {
                        Ok(code) => return code,
                        Err(WorkflowGetResultError::Rpc(_) | WorkflowGetResultError::NotFound(_)) => {}
                        Err(_) => return Code::Interrupted,
                    }
                }
                Err(error) => tracing::error!("cannot hand run {id} to Temporal, and will try again: {error}"),
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn pass_on_cancellation(&self, run: &ActiveRun) {
        run.cancelled.cancelled().await;
        while self
            .client
            .get_workflow_handle::<BucleRun>(&run.id)
            .cancel(Default::default())
            .await
            .is_err()
        {
            tokio::time::sleep(PAUSE / 4).await;
        }
    }
}

#[async_trait::async_trait]
impl Dispatcher for Temporal {
    async fn see_through(&self, server: &Arc<Server>, run: Arc<ActiveRun>) {
        let cancelling = async {
            self.pass_on_cancellation(&run).await;
            std::future::pending().await
        };
        let code = tokio::select! {
            () = run.finished.cancelled() => return,
            code = self.workflow_result(server, &run.id) => code,
            never = cancelling => never,
        };
        let outcome = match code == Code::Cancelled || run.cancelled.is_cancelled() {
            true => run.lost(Code::Cancelled, "the run was cancelled"),
            false => run.lost(Code::Interrupted, "the run's worker was lost"),
        };
        server.finish(&run, outcome).await;
    }

    fn outlives_server(&self) -> bool {
        true
    }
}
