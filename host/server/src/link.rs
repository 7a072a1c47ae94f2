//! The interface from a run to its server, in this process or over HTTP.

use super::Server;
use super::active::{ActiveRun, unrecordable};
use super::job::Job;
use super::store::{ItemKind, Store};
use super::wording::for_tenants;
use bucle_core::{Code, Ending, Entry, Escalation, Event, JobDocuments};
use bucle_runtime::Hooks;
use bucle_runtime::session::{Approver, DocumentStore, Recorder};
use std::sync::Arc;

/// Where the files of a job's plugins are.
#[async_trait::async_trait]
pub trait PluginFiles: Send + Sync {
    async fn plugin(&self, digest: &str) -> anyhow::Result<Vec<u8>>;
}

#[async_trait::async_trait]
pub trait Link: PluginFiles {
    /// An intent is in the server's journal when this returns.
    async fn record(&self, entry: &Entry) -> Result<(), Ending>;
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
    async fn unlock_job_memory(&self);
}

pub fn hooks_for(link: &Arc<dyn Link>, job: &Job) -> Hooks {
    let store_for = |kind| Box::new(LinkedStore(link.clone(), kind)) as Box<dyn DocumentStore>;
    let mut hooks = Hooks::new(for_tenants);
    hooks.recorders.push(Box::new(LinkedRun(link.clone())));
    hooks.approver = Some(Box::new(LinkedRun(link.clone())));
    hooks.recipe_store = job.recipe.is_some().then(|| store_for(ItemKind::Recipe));
    hooks.login_store = job.save_login.is_some().then(|| store_for(ItemKind::Login));
    hooks
}

struct LinkedRun(Arc<dyn Link>);

#[async_trait::async_trait]
impl Recorder for LinkedRun {
    /// The ending is stored together with the run's final state.
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        if matches!(entry.event, Event::End { .. }) { Ok(()) } else { self.0.record(entry).await }
    }

    fn is_trace(&self) -> bool {
        true
    }

    async fn store_screenshot(&mut self, _: &str, png: &[u8]) -> Result<(), Ending> {
        self.0.store_screenshot(png).await
    }
}

#[async_trait::async_trait]
impl Approver for LinkedRun {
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

/// The server's end of the link. Workers reach it through their routes.
pub struct Local {
    pub server: Arc<Server>,
    pub run: Arc<ActiveRun>,
}

#[async_trait::async_trait]
impl PluginFiles for Store {
    async fn plugin(&self, digest: &str) -> anyhow::Result<Vec<u8>> {
        self.read_plugin_file(digest).await
    }
}

#[async_trait::async_trait]
impl PluginFiles for Local {
    async fn plugin(&self, digest: &str) -> anyhow::Result<Vec<u8>> {
        self.server.store.read_plugin_file(digest).await
    }
}

#[async_trait::async_trait]
impl Link for Local {
    async fn record(&self, entry: &Entry) -> Result<(), Ending> {
        self.server.record(&self.run, entry.clone(), |_| Ok(true)).await
    }

    async fn store_screenshot(&self, png: &[u8]) -> Result<(), Ending> {
        self.run.store_screenshot(png.into()).await
    }

    async fn approval(&self) -> Result<bool, Ending> {
        Ok(self.run.decision().await)
    }

    async fn upload(&self, name: &str) -> Result<Vec<u8>, Ending> {
        let content = self
            .server
            .store
            .read_item(self.run.tenant, ItemKind::File, name)
            .await
            .map_err(unrecordable)?;
        content.ok_or_else(|| Code::Invalid.because(format!("the file {name:?} has been deleted")))
    }

    async fn keep_download(&self, name: &str, content: Vec<u8>) -> Result<(), Ending> {
        self.server.keep_download(&self.run, name, content).await
    }

    async fn keep(&self, kind: ItemKind, content: String, replaces: Option<&str>) -> Result<(), Ending> {
        self.server.keep(&self.run, kind, content, replaces.map(Into::into)).await
    }

    async fn lock_job_memory(&self) -> Result<JobDocuments, Ending> {
        self.server.lock_job_memory(&self.run).await
    }

    async fn save_job_memory(&self, documents: JobDocuments) -> Result<(), Ending> {
        self.server.save_job_memory(&self.run, documents).await
    }

    async fn unlock_job_memory(&self) {
        self.run.progress().memory_hold = None;
    }
}
