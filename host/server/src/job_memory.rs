//! The memory that the policies of a batch's rows share. The server keeps it, and lends it to one run at a time.

use super::Server;
use super::active::{ActiveRun, unrecordable};
use super::link::Link;
use bucle_core::{Code, Ending, JobDocuments, lock};
use bucle_runtime::session::{JobMemory, JobMemoryGuard};
use std::sync::Arc;
use tokio::sync::{Mutex, OwnedMutexGuard};

/// A run's hold on its batch's memory, which ends with the run at the latest.
pub struct MemoryHold {
    batch: String,
    _turn: OwnedMutexGuard<()>,
}

impl Server {
    /// A run that holds it already gets it again, so a worker can repeat its request.
    pub(super) async fn lock_job_memory(&self, run: &ActiveRun) -> Result<JobDocuments, Ending> {
        let (tenant, id) = (run.tenant, run.id.clone());
        let row = self.store.call(move |db| db.run(tenant, &id)).await.map_err(unrecordable)?;
        let batch = row
            .and_then(|row| row.batch)
            .ok_or_else(|| Code::Cancelled.because("the batch is gone"))?
            .id;
        if run.progress().memory_hold.is_none() {
            let turns = {
                let mut all = lock(&self.job_memory_turns);
                all.retain(|_, turns| Arc::strong_count(turns) > 1);
                all.entry(batch.clone()).or_default().clone()
            };
            let hold = MemoryHold { batch: batch.clone(), _turn: turns.lock_owned().await };
            let mut progress = run.progress();
            progress.memory_hold = progress.outcome.is_none().then_some(hold);
        }
        self.store.call(move |db| db.job_memory(&batch)).await.map_err(unrecordable)
    }

    pub(super) async fn save_job_memory(&self, run: &ActiveRun, documents: JobDocuments) -> Result<(), Ending> {
        let batch = run.progress().memory_hold.as_ref().map(|hold| hold.batch.clone());
        let lost = || Code::Interrupted.because("the server was restarted while the run held its job's memory");
        let batch = batch.ok_or_else(lost)?;
        self.store
            .call(move |db| db.set_job_memory(&batch, &documents))
            .await
            .map_err(unrecordable)
    }
}

/// The run's end of it.
pub struct LinkedMemory {
    link: Arc<dyn Link>,
    /// The server takes a run for one holder, so its own checks queue here.
    own_turn: Arc<Mutex<()>>,
}

struct LinkedGuard {
    link: Arc<dyn Link>,
    own_turn: Option<OwnedMutexGuard<()>>,
}

impl LinkedMemory {
    pub fn new(link: Arc<dyn Link>) -> Self {
        Self { link, own_turn: Arc::default() }
    }
}

#[async_trait::async_trait]
impl JobMemory for LinkedMemory {
    async fn lock(&self) -> Result<(JobDocuments, Box<dyn JobMemoryGuard>), Ending> {
        let guard = LinkedGuard { link: self.link.clone(), own_turn: Some(self.own_turn.clone().lock_owned().await) };
        Ok((self.link.lock_job_memory().await?, Box::new(guard)))
    }
}

#[async_trait::async_trait]
impl JobMemoryGuard for LinkedGuard {
    async fn save(&mut self, documents: JobDocuments) -> Result<(), Ending> {
        self.link.save_job_memory(documents).await
    }
}

impl Drop for LinkedGuard {
    fn drop(&mut self) {
        let (link, own_turn) = (self.link.clone(), self.own_turn.take());
        tokio::spawn(async move {
            link.unlock_job_memory().await;
            drop(own_turn);
        });
    }
}
