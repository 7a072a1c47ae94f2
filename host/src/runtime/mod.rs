//! The one place where a run is checked and put together.

mod access;
mod plugins;
mod spec;

pub use spec::{Author, BrowserSpec, FileSpec, PluginSpec, PolicySetting, PolicySpecs, RunSpec, SecretSpec, Setting};

use crate::browser::{BrowserSource, BrowserSupply, ContextOptions, Login};
use crate::domain::{Code, Ending, Error, Limit, Limits, Message, Outcome, Provided, Wording, random_hex};
use crate::files::{blocking, check_creatable};
use crate::sandbox::{Sandbox, default_cache_folder};
use crate::session::{
    Approver, Live, LiveSetup, Plan, PluginSetup, Recorder, Rules, Session, Stage, TraceRecorder, drive_goal,
};
use anyhow::Context;
use std::{sync::Arc, time::Duration};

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
    pub recording: Option<Recording>,
}

impl Hooks {
    pub fn new(wording: Wording) -> Self {
        Self { wording, recorders: Vec::new(), approver: None, browser: None, recording: None }
    }
}

/// Takes the place of browser and model, in a replay.
pub struct Recording {
    pub stage: Box<dyn Stage>,
    pub provided: Provided,
    pub seed: String,
    pub rules: Rules,
}

/// Compiles and runs plugins. Make one and share it: clones are cheap.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) sandbox: Sandbox,
}

impl Runtime {
    /// Compiled plugins are cached in the same folder as the command line's.
    pub fn new() -> Result<Self, Error> {
        Ok(Self { sandbox: Sandbox::new(default_cache_folder()).map_err(Error::new)? })
    }

    /// Opens a run, and lets its goal drive it. `interruption` ends it early, with whatever it resolves to.
    pub(crate) async fn pursue(
        &self,
        spec: RunSpec,
        hooks: Hooks,
        interruption: impl Future<Output = Ending>,
    ) -> Outcome {
        let wording = hooks.wording;
        let mut interruption = std::pin::pin!(interruption);
        // A hostile file can stall the compiler.
        let loading_time = spec.limits(None).timeout.0.max(LEAST_LOADING_TIME);
        let opened = tokio::select! {
            opened = self.open(spec, hooks) => opened.map_err(|error| Code::Invalid.because(error)),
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
    pub(crate) async fn open(&self, spec: RunSpec, mut hooks: Hooks) -> anyhow::Result<Session> {
        let mut recorders = std::mem::take(&mut hooks.recorders);
        let (plan, stage): (Plan, Box<dyn Stage>) = match hooks.recording.take() {
            Some(Recording { stage, provided, seed, rules }) => {
                let plan = self.plan(&spec, hooks.wording).await?;
                (Plan { provided, seed, rules, ..plan }, stage)
            }
            None => {
                let (plan, setup) = self.plan_live(&spec, hooks).await?;
                (plan, Box::new(Live::new(setup)))
            }
        };
        if let Some(folder) = spec.files.trace {
            recorders.insert(0, Box::new(TraceRecorder::new(folder, &plan).await?));
        }
        Ok(Session::new(plan, stage, recorders))
    }

    /// Finds what would keep a run from starting, for one that starts later, perhaps with another machine's model.
    pub(crate) async fn check(&self, spec: &RunSpec, has_model: bool, wording: Wording) -> Result<(), Message> {
        let (mut plan, _) = self.plan_live(spec, Hooks::new(wording)).await?;
        plan.provided.model = has_model.then(String::new);
        plan.start_plugins(None).await.map(drop).map_err(|ending| ending.message)
    }

    pub(crate) async fn load_policies(&self, specs: &PolicySpecs, limits: &Limits) -> anyhow::Result<Vec<PluginSetup>> {
        plugins::load_policies(&self.sandbox, specs, limits).await
    }

    async fn plan(&self, spec: &RunSpec, wording: Wording) -> anyhow::Result<Plan> {
        let goal = plugins::load(&self.sandbox, &spec.goal, &spec.limits(None)).await?;
        let limits = spec.limits(goal.plugin.manifest.max_steps);
        Ok(Plan {
            url: spec.url.text.clone(),
            policies: self.load_policies(&spec.policies, &limits).await?,
            goal,
            limits,
            provided: Provided::default(),
            masker: Default::default(),
            seed: random_hex::<16>(),
            screenshots: spec.screenshots,
            rules: Rules::Current,
            wording,
        })
    }

    async fn plan_live(&self, spec: &RunSpec, hooks: Hooks) -> anyhow::Result<(Plan, LiveSetup)> {
        let (url, grants) = access::grants(spec)?;
        let secrets = access::secrets(spec)?;
        let uploads = access::uploads(&spec.files.uploads).await?;
        let source = spec
            .browser
            .endpoint
            .as_deref()
            .map_or(Ok(BrowserSource::Launch), BrowserSource::remote)?;
        let viewport = ContextOptions::check_viewport(spec.browser.viewport)?;
        let files = spec.files.clone();
        let login = blocking(move || read_login(&files)).await?;

        let mut plan = self.plan(spec, hooks.wording).await?;
        plan.url = url.to_string();
        plan.masker = secrets.masker.clone();
        plan.provided = Provided {
            model: spec.model.as_ref().map(|model| model.name().to_owned()),
            secret_names: secrets.names(),
            file_names: uploads.keys().cloned().collect(),
        };
        let options = ContextOptions {
            limits: plan.limits.clone(),
            grants: Arc::new(grants),
            secrets,
            viewport,
            use_default_context: spec.browser.use_default_context,
            downloads: spec.files.downloads.clone(),
            reuse_downloads: spec.files.reuse_downloads,
            uploads,
        };
        let setup = LiveSetup {
            url,
            browser: hooks.browser.unwrap_or_else(|| source.supply(&plan.limits)),
            options,
            model: spec.model.clone(),
            sandbox: self.sandbox.clone(),
            approver: hooks.approver,
            wording: hooks.wording,
            login,
            save_login: spec.files.save_login.clone(),
        };
        Ok((plan, setup))
    }
}

/// Also makes sure that the login could be saved, which would otherwise show only at the run's end.
fn read_login(files: &FileSpec) -> anyhow::Result<Option<Login>> {
    if let Some(path) = &files.save_login {
        check_creatable(path).with_context(|| format!("cannot save the login to {}", path.display()))?;
    }
    files.login.as_deref().map(Login::read).transpose()
}
