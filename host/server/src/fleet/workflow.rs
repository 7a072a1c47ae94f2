//! One workflow per run. The servers host it, so that a run gets its ending even when no worker is left.

use super::worker::RunActivities;
use crate::Server;
use crate::store::LEASE_TIME;
use serde::{Deserialize, Serialize};
use std::{sync::Arc, time::Duration};
use temporalio_client::RetryPolicy;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{ActivityExecutionError, ActivityOptions, ApplicationFailure, WorkflowContext, WorkflowResult};

const MAX_ATTEMPTS: u32 = 5;

/// All that Temporal learns of a run.
#[derive(Clone, Serialize, Deserialize)]
pub struct WorkflowInput {
    pub run: String,
    pub task_queue: String,
    pub seconds: u64,
}

#[workflow]
#[derive(Default)]
pub struct BucleRun;

#[workflow_methods]
impl BucleRun {
    #[run]
    pub async fn run(context: &mut WorkflowContext<Self>, ticket: WorkflowInput) -> WorkflowResult<()> {
        for _ in 0..MAX_ATTEMPTS {
            let options = ActivityOptions::with_start_to_close_timeout(Duration::from_secs(ticket.seconds))
                .task_queue(ticket.task_queue.clone())
                .heartbeat_timeout(LEASE_TIME)
                // Zero would mean no limit.
                .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
                .build();
            match context.execute_activity(RunActivities::perform, ticket.run.clone(), options).await {
                Ok(()) | Err(ActivityExecutionError::Cancelled(_)) => break,
                Err(_) => {}
            }
            let quick = ActivityOptions::start_to_close_timeout(Duration::from_secs(10));
            if !context
                .execute_activity(ServerActivities::take_back, ticket.run.clone(), quick)
                .await
                .unwrap_or(false)
            {
                break;
            }
        }
        Ok(())
    }
}

pub struct ServerActivities(pub Arc<Server>);

#[activities]
impl ServerActivities {
    /// Takes a run away from its worker if it has opened no page, and says whether it may be tried again.
    #[activity]
    pub async fn take_back(self: Arc<Self>, _context: ActivityContext, id: String) -> Result<bool, ActivityError> {
        let taking = self.0.store.transact(move |db| {
            let Some(mut lease) = db.lock_lease(&id)?.filter(|lease| lease.entries == 0) else { return Ok(false) };
            lease.claim.attempt = None;
            db.amend_lease(&lease).map(|()| true)
        });
        Ok(taking.await.map_err(|_| ApplicationFailure::new("the store cannot be reached"))?)
    }
}
