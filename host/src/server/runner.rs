//! Performs assignments, inside the server or in a worker.

use super::job::{Assignment, Choice, Job, OpenSecret, TenantId};
use super::wording::for_tenants;
use crate::browser::Browsers;
use crate::domain::{Code, Ending, Entry, Escalation, Event, Limits, Outcome, lock};
use crate::files::blocking;
use crate::guard::SecretUse;
use crate::model::Model;
use crate::runtime::{Author, BrowserSpec, Hooks, PluginSpec, RunSpec, Runtime, SecretSpec};
use crate::sandbox::Plugin;
use crate::session::{Approver, Recorder};
use anyhow::{Context, ensure};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// How many bytes of plugin files stay loaded between runs.
const LOADED_BYTES: usize = 256 << 20;
const LOADED_PLUGINS: usize = 64;

/// Where the files of a job's plugins are.
#[async_trait::async_trait]
pub trait PluginFiles: Send + Sync {
    async fn plugin(&self, digest: &str) -> anyhow::Result<Vec<u8>>;
}

/// A run's way to the server that keeps it.
#[async_trait::async_trait]
pub trait Link: PluginFiles {
    /// An intent is in the server's journal when this returns.
    async fn record(&self, entry: &Entry) -> Result<(), Ending>;
    async fn store_screenshot(&self, png: &[u8]) -> Result<(), Ending>;
    /// The tenant's answer to the escalation that was recorded last.
    async fn approval(&self) -> Result<bool, Ending>;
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

pub struct Runner {
    pub(super) runtime: Runtime,
    pub(super) model: Option<Model>,
    pub(super) browsers: Browsers<TenantId>,
    /// Without an endpoint, a browser is launched per tenant.
    browser: BrowserSpec,
    private: Vec<String>,
    /// The most recently used last.
    loaded: Mutex<VecDeque<Arc<Plugin>>>,
}

impl Runner {
    pub fn new(runtime: Runtime, model: Option<Model>, browser: BrowserSpec, private: Vec<String>) -> Arc<Self> {
        Arc::new(Self { runtime, model, browser, private, browsers: Browsers::default(), loaded: Mutex::default() })
    }

    pub async fn close_browsers(self: &Arc<Self>, idle: Duration) {
        let runner = self.clone();
        blocking(move || runner.browsers.close_idle(idle)).await;
    }

    /// Closes idle browsers for as long as the process lives.
    pub async fn reap_browsers(self: Arc<Self>, idle: Duration) {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.close_browsers(idle).await;
        }
    }

    /// Callers check first that the tenant may use it. `limits` must be the operator's: the result is shared.
    pub(super) async fn plugin(
        &self,
        digest: &str,
        limits: &Limits,
        bytes: impl Future<Output = anyhow::Result<Vec<u8>>>,
    ) -> anyhow::Result<Arc<Plugin>> {
        let known = lock(&self.loaded).iter().find(|plugin| plugin.digest == digest).cloned();
        let plugin = match known {
            Some(plugin) => plugin,
            None => self.runtime.sandbox.load(bytes.await?.into(), limits).await?,
        };
        ensure!(plugin.digest == digest, "its file is damaged");
        let mut loaded = lock(&self.loaded);
        loaded.retain(|other| other.digest != digest);
        loaded.push_back(plugin.clone());
        while loaded.len() > LOADED_PLUGINS || loaded.iter().map(|it| it.bytes.len()).sum::<usize>() > LOADED_BYTES {
            loaded.pop_front();
        }
        Ok(plugin)
    }

    /// A job as a run. `ceiling` holds the operator's limits.
    pub(super) async fn spec(&self, job: Job, ceiling: Limits, files: &dyn PluginFiles) -> anyhow::Result<RunSpec> {
        let load = async |Choice { name, digest, settings, monitor }| {
            let plugin = self.plugin(&digest, &ceiling, files.plugin(&digest)).await;
            let plugin = plugin.with_context(|| format!("cannot use the plugin {name}"))?;
            anyhow::Ok(PluginSpec::loaded(plugin, settings, monitor))
        };
        let mut spec = RunSpec::new(load(job.goal).await?, Author::Tenant.gives(job.url));
        for policy in job.policies {
            spec.policies.list.push(load(policy).await?);
        }
        spec.allow = job.allow.into_iter().map(|origin| Author::Tenant.gives(origin)).collect();
        spec.strict_network = job.strict_network;
        spec.limits = job.limits;
        spec.screenshots = job.screenshots;

        spec.allow_private = self.private.clone();
        spec.ceiling = Some(ceiling);
        spec.model = self.model.clone();
        spec.browser = self.browser.clone();
        Ok(spec)
    }

    pub(super) async fn perform(
        self: Arc<Self>,
        assignment: Assignment,
        link: Arc<dyn Link>,
        interruption: impl Future<Output = Ending> + Send + 'static,
    ) -> Outcome {
        let running = super::on_own_thread(async move {
            let mut interruption = std::pin::pin!(interruption);
            let prepared = tokio::select! {
                prepared = self.prepare(assignment, link) => prepared.map_err(|error| Code::Invalid.because(error)),
                ending = &mut interruption => Err(ending),
            };
            match prepared {
                Ok((spec, hooks)) => self.runtime.pursue(spec, hooks, interruption).await,
                Err(ending) => ending.worded(for_tenants).into(),
            }
        });
        running.await.unwrap_or_else(|error| Code::Interrupted.because(error).into())
    }

    async fn prepare(
        self: &Arc<Self>,
        assignment: Assignment,
        link: Arc<dyn Link>,
    ) -> anyhow::Result<(RunSpec, Hooks)> {
        let Assignment { tenant, job, limits: ceiling, secrets } = assignment;
        let mut spec = self.spec(job, ceiling.clone(), &*link).await?;
        for OpenSecret { name, origin, any_field, value } in secrets {
            spec.secrets.push(SecretSpec {
                name,
                origin,
                purpose: SecretUse::of_field(any_field),
                value: value.into(),
            });
        }
        let mut hooks = Hooks::new(for_tenants);
        hooks.recorders.push(Box::new(LinkedRun(link.clone())));
        hooks.approver = Some(Box::new(LinkedRun(link)));
        if self.browser.endpoint.is_none() {
            let source = self.browser.source()?;
            let runner = self.clone();
            hooks.browser = Some(Box::pin(async move { runner.browsers.get(tenant, &source, &ceiling).await }));
        }
        Ok((spec, hooks))
    }
}
