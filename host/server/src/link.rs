//! The interface from a run to its server, in this process or over HTTP.

use super::job::Job;
use super::protocol::{EntryBatch, ViewerNews, Viewers, is_gate};
use super::store::{ItemKind, Store};
use super::wording::for_tenants;
use bucle_core::{Code, Ending, Entry, Escalation, Event, JobDocuments};
use bucle_runtime::Hooks;
use bucle_runtime::session::{Approver, DocumentStore, Recorder};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Mutex;

/// Long enough to sit out a restart of the server or of its store. The run does nothing meanwhile.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The cause may name the operator's machines, and goes to the log alone.
pub fn unrecordable(error: impl std::fmt::Display) -> Ending {
    tracing::error!("cannot record a run: {error:#}");
    Code::Interrupted.because("the server cannot record the run; its log says why")
}

/// Where the files of a job's plugins are.
#[async_trait::async_trait]
pub trait PluginFiles: Send + Sync {
    async fn plugin(&self, digest: &str) -> anyhow::Result<Vec<u8>>;
}

#[async_trait::async_trait]
impl PluginFiles for Store {
    async fn plugin(&self, digest: &str) -> anyhow::Result<Vec<u8>> {
        self.read_plugin_file(digest).await
    }
}

#[async_trait::async_trait]
pub trait Link: PluginFiles {
    /// They are in the store when this returns.
    async fn append(&self, entries: &EntryBatch) -> Result<(), Ending>;
    async fn store_screenshot(&self, png: &[u8]) -> Result<(), Ending>;
    /// The answer to the escalation that was recorded last.
    async fn approval(&self) -> Result<bool, Ending>;
    /// One of the tenant's files.
    async fn upload(&self, name: &str) -> Result<Vec<u8>, Ending>;
    async fn keep_download(&self, name: &str, content: Vec<u8>) -> Result<(), Ending>;
    /// Saves the run's recipe or login, as [`DocumentStore::put`] does.
    async fn keep(&self, kind: ItemKind, content: String, replaces: Option<&str>) -> Result<(), Ending>;
    /// Waits until no other row of the run's batch holds it.
    async fn lock_job_memory(&self) -> Result<JobDocuments, Ending>;
    async fn save_job_memory(&self, documents: JobDocuments) -> Result<(), Ending>;
    /// If this fails, the run's end frees it.
    async fn unlock_job_memory(&self);
    /// Waits until there is some.
    async fn viewer_news(&self, known: Viewers) -> Result<ViewerNews, Ending>;
    async fn show_frame(&self, frame: String) -> Result<(), Ending>;
}

/// Entries stay here until the server has confirmed them.
pub type Unsent = Arc<Mutex<EntryBatch>>;

pub fn hooks_for(link: &Arc<dyn Link>, unsent: &Unsent, job: &Job) -> Hooks {
    let store_for = |kind| Box::new(LinkedStore(link.clone(), kind)) as Box<dyn DocumentStore>;
    let mut hooks = Hooks::new(for_tenants);
    hooks.recorders.push(Box::new(LinkedRecorder(link.clone(), unsent.clone())));
    hooks.approver = Some(Box::new(LinkedApprover(link.clone())));
    hooks.recipe_store = job.recipe.is_some().then(|| store_for(ItemKind::Recipe));
    hooks.login_store = job.save_login.is_some().then(|| store_for(ItemKind::Login));
    hooks
}

struct LinkedRecorder(Arc<dyn Link>, Unsent);

#[async_trait::async_trait]
impl Recorder for LinkedRecorder {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        // The ending is stored together with the run's final state.
        if matches!(entry.event, Event::End { .. }) {
            return Ok(());
        }
        let unsent = &mut *self.1.lock().await;
        unsent.entries.push(serde_json::value::to_raw_value(entry).map_err(unrecordable)?);
        if !is_gate(&entry.event) && !unsent.is_full() {
            return Ok(());
        }
        let appended = self.0.append(unsent).await;
        match &appended {
            Ok(()) => *unsent = EntryBatch { first: unsent.first + unsent.entries.len() as u64, entries: Vec::new() },
            // What the server has refused does not happen, and so is no part of the trace.
            Err(ending) if ending.code != Code::Interrupted => drop(unsent.entries.pop()),
            Err(_) => {}
        }
        appended
    }

    fn is_trace(&self) -> bool {
        true
    }

    async fn store_screenshot(&mut self, _: &str, png: &[u8]) -> Result<(), Ending> {
        self.0.store_screenshot(png).await
    }
}

struct LinkedApprover(Arc<dyn Link>);

#[async_trait::async_trait]
impl Approver for LinkedApprover {
    async fn approve(&mut self, _: &Escalation) -> Result<bool, Ending> {
        self.0.approval().await
    }
}

struct LinkedStore(Arc<dyn Link>, ItemKind);

#[async_trait::async_trait]
impl DocumentStore for LinkedStore {
    async fn put(&self, content: String, replaces: Option<&str>) -> Result<(), Ending> {
        self.0.keep(self.1, content, replaces).await
    }
}
