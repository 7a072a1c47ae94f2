//! Performs assignments, inside the server or in a worker.

use super::browsers::Browsers;
use super::job::{Assignment, Choice, Job};
use crate::browser::{BrowserSupply, Source};
use crate::domain::{Code, Ending, Event, Limits, Outcome, lock};
use crate::guard::{Grants, OriginRule, Secret, Secrets, parse_start_url};
use crate::model::Model;
use crate::run::{self, Approver, Entry, Live, Part, Plan, Recorder};
use crate::sandbox::{Plugin, Sandbox};
use anyhow::{Context, ensure};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use url::Url;

/// How many bytes of plugin files stay loaded between runs.
const LOADED_BYTES: usize = 256 << 20;
const LOADED_PLUGINS: usize = 64;

/// A run's way to the server that keeps it.
#[async_trait::async_trait]
pub trait Link: Send + Sync {
    async fn plugin(&self, digest: &str) -> anyhow::Result<Vec<u8>>;
    /// An intent is in the server's journal when this returns.
    async fn record(&self, entry: &Entry) -> Result<(), Ending>;
    async fn store_screenshot(&self, png: &[u8]) -> Result<(), Ending>;
    /// The tenant's answer to the escalation that was recorded last.
    async fn approval(&self) -> Result<bool, Ending>;
}

struct Linked(Arc<dyn Link>);

#[async_trait::async_trait]
impl Recorder for Linked {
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
impl Approver for Linked {
    async fn approve(&mut self, _: &str) -> Result<bool, Ending> {
        self.0.approval().await
    }
}

pub struct Runner {
    pub(super) sandbox: Sandbox,
    pub(super) model: Option<Model>,
    pub(super) browsers: Browsers,
    source: Source,
    private: Vec<OriginRule>,
    /// The most recently used last.
    loaded: Mutex<VecDeque<Arc<Plugin>>>,
}

impl Runner {
    pub fn new(sandbox: Sandbox, model: Option<Model>, source: Source, private: Vec<OriginRule>) -> Arc<Self> {
        Arc::new(Self { sandbox, model, source, private, browsers: Browsers::default(), loaded: Mutex::default() })
    }

    pub fn close_browsers(&self, idle: Duration) {
        self.browsers.close_idle(idle);
    }

    /// Closes idle browsers for as long as the process lives.
    pub async fn reap_browsers(self: Arc<Self>, idle: Duration) {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let runner = self.clone();
            let _ = tokio::task::spawn_blocking(move || runner.close_browsers(idle)).await;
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
            None => self.sandbox.load(bytes.await?.into(), limits).await?,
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

    /// Nothing that a tenant writes opens a private address.
    pub(super) fn grants(&self, job: &Job) -> Result<(Url, Grants), String> {
        let (url, mut grants) = (parse_start_url(&job.url)?, Grants::default());
        grants.allow(OriginRule::around(&url));
        grants.allow(job.allow.iter().map(|origin| origin.parse()).collect::<Result<Vec<_>, _>>()?);
        grants.allow_private(self.private.clone());
        grants.strict = job.strict_network;
        grants.check_navigation(&url).map_err(|why| format!("{why}, which only the operator can pass"))?;
        Ok((url, grants))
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
                prepared = self.prepare(assignment, &link) => prepared.map_err(|error| Code::Invalid.because(error)),
                ending = &mut interruption => Err(ending),
            };
            match prepared {
                Ok((plan, live)) => {
                    run::execute(plan, Box::new(live), vec![Box::new(Linked(link))], interruption).await
                }
                Err(ending) => ending.into(),
            }
        });
        running.await.unwrap_or_else(|error| Code::Interrupted.because(error).into())
    }

    async fn prepare(self: &Arc<Self>, assignment: Assignment, link: &Arc<dyn Link>) -> anyhow::Result<(Plan, Live)> {
        let Assignment { tenant, job, limits: ceiling, secrets } = assignment;
        let mut parts = Vec::new();
        for Choice { name, digest, settings, monitor } in job.policies.iter().chain([&job.goal]).cloned() {
            let plugin = self.plugin(&digest, &ceiling, link.plugin(&digest)).await;
            parts.push(Part {
                plugin: plugin.with_context(|| format!("cannot use the plugin {name}"))?,
                settings,
                monitor,
            });
        }
        let goal = parts.pop().context("there is no goal")?;
        let limits = job.limits.applied_to(&Plan::default_limits(&goal.plugin, ceiling.clone())).within(&ceiling);
        let runner = self.clone();
        let browser: BrowserSupply = match self.source {
            Source::Launch => Box::pin(async move { runner.browsers.get(tenant, &ceiling).await }),
            Source::Remote(_) => self.source.clone().supply(&limits),
        };
        let (url, grants) = self.grants(&job).map_err(anyhow::Error::msg)?;
        let secrets = secrets.into_iter().map(|it| Secret::new(&it.name, &it.origin, it.value, it.any_field));
        let mut live = Live::new(url, grants, &limits, browser);
        live.secrets = Secrets::new(secrets.collect::<Result<_, _>>().map_err(anyhow::Error::msg)?);
        (live.model, live.approver) = (self.model.clone(), Some(Box::new(Linked(link.clone())) as _));
        Ok((Plan { screenshots: job.screenshots, ..live.plan(goal, parts) }, live))
    }
}
