//! Performs assignments, inside the server or in a worker.

use super::job::{Assignment, Choice, OpenSecret, TenantId};
use super::job_memory::LinkedMemory;
use super::link::{Link, PluginFiles, Unsent, hooks_for};
use super::live;
use super::protocol::Report;
use super::wording::for_tenants;
use super::workspace::Workspace;
use anyhow::{Context, ensure};
use bucle_browser::{Browsers, Screen};
use bucle_core::files::blocking;
use bucle_core::{Code, Ending, Limits, lock};
use bucle_guard::{Grants, Route};
use bucle_model::Model;
use bucle_runtime::{
    Author, BrowserSpec, Hooks, PermitSource, PermitSpec, PluginSpec, RunSpec, Runtime, SecretSpec, StoredInputs,
};
use bucle_sandbox::Plugin;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio_util::task::AbortOnDropHandle;

/// How many bytes of plugin files stay loaded between runs.
const LOADED_BYTES: usize = 256 << 20;
const LOADED_PLUGINS: usize = 64;

pub struct Runner {
    pub(super) runtime: Runtime,
    pub(super) model: Option<Model>,
    pub(super) browsers: Browsers<TenantId>,
    /// Without an endpoint, a browser is launched per tenant.
    browser: BrowserSpec,
    private: Vec<String>,
    /// Holds the uploads and downloads of the runs in progress.
    pub(super) work_folder: PathBuf,
    /// The most recently used last.
    loaded: Mutex<VecDeque<Arc<Plugin>>>,
}

impl Runner {
    pub fn new(
        runtime: Runtime,
        model: Option<Model>,
        browser: BrowserSpec,
        private: Vec<String>,
        work_folder: PathBuf,
    ) -> Arc<Self> {
        Arc::new(Self {
            runtime,
            model: model.map(Model::with_private_address),
            browser,
            private,
            work_folder,
            browsers: Browsers::default(),
            loaded: Mutex::default(),
        })
    }

    /// The way out for what the server itself sends on a tenant's word.
    pub(super) fn route(&self) -> anyhow::Result<Route> {
        let mut grants = Grants::default();
        self.private
            .iter()
            .try_for_each(|place| grants.open_private(place))
            .map_err(anyhow::Error::msg)?;
        Ok(Route {
            grants: Arc::new(grants),
            upstream: self.browser.upstream()?,
            client: std::process::id(),
            ledger: Default::default(),
        })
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

    /// A job as a run, but for its uploads and downloads.
    pub(super) async fn spec(&self, assignment: Assignment, files: &dyn PluginFiles) -> anyhow::Result<RunSpec> {
        let Assignment { job, limits: ceiling, secrets, login, recipe, .. } = assignment;
        let load = async |Choice { name, digest, settings, monitor, imposed, delegates }| {
            let plugin = self.plugin(&digest, &ceiling, files.plugin(&digest)).await;
            let plugin = plugin.with_context(|| format!("cannot use the plugin {name}"))?;
            let mut spec = PluginSpec { imposed, ..PluginSpec::loaded(plugin, settings, monitor) };
            for (name, digest) in delegates {
                spec.delegates.insert(name, self.plugin(&digest, &ceiling, files.plugin(&digest)).await?);
            }
            anyhow::Ok(spec)
        };
        let mut spec = RunSpec::new(load(job.goal).await?, Author::Tenant.gives(job.url));
        for policy in job.policies {
            spec.policies.list.push(load(policy).await?);
        }
        spec.allow = job.allow.into_iter().map(|origin| Author::Tenant.gives(origin)).collect();
        spec.strict_network = job.strict_network;
        spec.limits = job.limits;
        spec.screenshots = job.screenshots;
        spec.parameters = job.parameters.into_iter().collect();
        spec.files.reuse_downloads = job.reuse_downloads;
        let enforced = Vec::from_iter(job.permit.map(PermitSource::Given));
        spec.permits = PermitSpec { enforced, learns: job.save_permit, file: None, is_rehearsal: job.rehearse };
        spec.stored = StoredInputs { login: login.map(Into::into), recipe };
        for OpenSecret { name, origin, any_field, kind, value } in secrets {
            spec.secrets
                .push(SecretSpec { name, origin, purpose: kind.purpose(any_field), value: value.into() });
        }

        spec.allow_private = self.private.clone();
        spec.ceiling = Some(ceiling);
        spec.model = self.model.clone().filter(|_| !job.teach);
        spec.browser = self.browser.clone();
        let screen = Screen::new(job.hand_over || job.teach);
        spec.browser.teacher = job.teach.then(|| Arc::new(screen.clone()) as _);
        spec.browser.screen = Some(screen);
        Ok(spec)
    }

    pub(super) async fn perform(
        self: Arc<Self>,
        assignment: Assignment,
        link: Arc<dyn Link>,
        interruption: impl Future<Output = Ending> + Send + 'static,
    ) -> Report {
        let unsent = Unsent::default();
        let recorded = unsent.clone();
        let running = super::on_own_thread(async move {
            let mut interruption = std::pin::pin!(interruption);
            let prepared = tokio::select! {
                prepared = self.prepare(assignment, &link, &recorded) => prepared,
                ending = &mut interruption => Err(ending),
            };
            match prepared {
                Ok((spec, hooks, workspace)) => {
                    let show = |screen| AbortOnDropHandle::new(tokio::spawn(live::show(screen, link.clone())));
                    let _showing = spec.browser.screen.clone().map(show);
                    let outcome = self.runtime.run_goal(spec, hooks, interruption).await;
                    workspace.hand_in(outcome, &*link).await
                }
                Err(ending) => ending.worded(for_tenants).into(),
            }
        });
        let outcome = running.await.unwrap_or_else(|error| Code::Interrupted.because(error).into());
        Report { last: std::mem::take(&mut *unsent.lock().await), outcome }
    }

    async fn prepare(
        self: &Arc<Self>,
        assignment: Assignment,
        link: &Arc<dyn Link>,
        unsent: &Unsent,
    ) -> Result<(RunSpec, Hooks, Workspace), Ending> {
        let invalid = |error: anyhow::Error| Code::Invalid.because(error);
        let mut hooks = hooks_for(link, unsent, &assignment.job);
        if self.browser.endpoint.is_none() {
            let source = self.browser.source().map_err(invalid)?;
            let runner = self.clone();
            let tenant = assignment.tenant;
            let ceiling = assignment.limits.clone();
            hooks.browser = Some(Box::pin(async move { runner.browsers.get(tenant, &source, &ceiling).await }));
        }
        let workspace = Workspace::new(&self.work_folder)?;
        let uploads = workspace.fetch_uploads(&assignment.job.uploads, &**link).await?;
        let job_memory = assignment.is_row.then(|| Arc::new(LinkedMemory::new(link.clone())) as _);
        let mut spec = self.spec(assignment, &**link).await.map_err(invalid)?;
        spec.job_memory = job_memory;
        spec.files.uploads = uploads;
        spec.files.downloads = Some(workspace.downloads());
        Ok((spec, hooks, workspace))
    }
}
