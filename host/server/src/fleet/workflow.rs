//! One workflow per run. The server hosts it, so that a run gets its ending even when no worker is left.

use super::worker::RunActivities;
use crate::Server;
use bucle_core::Code;
use serde::{Deserialize, Serialize};
use std::{sync::Arc, time::Duration};
use temporalio_client::RetryPolicy;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, WorkflowContext, WorkflowResult,
};

/// A lost worker's run must end within 30 s, and a busy worker must not be taken for lost.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(15);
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
    /// Returns the code for the run if no worker has reported its ending.
    #[run]
    pub async fn run(context: &mut WorkflowContext<Self>, ticket: WorkflowInput) -> WorkflowResult<Code> {
        for _ in 0..MAX_ATTEMPTS {
            let options = ActivityOptions::with_start_to_close_timeout(Duration::from_secs(ticket.seconds))
                .task_queue(ticket.task_queue.clone())
                .heartbeat_timeout(HEARTBEAT_TIMEOUT)
                .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
                // Zero would mean no limit.
                .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
                .build();
            match context.execute_activity(RunActivities::perform, ticket.run.clone(), options).await {
                Ok(()) => break,
                Err(ActivityExecutionError::Cancelled(_)) => return Ok(Code::Cancelled),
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
        Ok(Code::Interrupted)
    }
}

pub struct ServerActivities(pub Arc<Server>);

#[activities]
impl ServerActivities {
    /// Takes a run away from its worker if it has opened no page, and says whether it may be tried again.
    #[activity]
    pub async fn take_back(self: Arc<Self>, _context: ActivityContext, id: String) -> Result<bool, ActivityError> {
        let Some(run) = self.0.active(&id) else { return Ok(false) };
        let mut progress = run.progress();
        let is_untouched = progress.entries() == 0 && progress.outcome.is_none();
        if is_untouched {
            progress.attempt = None;
        }
        Ok(is_untouched)
    }
}
