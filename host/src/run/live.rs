//! The stage of a real run: a browser context, a model and the guards.

use super::{Closing, Stage};
use crate::browser::{BrowserSupply, Context, ContextOptions, Login};
use crate::domain::{Action, Answer, Code, Effect, Ending, Failure, Limits, Prompt, Provided, Question, Reply, Shot};
use crate::guard::{self, Grants, Secrets};
use crate::model::{Budget, HOW_TO_SET_UP, Model};
use std::{path::PathBuf, sync::Arc};
use url::Url;

/// Asks a person. The run stops waiting when its time for that is up.
#[async_trait::async_trait]
pub trait Approver: Send {
    async fn approve(&mut self, request: &str) -> Result<bool, Ending>;
}

pub struct Live {
    pub options: ContextOptions,
    pub secrets: Secrets,
    pub model: Option<Model>,
    pub approver: Option<Box<dyn Approver>>,
    pub login: Option<Login>,
    pub save_login: Option<PathBuf>,
    url: Url,
    grants: Arc<Grants>,
    limits: Limits,
    budget: Budget,
    browser: BrowserSupply,
    context: Option<Context>,
}

impl Live {
    pub fn new(url: Url, grants: Grants, limits: &Limits, browser: BrowserSupply) -> Self {
        Self {
            options: ContextOptions::default(),
            secrets: Secrets::default(),
            model: None,
            approver: None,
            login: None,
            save_login: None,
            url,
            grants: Arc::new(grants),
            limits: limits.clone(),
            budget: Budget::new(limits),
            browser,
            context: None,
        }
    }

    /// The plan for a run on this stage.
    pub fn plan(&self, goal: super::Part, policies: Vec<super::Part>) -> super::Plan {
        let model = self.model.as_ref().map(|model| model.name().to_owned());
        let provided = Provided {
            model,
            secret_names: self.secrets.names(),
            file_names: self.options.uploads.keys().cloned().collect(),
        };
        let (url, limits, masker) = (self.url.to_string(), self.limits.clone(), self.secrets.masker.clone());
        super::Plan {
            url,
            goal,
            policies,
            limits,
            provided,
            masker,
            seed: crate::domain::random_hex::<16>(),
            screenshots: false,
        }
    }

    fn context(&mut self) -> Result<&mut Context, Ending> {
        self.context.as_mut().ok_or_else(|| Code::Browser.because("no page is open"))
    }
}

#[async_trait::async_trait]
impl Stage for Live {
    async fn open(&mut self) -> Result<Vec<String>, Ending> {
        let browser = (&mut self.browser).await?;
        let context =
            Context::open(browser, self.options.clone(), self.grants.clone(), self.secrets.clone(), &self.limits);
        let context = self.context.insert(context.await?);
        if let Some(login) = &self.login {
            context.load_login(login).await?;
        }
        context.open_start_page(&self.url).await
    }

    fn begin_step(&mut self, _: u32) -> Result<(), Ending> {
        self.context().map(Context::begin_step)
    }

    async fn answer(&mut self, question: &Question) -> Result<Answer, Ending> {
        self.context()?.answer(question).await
    }

    async fn screenshot(&mut self, shot: Shot) -> Result<Option<String>, Ending> {
        self.context()?.screenshot(shot).await
    }

    async fn ask_model(&mut self, prompt: &Prompt, images: &[Option<Arc<str>>]) -> Result<Reply, Ending> {
        let model = self.model.as_ref().ok_or_else(|| Code::Model.because(HOW_TO_SET_UP))?;
        model.ask(prompt, images, &self.limits, &self.budget).await
    }

    async fn approve(&mut self, request: &str) -> Result<bool, Ending> {
        match &mut self.approver {
            Some(approver) => approver.approve(request).await,
            None => Ok(false),
        }
    }

    fn admit(&self, action: &Action) -> Result<(), Failure> {
        guard::admit(action, &self.grants, &self.secrets)
    }

    async fn perform(&mut self, action: &Action) -> Result<Effect, Ending> {
        self.context()?.perform(action).await
    }

    fn clock(&self, _: usize) -> Option<Vec<u64>> {
        None
    }

    async fn close(&mut self, ending: &mut Ending) -> Closing {
        let mut closing = Closing { usage: self.budget.spent(), ..Closing::default() };
        let Some(context) = self.context.take() else { return closing };
        (closing.final_url, closing.network_guard) = (context.url(), Some(context.network_guard().into()));
        // A run that failed may have been logged out, and must not replace a login that works.
        if let Some(path) = self.save_login.as_ref().filter(|_| ending.code == Code::Done) {
            let saved = context
                .save_login()
                .await
                .and_then(|login| login.write(path).map_err(|error| Code::Interrupted.because(error)));
            if let Err(fault) = saved {
                (ending.code, ending.message) = (fault.code, fault.message);
            }
        }
        context.close().await;
        closing
    }
}
