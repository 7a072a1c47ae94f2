//! The link of a run that its server performs itself.

use super::Server;
use super::link::{Link, PATIENCE, PluginFiles, unrecordable};
use super::protocol::{EntryBatch, ViewerNews, Viewers};
use super::store::{Claim, ItemKind, is_transient};
use bucle_core::{Ending, JobDocuments};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub struct Local {
    pub server: Arc<Server>,
    pub claim: Claim,
}

/// Tries again while the store is away. All that a run asks of it can be repeated without harm.
pub async fn patiently<T, Try: Future<Output = anyhow::Result<T>>>(attempt: impl Fn() -> Try) -> Result<T, Ending> {
    let started = Instant::now();
    loop {
        match attempt().await {
            Ok(done) => return Ok(done),
            Err(error) if is_transient(&error) && started.elapsed() < PATIENCE => {}
            Err(error) => return Err(error.downcast().unwrap_or_else(unrecordable)),
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

#[async_trait::async_trait]
impl PluginFiles for Local {
    async fn plugin(&self, digest: &str) -> anyhow::Result<Vec<u8>> {
        Ok(patiently(|| self.server.store.read_plugin_file(digest)).await?)
    }
}

#[async_trait::async_trait]
impl Link for Local {
    async fn append(&self, entries: &EntryBatch) -> Result<(), Ending> {
        patiently(|| self.server.append(&self.claim, entries)).await
    }

    async fn store_screenshot(&self, png: &[u8]) -> Result<(), Ending> {
        patiently(|| self.server.keep_screenshot(&self.claim, png)).await
    }

    async fn approval(&self) -> Result<bool, Ending> {
        self.server.decision(&self.claim).await
    }

    async fn upload(&self, name: &str) -> Result<Vec<u8>, Ending> {
        patiently(|| self.server.upload(&self.claim, name)).await
    }

    async fn keep_download(&self, name: &str, content: Vec<u8>) -> Result<(), Ending> {
        patiently(|| self.server.keep_download(&self.claim, name, &content)).await
    }

    async fn keep(&self, kind: ItemKind, content: String, replaces: Option<&str>) -> Result<(), Ending> {
        patiently(|| self.server.keep(&self.claim, kind, &content, replaces)).await
    }

    async fn lock_job_memory(&self) -> Result<JobDocuments, Ending> {
        patiently(|| self.server.lock_job_memory(&self.claim)).await
    }

    async fn save_job_memory(&self, documents: JobDocuments) -> Result<(), Ending> {
        patiently(|| self.server.save_job_memory(&self.claim, documents.clone())).await
    }

    async fn viewer_news(&self, known: Viewers) -> Result<ViewerNews, Ending> {
        Ok(self.server.viewer_news(&self.claim, known).await)
    }

    async fn show_frame(&self, frame: String) -> Result<(), Ending> {
        patiently(|| self.server.keep_frame(&self.claim, &frame)).await
    }

    async fn unlock_job_memory(&self) {
        let _ = patiently(|| self.server.unlock_job_memory(&self.claim)).await;
    }
}
