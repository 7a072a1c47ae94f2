//! Checks a run and carries it out. Every front end goes through here.
//!
//! A [`RunSpec`] is checked into a [`RunPlan`], which [`Runtime::open`] turns into a [`session::Session`]. `batch` runs
//! one for each row of a sheet, `trace` and `replay` record and repeat it, and `catalog` finds its plugins.

pub mod batch;
pub mod catalog;
pub mod replay;
pub mod session;
pub mod trace;

mod access;
mod briefing;
mod inputs;
mod parameters;
mod permit;
mod plan;
mod plugins;
mod spec;

pub use briefing::Briefing;
pub use bucle_browser::{Emulation, Rows, Teacher, check_viewport};
pub use permit::{PermitSource, PermitSpec};
pub use plan::RunPlan;
pub use spec::{
    Author, BrowserSpec, FileSpec, PluginSource, PluginSpec, PolicySetting, PolicySpecs, RunSpec, SecretSpec, Setting,
    SheetSpec, StoredInputs,
};

use crate::session::{
    Approver, Backends, DocumentStore, LiveBrowser, LiveDecisions, LoginRelay, PluginSetup, Recorder, Session,
    TraceRecorder, drive_goal,
};
use bucle_browser::{BrowserSupply, SpareContexts};
use bucle_core::files::{blocking, read_text_file};
use bucle_core::{Code, Ending, Limit, Limits, Message, Outcome, Wording};
use bucle_guard::GuessGuard;
use bucle_sandbox::{Explanation, Instance, Sandbox, default_cache_folder};
use plugins::Loader;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Compiling a large plugin takes this long, however short the run's own time is.
const LEAST_LOADING_TIME: Duration = Duration::from_secs(60);

/// What a front end brings to a run that is no data.
pub struct Hooks {
    pub wording: Wording,
    pub recorders: Vec<Box<dyn Recorder>>,
    /// Without one, whatever a policy escalates is denied.
    pub approver: Option<Box<dyn Approver>>,
    /// A browser that the front end keeps, in place of the one in the spec.
    pub browser: Option<BrowserSupply>,
    /// In place of the files in the spec.
    pub recipe_store: Option<Box<dyn DocumentStore>>,
    pub login_store: Option<Box<dyn DocumentStore>>,
    pub login_relay: Option<LoginRelay>,
    /// Where a run may take a warm context from, and leave its own. Only for runs that trust each other.
    pub spares: Option<SpareContexts>,
    /// Is told what will run, once that is known and before any of it does.
    pub on_briefing: Option<fn(&Briefing)>,
}

impl Hooks {
    pub fn new(wording: Wording) -> Self {
        Self {
            wording,
            recorders: Vec::new(),
            approver: None,
            browser: None,
            recipe_store: None,
            login_store: None,
            login_relay: None,
            spares: None,
            on_briefing: None,
        }
    }
}

/// Compiles and runs plugins. Make one and share it: clones are cheap.
#[derive(Clone)]
pub struct Runtime {
    pub sandbox: Sandbox,
}

impl Runtime {
    /// Compiled plugins are cached in the same folder as the command line's.
    pub fn new() -> anyhow::Result<Self> {
        Ok(Self { sandbox: Sandbox::new(default_cache_folder())? })
    }

    /// Opens a run, and lets its goal drive it. `interruption` ends it early, with whatever it resolves to.
    pub async fn run_goal(&self, spec: RunSpec, hooks: Hooks, interruption: impl Future<Output = Ending>) -> Outcome {
        let wording = hooks.wording;
        let mut interruption = std::pin::pin!(interruption);
        // A hostile file can stall the compiler.
        let loading_time = spec.limits(None).timeout.0.max(LEAST_LOADING_TIME);
        let opening = async { self.open(self.plan(&spec, wording).await?, hooks).await };
        let opened = tokio::select! {
            opened = opening => opened.map_err(|error| Code::Invalid.because(error)),
            () = tokio::time::sleep(loading_time) => {
                Err(Code::Timeout.because(Message::at_limit("the plugins did not load in time", Limit::Timeout)))
            }
            ending = &mut interruption => Err(ending),
        };
        match opened {
            Ok(session) => drive_goal(session, interruption).await,
            Err(ending) => ending.worded(wording).into(),
        }
    }

    /// No browser is started until the session is.
    pub async fn open(&self, plan: RunPlan, hooks: Hooks) -> anyhow::Result<Session> {
        let RunPlan { briefing, mut config, mut setup, model, requests, write_ahead, trace, is_headed, permit } = plan;
        let Hooks {
            mut recorders, approver, browser, recipe_store, login_store, login_relay, spares, on_briefing, ..
        } = hooks;
        if let Some(announce) = on_briefing {
            blocking(move || announce(&briefing)).await;
        }
        let screen = setup.options.screen.clone().filter(|screen| screen.takes_input);
        config.provided.can_hand_over = (is_headed || screen.is_some()) && approver.is_some();
        if let Some(folder) = trace {
            recorders.insert(0, Box::new(TraceRecorder::new(folder, &config).await?));
        }
        setup.browser = browser;
        setup.options.spares = spares.filter(|_| !setup.options.expects_person());
        setup.login_relay = login_relay;
        setup.recipe_store = recipe_store.or(setup.recipe_store);
        setup.login_store = login_store.or(setup.login_store);
        let decisions = Box::new(LiveDecisions::new(model, &config.limits, approver, screen));
        let backends = Backends {
            ledger: Some(setup.options.ledger.clone()),
            permit,
            backend: Box::new(LiveBrowser::new(setup)),
            decisions,
            requests,
            write_ahead: Some(write_ahead),
        };
        Ok(Session::new(config, backends, recorders))
    }

    /// For text that a client gives a run, which is not the operator's own.
    pub fn guess_guard(spec: &RunSpec) -> anyhow::Result<GuessGuard> {
        let mut url = url::Url::parse(&spec.url.text).ok();
        Ok(GuessGuard::new(&access::secrets(spec, url.as_mut())?, url.as_ref().map_or("", url::Url::as_str)))
    }

    /// Loads the plugins of a spec that many runs will be made from.
    pub async fn pin(&self, spec: &mut RunSpec) -> anyhow::Result<()> {
        let limits = spec.limits(None);
        let loader = Loader::new(&self.sandbox, &spec.trusted_keys, &spec.allow_private).await?;
        // A permit that is changed meanwhile, as by `--save-permit`, must not widen the runs that follow.
        spec.policies.list.extend(spec.permits.policies().await?);
        spec.permits.enforced.clear();
        for plugin in spec.policies.list.iter_mut().chain([&mut spec.goal]) {
            loader.pin(plugin, &limits).await?;
        }
        Ok(())
    }

    /// Has a goal tell one of its recipes in words.
    pub async fn explain_recipe(&self, goal: &PluginSpec, file: &Path) -> anyhow::Result<Explanation> {
        let limits = Limits::default();
        let path = file.to_owned();
        let recipe = blocking(move || read_text_file(&path)).await?;
        let mut goal = goal.clone();
        Loader::new(&self.sandbox, &[], &[]).await?.pin(&mut goal, &limits).await?;
        let (PluginSource::Pinned(_, plugin) | PluginSource::Loaded(plugin)) = &goal.source else {
            anyhow::bail!("only a goal can tell a recipe");
        };
        let name = &plugin.manifest.name;
        match Instance::new(plugin, &limits, "").explain(&recipe).await {
            Ok(Some(explanation)) => Ok(explanation),
            Ok(None) => anyhow::bail!("{name} cannot tell its recipes in words"),
            Err(error) => anyhow::bail!("cannot show {}: {}", file.display(), error.said_of(name)),
        }
    }

    pub async fn load_policies(
        &self,
        specs: &PolicySpecs,
        trusted_keys: &[PathBuf],
        limits: &Limits,
    ) -> anyhow::Result<Vec<PluginSetup>> {
        let loader = Loader::new(&self.sandbox, trusted_keys, &[]).await?;
        loader.load_policies(specs, limits).await
    }
}
