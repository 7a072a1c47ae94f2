//! The memory that the policies of a batch's rows share. The server keeps it, and lends it to one run at a time.

use super::Server;
use super::link::Link;
use super::store::{Claim, Topic};
use anyhow::{Context, ensure};
use bucle_core::{Ending, JobDocuments};
use bucle_runtime::session::{JobMemory, JobMemoryGuard};
use std::sync::Arc;
use tokio::sync::{Mutex, OwnedMutexGuard};

impl Server {
    pub(super) async fn lock_job_memory(&self, claim: &Claim) -> anyhow::Result<JobDocuments> {
        let id = claim.id.clone();
        let batch = claim.check(self.store.read(move |db| db.lease(&id)).await?)?.batch;
        let mut freed = self.store.listen(Topic::Memory(batch.context("the run is no row")?));
        loop {
            let own = claim.clone();
            if let Some(documents) =
                self.store.write(claim.tenant, move |db| db.lock_job_memory(&db.hold(&own)?)).await?
            {
                return Ok(documents);
            }
            freed.wait().await;
        }
    }

    pub(super) async fn save_job_memory(&self, claim: &Claim, documents: JobDocuments) -> anyhow::Result<()> {
        let own = claim.clone();
        let is_saved = self
            .store
            .write(claim.tenant, move |db| db.save_job_memory(&db.hold(&own)?, &documents))
            .await?;
        ensure!(is_saved, Claim::lost());
        Ok(())
    }

    pub(super) async fn unlock_job_memory(&self, claim: &Claim) -> anyhow::Result<()> {
        let own = claim.clone();
        self.store.write(claim.tenant, move |db| db.unlock_job_memory(&db.hold(&own)?)).await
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
