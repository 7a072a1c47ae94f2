//! The one place between guests and the world. Every answer is masked and recorded here, and a replay swaps only the
//! [`Stage`] behind it.

use super::history::History;
use super::plan::{Plan, PluginSetup};
use super::recorder::Recorder;
use super::stage::Stage;
use crate::domain::{
    Action, Answer, Attempt, Code, Effect, Ending, Entry, Escalation, Event, Limit, Message, Outcome, Overview, Prompt,
    Provided, Question, Reply, Shot, sha256,
};
use crate::sandbox::{CallRecord, RunAccess};
use crate::text::{clip, one_line};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

/// How long the recorders get for the ending. One of them may be stuck on a pipe that nobody reads.
const LAST_ENTRY_TIME: Duration = Duration::from_secs(5);

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

pub struct Seam {
    plan: Arc<Plan>,
    step: AtomicU32,
    state: Mutex<SeamState>,
}

struct SeamState {
    plan: Arc<Plan>,
    stage: Box<dyn Stage>,
    recorders: Vec<Box<dyn Recorder>>,
    created: Instant,
    has_recorded: bool,
    step: u32,
    /// This step's answers and pictures. Goal and policies all see the same page.
    answers: HashMap<String, Answer>,
    pictures: Vec<(Shot, Option<Arc<str>>)>,
    history: History,
    record_bytes: u64,
}

impl SeamState {
    fn is_traced(&self) -> bool {
        self.recorders.iter().any(|recorder| recorder.is_trace())
    }

    /// Every recorder hears of it, even if one fails.
    async fn record(&mut self, event: Event) -> Result<(), Ending> {
        self.has_recorded = true;
        let entry = Entry { at_ms: self.created.elapsed().as_millis() as u64, step: self.step, event };
        if tracing::enabled!(tracing::Level::DEBUG)
            && let Some(told) = entry.public()
        {
            let data = one_line(&self.plan.masker.mask(&told.data.to_string()), 1000);
            tracing::debug!(step = told.step, "{} {data}", told.kind);
        }
        let mut result = Ok(());
        for recorder in &mut self.recorders {
            result = result.and(recorder.record(&entry).await);
        }
        result
    }

    async fn record_effect(&mut self, mut effect: Effect, took: Duration) -> Result<Effect, Ending> {
        for message in effect.messages_mut() {
            message.word_fix(self.plan.wording);
        }
        self.plan.masker.mask_effect(&mut effect);
        self.record(Event::Effect { effect: effect.clone(), ms: milliseconds(took) }).await?;
        Ok(effect)
    }

    async fn answer(&mut self, question: Question) -> Result<Answer, Ending> {
        let key = question.key();
        if let Some(known) = self.answers.get(&key) {
            return Ok(known.clone());
        }
        let started = Instant::now();
        let mut answer = self.stage.answer(&question).await?;
        self.plan.masker.mask_answer(&mut answer);
        if let Answer::Overview(page) = &answer {
            self.history.see(page);
        }
        self.answers.insert(key, answer.clone());
        self.record(Event::Answer { question, answer: answer.clone(), ms: milliseconds(started.elapsed()) })
            .await?;
        Ok(answer)
    }

    async fn overview(&mut self) -> Result<Arc<Overview>, Ending> {
        Ok(self.answer(Question::Overview).await?.into_overview())
    }

    async fn picture(&mut self, shot: Shot) -> Result<Option<Arc<str>>, Ending> {
        if let Some((_, known)) = self.pictures.iter().find(|(taken, _)| *taken == shot) {
            return Ok(known.clone());
        }
        let started = Instant::now();
        let picture = self.stage.screenshot(shot).await?.map(Arc::<str>::from);
        let ms = milliseconds(started.elapsed());
        if self.is_traced()
            && let Some(png) = picture.as_ref().and_then(|base64| STANDARD.decode(&**base64).ok())
        {
            let file = format!("screenshots/{}.png", sha256(&png));
            for recorder in &mut self.recorders {
                recorder.store_screenshot(&file, &png).await?;
            }
            self.record(Event::Screenshot { shot, file, ms }).await?;
        }
        self.pictures.push((shot, picture.clone()));
        Ok(picture)
    }
}

impl Seam {
    pub fn new(plan: Arc<Plan>, stage: Box<dyn Stage>, recorders: Vec<Box<dyn Recorder>>) -> Self {
        let state = SeamState {
            plan: plan.clone(),
            stage,
            recorders,
            created: Instant::now(),
            has_recorded: false,
            step: 0,
            answers: HashMap::new(),
            pictures: Vec::new(),
            history: History::new(plan.limits.max_stalls, plan.rules),
            record_bytes: 0,
        };
        Self { plan, step: AtomicU32::new(0), state: Mutex::new(state) }
    }

    pub fn step(&self) -> u32 {
        self.step.load(Ordering::Relaxed)
    }

    pub async fn clock(&self, slot: usize) -> Option<Vec<u64>> {
        self.state.lock().await.stage.clock(slot)
    }

    pub async fn record(&self, event: Event) -> Result<(), Ending> {
        self.state.lock().await.record(event).await
    }

    pub async fn open_start_page(&self) -> Result<(), Ending> {
        let mut state = self.state.lock().await;
        let started = Instant::now();
        let effect = state.stage.open_start_page().await?;
        state.record_effect(effect, started.elapsed()).await?;
        Ok(())
    }

    pub async fn begin_step(&self) -> Result<(), Ending> {
        let mut state = self.state.lock().await;
        let step = state.step + 1;
        state.stage.begin_step(step).await?;
        state.step = step;
        self.step.store(step, Ordering::Relaxed);
        state.answers.clear();
        state.pictures.clear();
        state.record(Event::Step).await
    }

    pub async fn record_call(&self, slot: usize, setup: &PluginSetup, call: CallRecord) -> Result<(), Ending> {
        if !call.log.is_empty() {
            let text = self.plan.masker.mask_telling(&call.log).into_owned();
            self.record(Event::Log { plugin: setup.name().into(), text }).await?;
        }
        self.record(Event::Call { slot, clock: call.clock, ms: milliseconds(call.own_time) })
            .await
    }

    pub async fn record_proposal(&self, action: &Action) -> Result<(), Ending> {
        let mut state = self.state.lock().await;
        if self.plan.screenshots && state.pictures.is_empty() {
            let area = state.overview().await?.viewport;
            state.picture(Shot { area, marks: false }).await?;
        }
        state
            .record(Event::Proposal { action: action.clone(), summary: action.to_string() })
            .await
    }

    /// Asks a person. No answer in time is a no.
    pub async fn approve(&self, action: &Action, why: &str) -> Result<bool, Ending> {
        let mut state = self.state.lock().await;
        let origin = match action.subject() {
            Some(subject) => subject.origin.clone(),
            None => clip(&state.overview().await?.url, 200),
        };
        // The person is shown the element that would get the input, whatever the goal aimed at.
        let summary = Action { target: action.subject().cloned(), ..action.clone() }.to_string();
        let escalation =
            Escalation { step: state.step, action: summary.clone(), origin: origin.clone(), why: why.into() };
        state.record(Event::Escalation { summary, origin, why: why.into() }).await?;
        let answer = tokio::time::timeout(self.plan.limits.approval_timeout.0, state.stage.approve(&escalation)).await;
        let approved = answer.unwrap_or(Ok(false))?;
        state.record(Event::Approval { approved }).await?;
        Ok(approved)
    }

    pub async fn perform(&self, action: &Action) -> Result<Effect, Ending> {
        let mut state = self.state.lock().await;
        if let Err(refusal) = state.stage.admit(action) {
            return Ok(refusal.into());
        }
        state.record(Event::Intent).await?;
        state.stage.perform(action).await
    }

    /// Records what came of an action, and adds it to the history.
    pub async fn conclude(&self, action: &Action, effect: Effect, took: Duration) -> Result<Effect, Ending> {
        let mut state = self.state.lock().await;
        let effect = state.record_effect(effect, took).await?;
        let page = state.overview().await?;
        let mut attempt = Attempt {
            kind: action.verb.kind(),
            summary: action.to_string(),
            url: clip(&page.url, 4000),
            effect: effect.clone(),
            changed_page: false,
        };
        state.stage.restore_wording(&mut attempt);
        state.history.add(attempt, action, &page)?;
        Ok(effect)
    }

    pub async fn finish(&self, mut ending: Ending) -> Outcome {
        let masker = &self.plan.masker;
        let mut state = self.state.lock().await;
        let closing = state.stage.close(&mut ending).await;
        ending.message = masker.mask_telling(&ending.message.worded(self.plan.wording)).into_owned().into();
        masker.mask_json(&mut ending.output);
        let mut outcome = Outcome {
            final_url: closing.final_url.map(|url| clip(&masker.mask_url(&url), 16_000)),
            steps: state.step,
            usage: closing.usage,
            downloads: closing.downloads,
            network_guard: closing.network_guard,
            ..ending.into()
        };
        if state.has_recorded {
            let recording =
                tokio::time::timeout(LAST_ENTRY_TIME, state.record(Event::End { outcome: outcome.clone() }));
            let recorded = recording
                .await
                .unwrap_or_else(|_| Err(Code::Interrupted.because("the ending was not recorded")));
            // The work is done and its result stands, but the user has to learn that the record of it is short.
            if let (Err(fault), Code::Done) = (recorded, outcome.code) {
                outcome.message = fault.message.worded(self.plan.wording);
            }
        }
        outcome
    }
}

#[async_trait::async_trait]
impl RunAccess for Seam {
    async fn answer(&self, question: Question) -> Result<Answer, Ending> {
        let mut state = self.state.lock().await;
        let opens_step = question == Question::Overview;
        let answer = state.answer(question).await?;
        // What a policy that comes along later is likely to ask. Recording it now keeps that off the plugin's time.
        if opens_step && state.is_traced() {
            state.answer(Question::Text).await?;
            state.answer(Question::Controls).await?;
        }
        Ok(answer)
    }

    async fn ask_model(&self, prompt: Arc<Prompt>) -> Result<Reply, Ending> {
        let mut state = self.state.lock().await;
        let mut images = Vec::new();
        for shot in prompt.shots() {
            images.push(state.picture(*shot).await?);
        }
        state.record(Event::Prompt { prompt: prompt.clone() }).await?;
        let started = Instant::now();
        let mut reply = state.stage.ask_model(&prompt, &images).await?;
        reply.text = self.plan.masker.mask_telling(&reply.text).into_owned();
        state
            .record(Event::Reply { reply: reply.clone(), ms: milliseconds(started.elapsed()) })
            .await?;
        Ok(reply)
    }

    async fn reject_reply(&self, why: String) -> Result<(), Ending> {
        self.record(Event::Rejection { why }).await
    }

    async fn emit(&self, mut record: Value) -> Result<(), Ending> {
        let mut state = self.state.lock().await;
        self.plan.masker.mask_json(&mut record);
        state.record_bytes += record.to_string().len() as u64;
        let most = self.plan.limits.max_records_size;
        if state.record_bytes > most.0 {
            let why = format!("the goal {} emitted more than {most} of records", self.plan.goal.name());
            return Err(Code::Plugin.because(Message::at_limit(why, Limit::MaxRecordsSize)));
        }
        state.record(Event::Record { record }).await
    }

    async fn history(&self) -> Vec<Arc<Attempt>> {
        self.state.lock().await.history.attempts()
    }

    fn steps_left(&self) -> u32 {
        self.plan
            .limits
            .max_steps
            .0
            .saturating_sub(self.step().into())
            .try_into()
            .unwrap_or(u32::MAX)
    }

    fn provided(&self) -> &Provided {
        &self.plan.provided
    }
}
