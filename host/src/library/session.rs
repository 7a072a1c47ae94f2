//! A run that the embedding program drives itself, one action at a time.

use super::{Run, Runtime, as_method, error_of};
use bucle_core::{Action, Answer, Code, Element, Ending, Error, Outcome, Question, Verb};
use serde_json::Value;
use std::sync::Arc;

/// Why a [`Session`] did not do what it was asked.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum ActionError {
    /// This action did not happen, and the session goes on.
    #[error("{message}")]
    Failed {
        /// An open set, such as `no-target`, `covered` or `denied`.
        code: String,
        /// The cause.
        message: String,
    },
    /// The session is over, as after a policy's halt. [`Session::finish`] gives its outcome.
    #[error("{0}")]
    Ended(String),
}

/// A browser behind a run's policies, grants, secrets and trace. Targets are named as a person would name them.
///
/// Each action returns the notes on what else happened, such as an alert or a download.
pub struct Session {
    inner: bucle_runtime::session::Session,
    /// The step has had its action, or none has begun.
    needs_step: bool,
    ending: Option<Ending>,
}

type Notes = Result<Vec<String>, ActionError>;

impl Runtime {
    /// Opens the start page of a run made by [`Run::without_goal`].
    pub async fn open(&self, run: Run) -> Result<Session, Error> {
        let Run { spec, callbacks, mistake } = run;
        let has_goal = spec.has_goal().then(|| "a session has no goal; use `Run::without_goal`".to_owned());
        if let Some(mistake) = mistake.or(has_goal) {
            return Err(error_of(mistake));
        }
        let plan = self.0.plan(&spec, as_method).await.map_err(error_of)?;
        let inner = self.0.open(plan, callbacks.hooks()).await.map_err(error_of)?;
        let starting = async {
            inner.config().check_policies().await?;
            inner.start().await
        };
        match starting.await {
            Ok(_) => Ok(Session { inner, needs_step: true, ending: None }),
            Err(ending) => Err(error_of(inner.finish(ending).await.message)),
        }
    }
}

impl Session {
    /// The current tab's address.
    pub async fn url(&mut self) -> Result<String, ActionError> {
        Ok(self.ask(Question::Overview).await?.into_overview().url.clone())
    }

    /// The page's text and controls in reading order, with secrets masked.
    pub async fn outline(&mut self) -> Result<String, ActionError> {
        match self.ask(Question::Outline { budget: None }).await? {
            Answer::Text(outline) => Ok(outline.to_string()),
            _ => Ok(String::new()),
        }
    }

    /// Loads a URL, which may be relative.
    pub async fn navigate(&mut self, url: &str) -> Notes {
        self.perform(Verb::Navigate { url: url.into(), in_new_tab: false }.into()).await
    }

    /// Clicks an element.
    pub async fn click(&mut self, target: &str) -> Notes {
        self.perform_on(target, "click", Verb::click(None)).await
    }

    /// Replaces a field's content.
    pub async fn fill(&mut self, field: &str, text: &str) -> Notes {
        self.perform_on(field, "type", Verb::Type { text: Some(text.into()), secret: None, insert: false })
            .await
    }

    /// Has the host type the secret of this name.
    pub async fn fill_secret(&mut self, field: &str, name: &str) -> Notes {
        self.perform_on(field, "type", Verb::Type { text: None, secret: Some(name.into()), insert: false })
            .await
    }

    /// Picks an option of a native list.
    pub async fn select(&mut self, list: &str, option: &str) -> Notes {
        self.perform_on(list, "select", Verb::Select { option: option.into(), only: true }).await
    }

    /// Ticks or unticks a box.
    pub async fn set_checked(&mut self, target: &str, checked: bool) -> Notes {
        self.perform_on(target, "check", Verb::set_checked(checked)).await
    }

    /// Gives a file field one of the run's uploads, by its file name.
    pub async fn upload(&mut self, target: &str, file: &str) -> Notes {
        self.perform_on(target, "upload", Verb::Upload { file: file.into(), drop: false }).await
    }

    /// Presses a key, such as `Enter`, in the focused element.
    pub async fn press(&mut self, key: &str) -> Notes {
        self.perform(Verb::press(key.into()).into()).await
    }

    /// Answers a `confirm` or `prompt` dialog.
    pub async fn answer_dialog(&mut self, accept: bool, text: Option<&str>) -> Notes {
        self.perform(Verb::Dialog { accept, text: text.map(Into::into) }.into()).await
    }

    /// Says `done` with this result, and closes the browser. If that is refused, the run ends as stopped.
    pub async fn finish(mut self, output: impl Into<Value>) -> Outcome {
        let refusal = self.perform(Verb::Done { output: output.into(), verified: false }.into()).await.err();
        let gave_up = || Code::GaveUp.because(refusal.map(|why| why.to_string()).unwrap_or_default());
        self.inner.finish(self.ending.unwrap_or_else(gave_up)).await
    }

    fn unless_ended<T>(&mut self, result: Result<T, Ending>) -> Result<T, ActionError> {
        result.map_err(|ending| ActionError::Ended(self.ending.insert(ending).message.clone().worded(as_method)))
    }

    /// The page may have changed since the last call, however long ago that was.
    async fn look(&mut self) -> Result<(), ActionError> {
        let looked = match self.ending.clone() {
            Some(ending) => Err(ending),
            None if std::mem::take(&mut self.needs_step) => self.inner.begin_step().await,
            None => self.inner.look_again().await,
        };
        self.unless_ended(looked)
    }

    async fn ask(&mut self, question: Question) -> Result<Answer, ActionError> {
        self.look().await?;
        let answer = self.inner.answer(question).await;
        self.unless_ended(answer)
    }

    async fn find(&mut self, name: &str, kind: &str) -> Result<Arc<Element>, ActionError> {
        let mut found = self.ask(Question::Find { name: name.into(), kind: kind.into() }).await?.into_elements();
        let (code, message) = match found.len() {
            1 => return Ok(found.remove(0)),
            0 => ("no-target", format!("nothing on the page is called {name:?}")),
            count => ("ambiguous", format!("{count} elements are called {name:?}")),
        };
        Err(ActionError::Failed { code: code.into(), message })
    }

    async fn perform_on(&mut self, name: &str, kind: &str, verb: Verb) -> Notes {
        let target = Some(self.find(name, kind).await?);
        self.propose(Action { target, ..verb.into() }).await
    }

    async fn perform(&mut self, action: Action) -> Notes {
        self.look().await?;
        self.propose(action).await
    }

    async fn propose(&mut self, action: Action) -> Notes {
        self.needs_step = true;
        let effect = self.inner.propose(action).await;
        let effect = self.unless_ended(effect)?;
        match effect.failure {
            Some(failure) => Err(ActionError::Failed { code: failure.code.to_string(), message: failure.message.text }),
            None => Ok(effect.notes.iter().map(ToString::to_string).collect()),
        }
    }
}
