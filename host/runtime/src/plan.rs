//! Checks a spec, and loads all that it names. What comes out can be opened without another look at the spec.

use super::parameters::Parameters;
use super::plugins::{self, Loader};
use super::{Briefing, RunSpec, Runtime, access, inputs, permit};
use crate::permit::PermitDraft;
use crate::session::{
    LiveSetup, LocalJobMemory, LoginFile, PermitLesson, PluginSetup, RecipeFile, Rules, SessionConfig, recipe_digest,
};
use anyhow::ensure;
use bucle_browser::{
    Context, ContextOptions, Gate, HeldRequest, Login, SECRET_NAMES, Teaching, WriteAhead, WriteAheadRequest,
};
use bucle_core::files::blocking;
use bucle_core::{Ending, Message, ModelApi, Provided, References, Wording, lock, random_hex};
use bucle_guard::{GuessGuard, Ledger};
use bucle_model::Model;
use std::{path::PathBuf, sync::Arc};
use tokio::sync::mpsc;

/// A run that has been checked. No browser has been started for it yet.
pub struct RunPlan {
    pub briefing: Briefing,
    pub(super) config: SessionConfig,
    pub(super) setup: LiveSetup,
    pub(super) model: Option<Model>,
    pub(super) requests: Option<mpsc::Receiver<HeldRequest>>,
    pub(super) write_ahead: WriteAheadRequest,
    pub(super) trace: Option<PathBuf>,
    pub(super) is_headed: bool,
    pub(super) permit: Option<PermitLesson>,
}

impl RunPlan {
    /// Only takes the login of the run's sites out of the operator's own browser.
    pub async fn borrow_login(self) -> Result<Login, Ending> {
        let LiveSetup { source, options, lent_sites, .. } = self.setup;
        Context::borrow_login(source.supply(&options.limits).await?, &options, &lent_sites).await
    }

    /// Starts the plugins too, for a run that begins later, perhaps with another machine's model.
    pub async fn dry_run(mut self, has_model: bool) -> Result<Briefing, Message> {
        let config = &mut self.config;
        config.provided.model = (has_model && !config.limits.rules_out_model()).then(String::new);
        if self.model.is_none() {
            // Only that machine knows its model's API, so any vendor's will do here.
            config.provided.model_api = ModelApi::OpenAi;
        }
        let checked = match config.goal {
            Some(_) => config.start_plugins(None).await.map(drop),
            None => config.check_policies().await,
        };
        checked.map(|()| self.briefing).map_err(|ending| ending.message)
    }
}

impl Runtime {
    pub async fn plan(&self, spec: &RunSpec, wording: Wording) -> anyhow::Result<RunPlan> {
        let start = Parameters::of(spec)?.fill_url(&spec.url)?;
        let (mut url, mut grants) = access::grants(spec, &start)?;
        let mut secrets = access::secrets(spec, url.as_mut())?;
        let mut secret_names = secrets.names();
        let teaching = spec
            .browser
            .teacher
            .clone()
            .map(|teacher| Teaching { teacher, rows: permit::rows_of(spec) });
        let is_lent_out = spec.browser.screen.as_ref().is_some_and(|screen| screen.takes_input);
        if teaching.is_some() || is_lent_out {
            secrets = secrets.taking_more();
        }
        if teaching.is_some() {
            secret_names.extend(SECRET_NAMES.map(String::from));
        }
        let uploads = access::uploads(spec).await?;
        let browser = spec.browser.clone();
        let source = blocking(move || browser.source()).await?;
        let viewport = bucle_browser::check_viewport(spec.browser.viewport)?;
        let login = inputs::login(spec).await?;
        spec.permits.check_saving().await?;
        ensure!(
            !(spec.permits.learns && spec.permits.is_rehearsal),
            "a rehearsal stops before the job is done, so no permit can be saved from it"
        );

        let mut config = self.load_plugins(spec, wording).await?;
        if is_lent_out {
            config.check_for_take_over()?;
        }
        config.url = url.as_ref().map(ToString::to_string).unwrap_or_default();
        config.masker = secrets.masker.clone();
        config.given_secrets = secrets.given.clone();
        let goal = config.goal.as_ref().map(|goal| goal.plugin.clone());
        if let Some((goal, start)) = goal.as_ref().zip(url.as_ref()) {
            access::hold_to_manifest(&mut grants, &goal.manifest, start, spec)?;
        }
        let may_download = goal.is_none_or(|goal| goal.manifest.downloads);
        config.provided = Provided {
            secret_names,
            has_teacher: teaching.is_some(),
            start_url: secrets.masker.mask_url(&config.url),
            file_names: uploads.keys().cloned().collect(),
            ..provided(spec, &config).await?
        };
        let given = serde_json::json!([config.url, config.goal_settings(), spec.parameters]);
        config.guesses = GuessGuard::new(&secrets, &given.to_string());
        let (gate, requests) = (config.holds_requests() || spec.permits.learns).then(Gate::new).unzip();
        let rows = permit::rows_of(spec);
        let (write_ahead, write_ahead_request) = WriteAhead::new();
        let grants = Arc::new(grants);
        let ledger = Ledger::shared(grants.clone(), secrets.masker.clone());
        lock(&ledger).set_parameters(rows.iter().flatten());
        let lesson = || PermitLesson { draft: PermitDraft::new(rows, url.as_ref()), file: spec.permits.file.clone() };
        let permit = spec.permits.learns.then(lesson);
        let options = ContextOptions {
            limits: config.limits.clone(),
            ledger,
            judges_requests: config.may_refuse_requests(),
            write_ahead,
            grants,
            upstream: spec.browser.upstream()?,
            secrets,
            identity: spec.browser.identity.checked().map_err(anyhow::Error::msg)?,
            is_for_person: spec.browser.is_for_person,
            teaching,
            spares: None,
            screen: spec.browser.screen.clone(),
            gate,
            references: config.goal.is_none().then(References::default),
            viewport,
            use_default_context: spec.browser.use_default_context,
            downloads: spec.files.downloads.clone().filter(|_| may_download),
            may_download,
            reuse_downloads: spec.files.reuse_downloads,
            uploads,
        };
        let setup = LiveSetup {
            url,
            source,
            browser: None,
            options,
            sandbox: self.sandbox.clone(),
            wording,
            login,
            lent_sites: access::lent_sites(spec, &start),
            login_relay: None,
            recipe_digest: config.provided.recipe.as_deref().map(recipe_digest),
            login_store: spec.files.save_login.clone().map(|path| Box::new(LoginFile(path)) as _),
            recipe_store: spec.files.recipe.clone().map(|path| Box::new(RecipeFile(path)) as _),
        };
        Ok(RunPlan {
            briefing: Briefing::of(spec, &config),
            config,
            setup,
            model: spec.model.clone(),
            requests,
            write_ahead: write_ahead_request,
            trace: spec.files.trace.clone(),
            is_headed: spec.browser.is_headed,
            permit,
        })
    }

    /// The part of a configuration that a replay shares with a real run.
    pub async fn load_plugins(&self, spec: &RunSpec, wording: Wording) -> anyhow::Result<SessionConfig> {
        let mut loader = Loader::new(&self.sandbox, &spec.trusted_keys, &spec.allow_private).await?;
        loader.parameters = Parameters::of(spec)?;
        let goal = if spec.has_goal() { Some(loader.load(&spec.goal, &spec.limits(None)).await?) } else { None };
        let limits = spec.limits(goal.as_ref().and_then(|goal| goal.plugin.manifest.max_steps));
        let mut specs = spec.policies.clone();
        specs.list.extend(spec.permits.policies().await?);
        let mut policies = loader.load_policies(&specs, &limits).await?;
        permit::give_rows(&mut policies, spec);
        Ok(SessionConfig {
            url: spec.url.text.clone(),
            policies,
            goal,
            client_settings: spec.client_settings.clone(),
            limits,
            provided: Provided::default(),
            masker: Default::default(),
            given_secrets: Default::default(),
            job_memory: spec.job_memory.clone().unwrap_or_else(|| Arc::new(LocalJobMemory::default())),
            guesses: GuessGuard::default(),
            seed: random_hex::<16>(),
            screenshots: spec.screenshots,
            rules: Rules::Current,
            wording,
        })
    }
}

async fn provided(spec: &RunSpec, config: &SessionConfig) -> anyhow::Result<Provided> {
    let mut provided = Provided {
        model: spec
            .model
            .as_ref()
            .filter(|_| !config.limits.rules_out_model())
            .map(|model| model.name().to_owned()),
        model_api: spec.model.as_ref().map(Model::protocol).unwrap_or_default(),
        parameters: spec.parameters.clone(),
        rows: spec.sheet.rows.clone(),
        clears_blanks: spec.sheet.clears_blanks,
        is_rehearsal: spec.permits.is_rehearsal,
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
