//! Judges a page's requests as they come, and records that the first write is about to leave, whatever the driver is doing meanwhile.

use super::log::EventLog;
use super::policies::PolicyEngine;
use bucle_browser::{HeldRequest, WriteAheadRequest};
use bucle_core::{Ending, Event};
use std::{sync::Arc, time::Duration};
use tokio::sync::{Mutex, MutexGuard, mpsc, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// How long a verdict that is under way when the run ends may still take.
const LAST_VERDICT_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct RequestQueue {
    /// Held while a request is judged.
    turn: Arc<Mutex<()>>,
    ending: watch::Sender<Option<Ending>>,
    closing: CancellationToken,
    task: JoinSet<()>,
}

impl RequestQueue {
    pub fn open(&mut self, engine: Arc<PolicyEngine>, mut arrivals: mpsc::Receiver<HeldRequest>) {
        let turn = self.turn.clone();
        let ending = self.ending.clone();
        let closing = self.closing.clone();
        self.task.spawn(async move {
            while let Some(Some(held)) = closing.run_until_cancelled(arrivals.recv()).await {
                let _turn = turn.lock().await;
                match engine.judge_request(held.request).await {
                    Ok(verdict) => drop(held.verdict.send(verdict)),
                    Err(end) => return drop(ending.send_replace(Some(end))),
                }
            }
        });
    }

    pub fn store_write_ahead(&mut self, log: Arc<EventLog>, request: WriteAheadRequest) {
        let ending = self.ending.clone();
        let closing = self.closing.clone();
        self.task.spawn(async move {
            if closing.run_until_cancelled(request.arrived()).await.is_some() {
                match log.record(Event::Writing).await {
                    Ok(()) => request.confirm(),
                    Err(end) => drop(ending.send_replace(Some(end))),
                }
            }
        });
    }

    /// Keeps requests waiting, so that none has its verdicts in another step than itself.
    pub async fn pause(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().await
    }

    /// Whether a verdict on a request has ended the run.
    pub fn check(&self) -> Result<(), Ending> {
        self.ending.borrow().clone().map_or(Ok(()), Err)
    }

    pub async fn ended(&self) -> Ending {
        let mut endings = self.ending.subscribe();
        loop {
            if let Err(ending) = self.check() {
                return ending;
            }
            let _ = endings.changed().await;
        }
    }

    /// Every request that waits, and every later one, is refused.
    pub async fn close(&mut self) {
        self.closing.cancel();
        let ending = async { while self.task.join_next().await.is_some() {} };
        let _ = tokio::time::timeout(LAST_VERDICT_TIME, ending).await;
        self.task.shutdown().await;
    }
}
