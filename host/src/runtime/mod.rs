//! The one place where a run is checked and put together.

mod access;
mod briefing;
mod inputs;
mod parameters;
mod plugins;
mod spec;

pub use briefing::Briefing;
pub use spec::{
    Author, BrowserSpec, FileSpec, PluginSource, PluginSpec, PolicySetting, PolicySpecs, RunSpec, SecretSpec, Setting,
    StoredInputs,
};

use crate::browser::{BrowserSupply, ContextOptions, Gate};
use crate::domain::{
    Code, Ending, Error, Limit, Limits, Message, ModelApi, Outcome, OutflowKind, Provided, References, Wording,
    random_hex,
};
use crate::files::blocking;
use crate::guard::GuessGuard;
use crate::model::Model;
use crate::sandbox::{Sandbox, default_cache_folder};
use crate::session::{
    Approver, Backends, DocumentStore, LiveBrowser, LiveDecisions, LiveSetup, LoginFile, PluginSetup, RecipeFile,
    Recorder, Rules, Session, SessionConfig, TraceRecorder, drive_goal, recipe_digest,
};
use anyhow::ensure;
use parameters::Parameters;
use plugins::Loader;
use std::path::PathBuf;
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
    /// In place of the files in the spec.
    pub recipe_store: Option<Box<dyn DocumentStore>>,
    pub login_store: Option<Box<dyn DocumentStore>>,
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
            recording: None,
            recipe_store: None,
            login_store: None,
            on_briefing: None,
        }
    }
}

/// Takes the place of browser and model, in a replay.
pub struct Recording {
    pub backends: Backends,
    pub provided: Provided,
    pub seed: String,
    pub rules: Rules,
    /// The digests of the plugins that it was made with.
    pub plugins: Vec<String>,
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
    pub(crate) async fn run_goal(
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
        let on_briefing = hooks.on_briefing;
        let (config, backends) = match hooks.recording.take() {
            Some(Recording { backends, provided, seed, rules, plugins }) => {
                let mut config = self.plan(&spec, hooks.wording).await?;
                for setup in config.goal.iter_mut().chain(&mut config.policies) {
                    setup.gets_defaults = rules == Rules::Current || !plugins.contains(&setup.plugin.digest);
                }
                (SessionConfig { provided, seed, rules, ..config }, backends)
            }
            None => self.plan_live(&spec, hooks).await?,
        };
        if let Some(brief) = on_briefing {
            let briefing = Briefing::of(&spec, &config);
            blocking(move || brief(&briefing)).await;
        }
        if let Some(folder) = spec.files.trace {
            recorders.insert(0, Box::new(TraceRecorder::new(folder, &config).await?));
        }
        Ok(Session::new(config, backends, recorders))
    }

    /// Finds what would keep a run from starting, for one that starts later, perhaps with another machine's model.
    pub(crate) async fn check(&self, spec: &RunSpec, has_model: bool, wording: Wording) -> Result<Briefing, Message> {
        let (mut config, _) = self.plan_live(spec, Hooks::new(wording)).await?;
        config.provided.model = has_model.then(String::new);
        if spec.model.is_none() {
            // Only that machine knows its model's API, so any vendor's will do here.
            config.provided.model_api = ModelApi::OpenAi;
        }
        let checked =
            if spec.has_goal() { config.start_plugins(None).await.map(drop) } else { config.check_policies().await };
        checked.map_err(|ending| ending.message)?;
        Ok(Briefing::of(spec, &config))
    }

    /// For text that a client gives a run, which is not the operator's own.
    pub(crate) fn guess_guard(spec: &RunSpec) -> anyhow::Result<GuessGuard> {
        let mut url = url::Url::parse(&spec.url.text).ok();
        Ok(GuessGuard::new(&access::secrets(spec, url.as_mut())?, url.as_ref().map_or("", url::Url::as_str)))
    }

    /// Loads the plugins of a spec that many runs will be made from.
    pub(crate) async fn pin(&self, spec: &mut RunSpec) -> anyhow::Result<()> {
        let limits = spec.limits(None);
        let loader = Loader::new(&self.sandbox, &spec.trusted_keys, &spec.allow_private).await?;
        for plugin in spec.policies.list.iter_mut().chain([&mut spec.goal]) {
            loader.pin(plugin, &limits).await?;
        }
        Ok(())
    }

    pub(crate) async fn load_policies(
        &self,
        specs: &PolicySpecs,
        trusted_keys: &[PathBuf],
        limits: &Limits,
    ) -> anyhow::Result<Vec<PluginSetup>> {
        let loader = Loader::new(&self.sandbox, trusted_keys, &[]).await?;
        loader.load_policies(specs, limits).await
    }

    async fn plan(&self, spec: &RunSpec, wording: Wording) -> anyhow::Result<SessionConfig> {
        let mut loader = Loader::new(&self.sandbox, &spec.trusted_keys, &spec.allow_private).await?;
        loader.parameters = Parameters::of(spec)?;
        let goal = if spec.has_goal() { Some(loader.load(&spec.goal, &spec.limits(None)).await?) } else { None };
        let limits = spec.limits(goal.as_ref().and_then(|goal| goal.plugin.manifest.max_steps));
        Ok(SessionConfig {
            url: spec.url.text.clone(),
            policies: loader.load_policies(&spec.policies, &limits).await?,
            goal,
            client_settings: spec.client_settings.clone(),
            limits,
            provided: Provided::default(),
            masker: Default::default(),
            guesses: GuessGuard::default(),
            seed: random_hex::<16>(),
            screenshots: spec.screenshots,
            rules: Rules::Current,
            wording,
        })
    }

    async fn plan_live(&self, spec: &RunSpec, hooks: Hooks) -> anyhow::Result<(SessionConfig, Backends)> {
        let (mut url, grants) = access::grants(spec, &Parameters::of(spec)?.fill_url(&spec.url)?)?;
        let secrets = access::secrets(spec, url.as_mut())?;
        let uploads = access::uploads(&spec.files.uploads).await?;
        let browser = spec.browser.clone();
        let source = blocking(move || browser.source()).await?;
        let viewport = ContextOptions::check_viewport(spec.browser.viewport)?;
        let login = inputs::login(spec).await?;

        let mut config = self.plan(spec, hooks.wording).await?;
        config.url = url.as_ref().map(ToString::to_string).unwrap_or_default();
        config.masker = secrets.masker.clone();
        config.provided = Provided {
            secret_names: secrets.names(),
            can_hand_over: spec.browser.is_headed && hooks.approver.is_some(),
            file_names: uploads.keys().cloned().collect(),
            ..provided(spec, &config).await?
        };
        let given = serde_json::json!([config.url, config.goal_settings(), spec.parameters]);
        config.guesses = GuessGuard::new(&secrets, &given.to_string());
        let (gate, requests) = config.judges(OutflowKind::Request).then(Gate::new).unzip();
        let options = ContextOptions {
            limits: config.limits.clone(),
            grants: Arc::new(grants),
            upstream: spec.browser.upstream()?,
            secrets,
            identity: spec.browser.identity.checked().map_err(anyhow::Error::msg)?,
            is_for_person: spec.browser.is_for_person,
            gate,
            references: config.goal.is_none().then(References::default),
            viewport,
            use_default_context: spec.browser.use_default_context,
            downloads: spec.files.downloads.clone(),
            reuse_downloads: spec.files.reuse_downloads,
            uploads,
        };
        let setup = LiveSetup {
            url,
            source,
            browser: hooks.browser,
            options,
            sandbox: self.sandbox.clone(),
            wording: hooks.wording,
            login,
            recipe_digest: config.provided.recipe.as_deref().map(recipe_digest),
            login_store: hooks
                .login_store
                .or(spec.files.save_login.clone().map(|path| Box::new(LoginFile(path)) as _)),
            recipe_store: hooks
                .recipe_store
                .or(spec.files.recipe.clone().map(|path| Box::new(RecipeFile(path)) as _)),
        };
        let decisions = Box::new(LiveDecisions::new(spec.model.clone(), &config.limits, hooks.approver));
        Ok((config, Backends { backend: Box::new(LiveBrowser::new(setup)), decisions, requests }))
    }
}

async fn provided(spec: &RunSpec, config: &SessionConfig) -> anyhow::Result<Provided> {
    let mut provided = Provided {
        model: spec.model.as_ref().map(|model| model.name().to_owned()),
        model_api: spec.model.as_ref().map(Model::protocol).unwrap_or_default(),
        parameters: spec.parameters.clone(),
        locale: spec.browser.identity.checked().map_err(anyhow::Error::msg)?.locale,
        ..Provided::default()
    };
    let Some(PluginSetup { plugin: goal, .. }) = &config.goal else { return Ok(provided) };
    if !spec.parameters.is_empty() {
        let unfilled = plugins::settings(&goal.manifest, &spec.goal, &Parameters::default()).await?;
        provided.unfilled_settings = Some(unfilled);
    }
    if spec.files.recipe.is_some() || spec.stored.recipe.is_some() {
        let has_memory = goal.abilities.iter().any(|ability| ability.starts_with("memory."));
        ensure!(has_memory, "{} keeps no recipe; `task` and `extract` do", goal.manifest.name);
        provided.recipe = Some(inputs::recipe(spec, &config.limits).await?);
    }
    Ok(provided)
}
