//! What policies keep over all runs of a job. One run holds it at a time.

use anyhow::Context;
use bucle_core::files::{blocking, read_text_file, replace_file};
use bucle_core::{Code, Ending, JobDocuments};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::sync::{Mutex, OwnedMutexGuard};

#[async_trait::async_trait]
pub trait JobMemory: Send + Sync {
    /// Waits for the other runs. The run's own timeout is the deadline.
    async fn lock(&self) -> Result<(JobDocuments, Box<dyn JobMemoryGuard>), Ending>;
}

/// Dropping it lets the next run have the memory.
#[async_trait::async_trait]
pub trait JobMemoryGuard: Send {
    async fn save(&mut self, documents: JobDocuments) -> Result<(), Ending>;
}

#[derive(Default)]
struct Stored {
    documents: JobDocuments,
    file: Option<PathBuf>,
}

/// For runs in one process.
#[derive(Default)]
pub struct LocalJobMemory(Arc<Mutex<Stored>>);

impl LocalJobMemory {
    /// Starts from what a file holds, if it is there, and with `is_kept` saves each change to it. It blocks.
    pub fn load(&self, file: &Path, is_kept: bool) -> anyhow::Result<()> {
        let stored = &mut *self.0.blocking_lock();
        if file.exists() {
            let damaged = || format!("{} is damaged; delete it to let the policies count from nothing", file.display());
            stored.documents = serde_json::from_str(&read_text_file(file)?).with_context(damaged)?;
        }
        stored.file = is_kept.then(|| file.to_owned());
        Ok(())
    }
}

#[async_trait::async_trait]
impl JobMemory for LocalJobMemory {
    async fn lock(&self) -> Result<(JobDocuments, Box<dyn JobMemoryGuard>), Ending> {
        let stored = self.0.clone().lock_owned().await;
        Ok((stored.documents.clone(), Box::new(stored)))
    }
}

#[async_trait::async_trait]
impl JobMemoryGuard for OwnedMutexGuard<Stored> {
    async fn save(&mut self, documents: JobDocuments) -> Result<(), Ending> {
        if let Some(file) = self.file.clone() {
            let json = serde_json::json!(documents).to_string();
            let write = move || {
                replace_file(&file, json.as_bytes()).with_context(|| format!("cannot write {}", file.display()))
            };
            blocking(write).await.map_err(|error| Code::Interrupted.because(error))?;
        }
        self.documents = documents;
        Ok(())
    }
}
