//! How an embedding program follows a run, and steps in.

use bucle_core::{Code, Ending, Entry, Escalation, Event, RunEvent};
use bucle_runtime::Hooks;
use bucle_runtime::session::{Approver, Recorder};
use futures_util::future::BoxFuture;
use serde_json::Value;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// Stops the runs that it was given to, which then end as [`Code::Cancelled`]. Clones act as one.
#[derive(Debug, Clone, Default)]
pub struct Canceller(CancellationToken);

impl Canceller {
    /// One that has not been used yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// No further action is performed, in runs that are in progress or that start later.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    pub(super) fn token(&self) -> CancellationToken {
        self.0.clone()
    }
}

type Decide = dyn Fn(Escalation) -> BoxFuture<'static, bool> + Send + Sync;

#[derive(Clone, Default)]
pub struct Callbacks {
    pub on_event: Option<Arc<dyn Fn(RunEvent) + Send + Sync>>,
    pub approver: Option<Arc<Decide>>,
    pub canceller: Canceller,
}

impl Callbacks {
    pub fn hooks(&self) -> Hooks {
        let mut hooks = Hooks::new(super::as_method);
        hooks.recorders.push(Box::new(self.clone()));
        hooks.approver = Some(Box::new(self.clone()));
        hooks
    }

    pub async fn cancelled(self) -> Ending {
        self.canceller.0.cancelled().await;
        cancelled()
    }
}

fn cancelled() -> Ending {
    Code::Cancelled.because("the run was cancelled")
}

#[async_trait::async_trait]
impl Recorder for Callbacks {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        if let Some(on_event) = &self.on_event
            && let Some(event) = entry.public()
        {
            on_event(event);
        }
        // A callback may have cancelled, and the run need not yield before it acts.
        if matches!(entry.event, Event::Step | Event::Intent) && self.canceller.0.is_cancelled() {
            return Err(cancelled());
        }
        Ok(())
    }
}

#[async_trait::async_trait]
impl Approver for Callbacks {
    async fn approve(&mut self, escalation: &Escalation) -> Result<bool, Ending> {
        match &self.approver {
            Some(decide) => Ok(decide(escalation.clone()).await),
            None => Ok(false),
        }
    }
}

pub struct OnRecord<F>(pub F);

#[async_trait::async_trait]
impl<F: FnMut(Value) + Send> Recorder for OnRecord<F> {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        if let Event::Record { record } = &entry.event {
            self.0(record.clone());
        }
        Ok(())
    }
}
