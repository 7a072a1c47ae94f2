//! The library's way to start runs.

use crate::browser::Source;
use crate::domain::{Code, LimitOverrides, Limits, Outcome};
use crate::guard::{Grants, OriginRule, Secret, Secrets, parse_start_url};
use crate::run::{self, Live, Part, Plan, Recorder};
use crate::sandbox::{Sandbox, default_cache_folder};
use crate::{Model, catalog, trace::TraceWriter};
use serde_json::{Map, Value};
use std::{fmt, path::PathBuf, time::Duration};

/// Why something could not be set up. A run's own failures are in its [`Outcome`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self(format!("{message:#}"))
    }
}

/// Describes a run. Nothing is checked until it starts; a mistake then ends it as [`Code::Invalid`].
#[derive(Clone)]
pub struct Run {
    goal: String,
    url: String,
    settings: Map<String, Value>,
    policies: Vec<(String, Value)>,
    allowed: Vec<String>,
    private: Vec<String>,
    secrets: Vec<Result<Secret, String>>,
    limits: Map<String, Value>,
    model: Option<Model>,
    browser: Option<String>,
    trace: Option<PathBuf>,
}

impl Run {
    /// `goal` is a bundled name, a path to a `.wasm` file or an `oci://` reference.
    /// Like `--url`, a `url` with a literal private address opens that address.
    pub fn new(goal: impl Into<String>, url: impl Into<String>) -> Self {
        Self {
            goal: goal.into(),
            url: url.into(),
            settings: Map::new(),
            policies: Vec::new(),
            allowed: Vec::new(),
            private: Vec::new(),
            secrets: Vec::new(),
            limits: Map::new(),
            model: None,
            browser: None,
            trace: None,
        }
    }

    /// Sets one of the goal's settings.
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.settings.insert(key.into(), value.into());
        self
    }

    /// Adds a policy. There is nobody to ask, so whatever it escalates is denied.
    pub fn policy(self, policy: impl Into<String>) -> Self {
        self.policy_with(policy, Map::new())
    }

    /// Adds a policy with its settings, a JSON object.
    pub fn policy_with(mut self, policy: impl Into<String>, settings: impl Into<Value>) -> Self {
        self.policies.push((policy.into(), settings.into()));
        self
    }

    /// Lets the run navigate to an origin or wildcard, like `--allow`.
    pub fn allow(mut self, origin: impl Into<String>) -> Self {
        self.allowed.push(origin.into());
        self
    }

    /// Opens a private address, like `--allow-private`.
    pub fn allow_private(mut self, origin: impl Into<String>) -> Self {
        self.private.push(origin.into());
        self
    }

    /// Provides a secret for password fields of one origin.
    pub fn secret(mut self, name: &str, origin: &str, value: impl Into<String>) -> Self {
        self.secrets.push(Secret::new(name, origin, value.into(), false));
        self
    }

    /// Sets any limit by its name in run files, as in `.limit("max_memory", "64MiB")`.
    pub fn limit(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.limits.insert(name.into(), value.into());
        self
    }

    /// Limits the number of steps.
    pub fn max_steps(self, steps: u32) -> Self {
        self.limit("max_steps", steps)
    }

    /// Limits the run's time.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.limit("timeout", timeout.as_secs_f64())
    }

    /// Sets the model. Without one, the goal is told that there is none.
    pub fn model(mut self, model: Model) -> Self {
        self.model = Some(model);
        self
    }

    /// Uses the browser at a `ws`, `wss` or `http` endpoint, instead of launching one.
    pub fn browser(mut self, endpoint: impl Into<String>) -> Self {
        self.browser = Some(endpoint.into());
        self
    }

    /// Records a trace in this folder.
    pub fn trace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.trace = Some(folder.into());
        self
    }
}

/// Compiles and runs plugins. Make one and share it: clones are cheap.
#[derive(Clone)]
pub struct Runtime {
    sandbox: Sandbox,
}

impl Runtime {
    /// Compiled plugins are cached in the same folder as the command line's.
    pub fn new() -> Result<Self, Error> {
        Ok(Self { sandbox: Sandbox::new(default_cache_folder()).map_err(Error::new)? })
    }

    /// Runs to an ending, on a Tokio runtime. Dropping the future ends the run and its browser.
    pub async fn run(&self, run: Run) -> Outcome {
        self.run_with_records(run, |_| {}).await
    }

    /// Like [`run`](Self::run), and passes on each record as the goal emits it.
    pub async fn run_with_records(&self, run: Run, on_record: impl FnMut(Value) + Send + 'static) -> Outcome {
        match self.prepare(run).await {
            Ok((plan, live, mut recorders)) => {
                recorders.push(Box::new(OnRecord(on_record)));
                run::execute(plan, Box::new(live), recorders, std::future::pending()).await
            }
            Err(error) => Code::Invalid.because(error).into(),
        }
    }

    async fn prepare(&self, run: Run) -> anyhow::Result<(Plan, Live, Vec<Box<dyn Recorder>>)> {
        let url = parse_start_url(&run.url).map_err(Error)?;
        let rules =
            |texts: &[String]| texts.iter().map(|text| text.parse()).collect::<Result<Vec<_>, _>>().map_err(Error);
        let mut grants = Grants::default();
        grants.allow_as_operator([OriginRule::around(&url), rules(&run.allowed)?].concat());
        grants.allow_private(rules(&run.private)?);
        let overrides = LimitOverrides::from_map(run.limits)?;
        let limits = overrides.applied_to(&Limits::default());
        let plugin = catalog::load(&self.sandbox, &run.goal, &limits).await?;
        let limits = overrides.applied_to(&Plan::default_limits(&plugin, Limits::default()));
        let mut policies = Vec::new();
        for (reference, settings) in run.policies {
            let plugin = catalog::load(&self.sandbox, &reference, &limits).await?;
            policies.push(Part { plugin, settings: serde_json::from_value(settings)?, monitor: false });
        }
        let source = run.browser.as_deref().map_or(Ok(Source::Launch), Source::remote)?;
        let mut live = Live::new(url, grants, &limits, source.supply(&limits));
        live.secrets = Secrets::new(run.secrets.into_iter().collect::<Result<_, _>>().map_err(Error)?);
        live.model = run.model;
        let plan = live.plan(Part { plugin, settings: run.settings, monitor: false }, policies);
        let trace = run.trace.map(|folder| TraceWriter::new(&folder, &plan)).transpose()?;
        Ok((plan, live, trace.into_iter().map(|trace| Box::new(trace) as _).collect()))
    }
}

struct OnRecord<F>(F);

#[async_trait::async_trait]
impl<F: FnMut(Value) + Send> Recorder for OnRecord<F> {
    async fn record(&mut self, entry: &run::Entry) -> Result<(), crate::domain::Ending> {
        if let crate::domain::Event::Record { record } = &entry.event {
            self.0(record.clone());
        }
        Ok(())
    }
}
