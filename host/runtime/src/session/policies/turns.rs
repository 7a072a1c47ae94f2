//! Lends the job's memory to the policies that have declared one, for as long as they are called.

use super::PolicyEngine;
use super::check::LoadedPolicy;
use bucle_core::{Ending, Event, JobDocuments, lock};

impl PolicyEngine {
    fn job_documents(&self, is_wanted: fn(&LoadedPolicy) -> bool) -> JobDocuments {
        let policies = self.policies.iter().filter(|policy| is_wanted(policy));
        let documents =
            policies.filter_map(|policy| Some((policy.key.clone(), lock(policy.job_memory.as_ref()?).clone())));
        documents.filter(|(_, json)| !json.is_empty()).collect()
    }

    /// `work` calls the policies that `is_called` picks. `topic` is the key of their verdicts, if they give any.
    pub(super) async fn with_job_memory<T>(
        &self,
        is_called: impl Fn(&LoadedPolicy) -> bool,
        topic: Option<&str>,
        work: impl Future<Output = Result<T, Ending>>,
    ) -> Result<T, Ending> {
        if !self.policies.iter().any(|policy| policy.job_memory.is_some() && is_called(policy)) {
            return work.await;
        }
        let (stored, mut guard) = self.parts.config.job_memory.lock().await?;
        let mut documents = stored.clone();
        documents.extend(topic.map(|topic| self.parts.decisions.recorded_job_memory(topic)).unwrap_or_default());
        for policy in &self.policies {
            if let Some(memory) = &policy.job_memory {
                *lock(memory) = documents.get(&policy.key).cloned().unwrap_or_default();
            }
        }
        if let Some(topic) = topic.filter(|_| self.parts.log.is_traced) {
            self.record_job_memory(topic).await?;
        }
        let result = work.await;
        documents.extend(self.job_documents(|_| true));
        if documents != stored {
            guard.save(documents).await?;
        }
        result
    }

    /// Other runs change it, so a replay cannot work it out.
    async fn record_job_memory(&self, topic: &str) -> Result<(), Ending> {
        let documents = self.job_documents(|policy| policy.setup.imposed.is_none());
        if std::mem::replace(&mut *lock(&self.recorded_job_memory), documents.clone()) == documents {
            return Ok(());
        }
        self.parts.log.record(Event::JobMemory { topic: topic.into(), documents }).await
    }
}
