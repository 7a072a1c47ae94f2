//! The browser backend of a real run: a browser context, a model and the guards.

use super::backends::{BrowserBackend, CloseReason, CloseReport, DecisionBackend};
use super::policies::HAND_OVER;
use super::relay::LoginRelay;
use super::store::DocumentStore;
use bucle_browser::{BrowserSource, BrowserSupply, Context, ContextOptions, Emulation, Login, Screen};
use bucle_core::{
    Action, Answer, Caller, Claims, Code, Download, Effect, Ending, Escalation, Failure, Limits, Prompt, Question,
    Reply, Shot, Usage, Wording, Write, lock,
};
use bucle_model::{Client, Model};
use bucle_sandbox::{NO_MODEL, Sandbox};
use std::{path::PathBuf, sync::Arc};
use tokio::sync::Mutex;
use url::Url;

/// Asks a person. The run stops waiting when its time for that is up.
#[async_trait::async_trait]
pub trait Approver: Send {
    async fn approve(&mut self, escalation: &Escalation) -> Result<bool, Ending>;
}

pub struct LiveSetup {
    /// None where a client drives the session.
    pub url: Option<Url>,
    pub source: BrowserSource,
    /// Takes the place of the first browser from that source.
    pub browser: Option<BrowserSupply>,
    pub options: ContextOptions,
    /// Reads downloads.
    pub sandbox: Sandbox,
    pub wording: Wording,
    pub login: Option<Login>,
    /// Without a login, a run in the operator's own browser starts with that of these sites.
    pub lent_sites: Vec<Url>,
    pub login_store: Option<Box<dyn DocumentStore>>,
    /// In a batch, takes the place of `login` once a row has handed one on.
    pub login_relay: Option<LoginRelay>,
    pub recipe_store: Option<Box<dyn DocumentStore>>,
    /// Of the recipe that the run starts with.
    pub recipe_digest: Option<String>,
}

pub struct LiveBrowser {
    setup: LiveSetup,
    context: Option<Context>,
    /// From a browser that was closed for being idle, or whose login is to be saved.
    kept_login: Option<Login>,
    earlier_downloads: Vec<Download>,
    emulation: Option<Emulation>,
}

impl LiveBrowser {
    pub fn new(setup: LiveSetup) -> Self {
        Self { setup, context: None, kept_login: None, earlier_downloads: Vec::new(), emulation: None }
    }

    async fn open_context(&mut self) -> Result<(), Ending> {
        let setup = &mut self.setup;
        let supply = setup.browser.take().unwrap_or_else(|| setup.source.clone().supply(&setup.options.limits));
        setup.login = setup.login_relay.as_ref().and_then(LoginRelay::latest).or(setup.login.take());
        let browser = supply.await?;
        if browser.is_persons_own() && setup.login.is_none() && !setup.lent_sites.is_empty() {
            setup.login = Some(Context::borrow_login(browser.clone(), &setup.options, &setup.lent_sites).await?);
        }
        let context = self.context.insert(Context::open(browser, setup.options.clone()).await?);
        if let Some(emulation) = self.emulation.clone() {
            context.emulate(emulation).await?;
        }
        match self.kept_login.as_ref().or(setup.login.as_ref()) {
            Some(login) => context.load_login(login).await,
            None => Ok(()),
        }
    }

    /// Returns whether there was one to save.
    async fn save_recipe(&mut self, recipe: Option<String>) -> Result<bool, Ending> {
        let Some((content, store)) = recipe.zip(self.setup.recipe_store.as_ref()) else { return Ok(false) };
        store.put(content, self.setup.recipe_digest.as_deref()).await.map(|()| true)
    }

    /// Returns what the login lacks.
    async fn save_login(&mut self, context: &Context) -> Result<Vec<String>, Ending> {
        let Some(store) = &self.setup.login_store else { return Ok(Vec::new()) };
        let login = context.save_login().await?;
        store.put(login.to_json(), None).await.map(|()| login.gaps)
    }

    async fn save_and_close(
        &mut self,
        context: Context,
        code: Code,
        recipe: Option<String>,
        closing: &mut CloseReport,
    ) {
        closing.final_url = context.url();
        closing.network_guard = Some(context.network_guard().into());
        // A run that failed must not replace a login or a recipe that works.
        if code == Code::Done {
            match self.save_recipe(recipe).await {
                Ok(is_saved) => closing.has_saved_recipe = is_saved,
                Err(fault) => closing.unsaved.push(("recipe", format!("the recipe was not saved: {fault}"))),
            }
            match self.save_login(&context).await {
                Ok(gaps) => closing.login_gaps = gaps,
                Err(fault) => closing.unsaved.push(("login", format!("the login was not saved: {fault}"))),
            }
        }
        if let Some(relay) = &self.setup.login_relay {
            relay.take_from(&context, &self.setup.options.ledger, self.setup.login.take(), code).await;
        }
        closing.downloads.extend(context.close().await);
    }

    fn context(&mut self) -> Result<&mut Context, Ending> {
        self.context.as_mut().ok_or_else(|| Code::Browser.because("no page is open"))
    }
}

#[async_trait::async_trait]
impl BrowserBackend for LiveBrowser {
    async fn open_start_page(&mut self) -> Result<Effect, Ending> {
        let url = self.setup.url.clone().ok_or_else(|| Code::Invalid.because("the run has no start page"))?;
        self.open_context().await?;
        self.context()?.open_start_page(&url).await
    }

    async fn begin_step(&mut self, step: u32) -> Result<(), Ending> {
        lock(&self.setup.options.ledger).step = step;
        if self.context.is_none() {
            self.open_context().await?;
        }
        self.context().map(Context::begin_step)
    }

    async fn answer(&mut self, question: &Question) -> Result<Answer, Ending> {
        let Question::DownloadText { name } = question else { return self.context()?.answer(question).await };
        let earlier = self
            .earlier_downloads
            .iter()
            .rfind(|file| file.name == *name)
            .map(|file| PathBuf::from(&file.path));
        let text = match self.context()?.download_named(name).or_else(|why| earlier.ok_or(why)) {
            Ok(path) => self.setup.sandbox.read_document(path, &self.setup.options.limits).await,
            Err(why) => Err(why),
        };
        Ok(text.map_or_else(|why| Answer::Refused(why.worded(self.setup.wording)), |text| Answer::Text(text.into())))
    }

    async fn answer_unmasked(&mut self, question: &Question) -> Result<Answer, Ending> {
        self.context()?.answer_unmasked(question).await
    }

    async fn screenshot(&mut self, shot: Shot) -> Result<Option<String>, Ending> {
        self.context()?.screenshot(shot).await
    }

    fn admit(&self, action: &Action) -> Result<(), Failure> {
        bucle_guard::admit(action, &self.setup.options.grants, &self.setup.options.secrets)
    }

    async fn perform(&mut self, action: &Action) -> Result<Effect, Ending> {
        self.context()?.perform(action).await
    }

    async fn finish_work(&mut self) -> Result<Option<Effect>, Ending> {
        self.context()?.finish_work().await
    }

    async fn emulate(&mut self, emulation: Emulation) -> Result<(), Ending> {
        self.emulation = Some(emulation.clone());
        self.context()?.emulate(emulation).await
    }

    fn apply(&self, claims: &Claims) {
        lock(&self.setup.options.ledger).apply(claims);
    }

    async fn close_browser(&mut self, why: CloseReason) -> Result<(), Ending> {
        let Some(context) = self.context.take() else { return Ok(()) };
        let is_login_wanted = why == CloseReason::Idle || why == CloseReason::Asked && self.setup.login_store.is_some();
        let login = if is_login_wanted { context.save_login().await.map(Some) } else { Ok(None) };
        self.earlier_downloads.extend(context.close().await);
        let login = login?;
        if why != CloseReason::Broken {
            self.kept_login = login.clone();
        }
        match login.zip(self.setup.login_store.as_ref()) {
            Some((login, store)) => store.put(login.to_json(), None).await,
            None => Ok(()),
        }
    }

    async fn close(&mut self, code: Code, recipe: Option<String>) -> CloseReport {
        let ledger = self.setup.options.ledger.clone();
        lock(&ledger).is_closed = true;
        let mut closing =
            CloseReport { downloads: std::mem::take(&mut self.earlier_downloads), ..CloseReport::default() };
        if let Some(context) = self.context.take() {
            self.save_and_close(context, code, recipe, &mut closing).await;
        }
        let ledger = lock(&ledger);
        closing.wrote = Some(ledger.wrote());
        closing.writes = ledger.writes().iter().map(Write::receipt).collect();
        closing.retry_after = ledger.retry_after.filter(|_| code != Code::Done);
        closing
    }
}

pub struct LiveDecisions {
    /// The goal and the policies share it, and its budget.
    client: Option<Client>,
    approver: Option<Mutex<Box<dyn Approver>>>,
    /// Set if a hand-over goes to a person who is elsewhere.
    screen: Option<Screen>,
}

impl LiveDecisions {
    pub fn new(
        model: Option<Model>,
        limits: &Limits,
        approver: Option<Box<dyn Approver>>,
        screen: Option<Screen>,
    ) -> Self {
        Self { client: model.map(|model| Client::new(model, limits)), approver: approver.map(Mutex::new), screen }
    }
}

#[async_trait::async_trait]
impl DecisionBackend for LiveDecisions {
    async fn ask_model(&self, _: &Caller, prompt: &Prompt, images: &[Option<Arc<str>>]) -> Result<Reply, Ending> {
        let client = self.client.as_ref().ok_or_else(|| Code::Model.because(NO_MODEL))?;
        client.ask(prompt, images).await
    }

    async fn approve(&self, escalation: &Escalation, topic: Option<&str>) -> Result<bool, Ending> {
        let Some(approver) = &self.approver else { return Ok(false) };
        let mut approver = approver.lock().await;
        let Some(screen) = self.screen.as_ref().filter(|_| topic == Some(HAND_OVER)) else {
            return approver.approve(escalation).await;
        };
        tokio::select! {
            answer = approver.approve(escalation) => answer,
            is_done = screen.hand_over(&escalation.action) => Ok(is_done),
        }
    }

    fn usage(&self) -> Usage {
        self.client.as_ref().map(Client::spent).unwrap_or_default()
    }
}
