//! The one place between guests and the page. Every answer is masked and recorded here, and a replay swaps only the
//! [`BrowserBackend`] behind it.

use super::backends::{BrowserBackend, CloseReason, CloseReport};
use super::config::SessionConfig;
use super::history::History;
use super::log::{EventLog, milliseconds};
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_browser::Emulation;
use bucle_core::text::clip;
use bucle_core::{
    Action, Answer, Attempt, Claims, Code, Effect, Ending, Event, Overview, Prompt, Question, Shot, lock, sha256,
};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

/// A page can hold any number of frames. One that is not listed is told as this origin, which a policy must take for any.
const UNLISTED_ORIGINS: &str = "*";
const MAX_ORIGINS: usize = 200;

pub struct Boundary {
    config: Arc<SessionConfig>,
    log: Arc<EventLog>,
    state: Mutex<BoundaryState>,
    /// Apart from the state, which is locked for as long as an action takes.
    origins_read: std::sync::Mutex<Vec<String>>,
    /// The same for imposed policies, where a secret could hide one from them.
    unmasked_origins_read: Option<std::sync::Mutex<Vec<String>>>,
}

struct BoundaryState {
    backend: Box<dyn BrowserBackend>,
    /// This step's answers and pictures. Goal and policies all see the same page.
    answers: HashMap<String, Answer>,
    pictures: Vec<(Shot, Option<Arc<str>>)>,
    history: History,
}

fn note_origins(read: &mut Vec<String>, page: &Overview) {
    let of_page = url::Url::parse(&page.url).map(|url| url.origin().ascii_serialization());
    for origin in of_page.iter().chain(&page.origins).filter(|origin| *origin != "null") {
        let is_listed = read.len() < MAX_ORIGINS || read.contains(origin);
        let origin = if is_listed { origin } else { UNLISTED_ORIGINS };
        if read.iter().all(|known| known != origin) {
            read.push(origin.into());
        }
    }
}

impl Boundary {
    pub fn new(config: Arc<SessionConfig>, log: Arc<EventLog>, backend: Box<dyn BrowserBackend>) -> Self {
        let history = History::new(&config);
        let state = BoundaryState { backend, answers: HashMap::new(), pictures: Vec::new(), history };
        let unmasked_origins_read = (config.has_imposed_policy() && !config.masker.is_empty()).then(Default::default);
        Self { config, log, state: Mutex::new(state), origins_read: Default::default(), unmasked_origins_read }
    }

    pub async fn open_start_page(&self) -> Result<Effect, Ending> {
        let started = Instant::now();
        let effect = self.state.lock().await.backend.open_start_page().await?;
        self.record_effect(self.masked(effect), started.elapsed()).await
    }

    pub async fn forget_page(&self, next_step: u32) -> Result<(), Ending> {
        let mut state = self.state.lock().await;
        state.backend.begin_step(next_step).await?;
        state.answers.clear();
        state.pictures.clear();
        Ok(())
    }

    pub async fn answer(&self, question: Question) -> Result<Answer, Ending> {
        let opens_step = question == Question::Overview;
        let answer = self.answer_once(question).await?;
        // What a policy that comes along later is likely to ask. Recording it now keeps that off the plugin's time.
        if opens_step && self.log.is_traced {
            self.answer_once(Question::Text).await?;
            self.answer_once(Question::Controls).await?;
            self.answer_once(Question::Writes).await?;
        }
        Ok(answer)
    }

    /// For an imposed policy. It is neither masked nor recorded.
    pub async fn answer_unmasked(&self, question: Question) -> Result<Answer, Ending> {
        let mut state = self.state.lock().await;
        match self.config.masker.is_empty() {
            true => state.backend.answer(&question).await,
            false => state.backend.answer_unmasked(&question).await,
        }
    }

    pub async fn overview(&self) -> Result<Arc<Overview>, Ending> {
        Ok(self.answer_once(Question::Overview).await?.into_overview())
    }

    async fn answer_once(&self, question: Question) -> Result<Answer, Ending> {
        let mut state = self.state.lock().await;
        let key = question.key();
        if let Some(known) = state.answers.get(&key) {
            return Ok(known.clone());
        }
        let started = Instant::now();
        let mut answer = state.backend.answer(&question).await?;
        // A refusal quotes the question, and masking that would tell the asker whether it had guessed a secret.
        if !matches!(answer, Answer::Refused(_)) || self.config.masker.find(&key).is_empty() {
            self.config.masker.mask_answer(&mut answer);
        }
        if let Answer::Overview(page) = &answer {
            state.history.see(page);
            note_origins(&mut lock(&self.origins_read), page);
            if let Some(read) = &self.unmasked_origins_read {
                let page = state.backend.answer_unmasked(&question).await?.into_overview();
                note_origins(&mut lock(read), &page);
            }
        }
        state.answers.insert(key, answer.clone());
        let ms = milliseconds(started.elapsed());
        self.log.record(Event::Answer { question, answer: answer.clone(), ms }).await?;
        Ok(answer)
    }

    pub fn origins_read(&self) -> Vec<String> {
        lock(&self.origins_read).clone()
    }

    pub fn unmasked_origins_read(&self) -> Option<Vec<String>> {
        self.unmasked_origins_read.as_ref().map(|read| lock(read).clone())
    }

    pub async fn pictures_for(&self, prompt: &Prompt) -> Result<Vec<Option<Arc<str>>>, Ending> {
        let mut pictures = Vec::new();
        for shot in prompt.shots() {
            pictures.push(self.picture(*shot).await?);
        }
        Ok(pictures)
    }

    pub async fn picture(&self, shot: Shot) -> Result<Option<Arc<str>>, Ending> {
        let mut state = self.state.lock().await;
        if let Some((_, known)) = state.pictures.iter().find(|(taken, _)| *taken == shot) {
            return Ok(known.clone());
        }
        let started = Instant::now();
        let picture = state.backend.screenshot(shot).await?.map(Arc::<str>::from);
        let ms = milliseconds(started.elapsed());
        if self.log.is_traced
            && let Some(png) = picture.as_ref().and_then(|base64| STANDARD.decode(&**base64).ok())
        {
            let file = format!("screenshots/{}.png", sha256(&png));
            self.log.store_screenshot(&file, &png).await?;
            self.log.record(Event::Screenshot { shot, file, ms }).await?;
        }
        state.pictures.push((shot, picture.clone()));
        Ok(picture)
    }

    pub async fn history(&self) -> Vec<Arc<Attempt>> {
        self.state.lock().await.history.attempts()
    }

    pub async fn record_proposal(&self, action: &Action) -> Result<(), Ending> {
        if self.config.screenshots && self.state.lock().await.pictures.is_empty() {
            let area = self.overview().await?.viewport;
            self.picture(Shot::of(area)).await?;
        }
        self.log
            .record(Event::Proposal { action: action.clone(), summary: action.to_string() })
            .await
    }

    pub async fn perform(&self, action: &Action) -> Result<Effect, Ending> {
        let mut state = self.state.lock().await;
        if !action.is_shown
            && let Err(refusal) = state.backend.admit(action)
        {
            return Ok(self.masked(refusal.into()));
        }
        self.log.record(Event::Intent).await?;
        Ok(self.masked(state.backend.perform(action).await?))
    }

    pub async fn apply(&self, claims: &Claims) {
        self.state.lock().await.backend.apply(claims);
    }

    pub async fn finish_work(&self) -> Result<Option<Effect>, Ending> {
        Ok(self.state.lock().await.backend.finish_work().await?.map(|effect| self.masked(effect)))
    }

    pub fn masked(&self, mut effect: Effect) -> Effect {
        for message in effect.messages_mut() {
            message.word_fix(self.config.wording);
        }
        self.config.masker.mask_effect(&mut effect);
        effect
    }

    async fn record_effect(&self, effect: Effect, took: Duration) -> Result<Effect, Ending> {
        self.log.record(Event::Effect { effect: effect.clone(), ms: milliseconds(took) }).await?;
        Ok(effect)
    }

    /// Records what came of an action, and adds it to the history.
    pub async fn conclude(&self, action: &Action, effect: Effect, took: Duration) -> Result<Effect, Ending> {
        let effect = self.record_effect(effect, took).await?;
        let page = self.overview().await?;
        let mut attempt = Attempt {
            kind: action.verb.kind(),
            summary: action.to_string(),
            url: clip(&page.url, 4000),
            effect: effect.clone(),
            changed_page: false,
        };
        let mut state = self.state.lock().await;
        state.backend.restore_wording(&mut attempt);
        state.history.add(attempt, action, &page)?;
        Ok(effect)
    }

    pub async fn emulate(&self, emulation: Emulation) -> Result<(), Ending> {
        self.state.lock().await.backend.emulate(emulation).await
    }

    pub async fn close_browser(&self, why: CloseReason) -> Result<(), Ending> {
        self.state.lock().await.backend.close_browser(why).await
    }

    pub async fn close(&self, code: Code, recipe: Option<String>) -> CloseReport {
        self.state.lock().await.backend.close(code, recipe).await
    }
}
