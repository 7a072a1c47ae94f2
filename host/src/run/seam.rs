//! The one place between guests and the world. Every answer is masked and recorded here, and a replay swaps only the
//! [`Stage`] behind it.

use super::history::History;
use super::{Entry, Part, Plan, Recorder, Stage, milliseconds};
use crate::domain::{
    Action, Answer, Attempt, Code, Effect, Ending, Event, Limits, Outcome, Prompt, Provided, Question, Reply, Shot,
    sha256,
};
use crate::guard::Masker;
use crate::sandbox::{CallRecord, Oracle};
use base64::{Engine, engine::general_purpose::STANDARD};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

pub struct Seam {
    goal: String,
    provided: Provided,
    limits: Limits,
    step: AtomicU32,
    inner: Mutex<Inner>,
}

struct Inner {
    stage: Box<dyn Stage>,
    recorders: Vec<Box<dyn Recorder>>,
    masker: Masker,
    started: Instant,
    has_started: bool,
    step: u32,
    /// This step's answers and pictures. Goal and policies all see the same page.
    answers: HashMap<String, Answer>,
    pictures: Vec<(Shot, Option<Arc<str>>)>,
    history: History,
    record_bytes: u64,
}

impl Inner {
    fn is_traced(&self) -> bool {
        self.recorders.iter().any(|recorder| recorder.is_trace())
    }

    /// Every recorder hears of it, even if one fails.
    async fn record(&mut self, event: Event) -> Result<(), Ending> {
        let entry = Entry { at_ms: self.started.elapsed().as_millis() as u64, step: self.step, event };
        let mut result = Ok(());
        for recorder in &mut self.recorders {
            result = result.and(recorder.record(&entry).await);
        }
        result
    }

    async fn answer(&mut self, question: Question) -> Result<Answer, Ending> {
        let key = question.key();
        if let Some(known) = self.answers.get(&key) {
            return Ok(known.clone());
        }
        let started = Instant::now();
        let mut answer = self.stage.answer(&question).await?;
        self.masker.mask_answer(&mut answer);
        if let Answer::Overview(page) = &answer {
            self.history.see(page);
        }
        self.answers.insert(key, answer.clone());
        self.record(Event::Answer { question, answer: answer.clone(), ms: milliseconds(started.elapsed()) }).await?;
        Ok(answer)
    }

    async fn picture(&mut self, shot: Shot) -> Result<Option<Arc<str>>, Ending> {
        if let Some((_, known)) = self.pictures.iter().find(|(taken, _)| *taken == shot) {
            return Ok(known.clone());
        }
        let started = Instant::now();
        let picture = self.stage.screenshot(shot).await?.map(Arc::<str>::from);
        let ms = milliseconds(started.elapsed());
        if let Some(png) = picture.as_ref().filter(|_| self.is_traced()).and_then(|it| STANDARD.decode(&**it).ok()) {
            let file = format!("screenshots/{}.png", sha256(&png));
            for recorder in &mut self.recorders {
                recorder.store_screenshot(&file, &png).await?;
            }
            self.record(Event::Screenshot { shot, file, ms }).await?;
        }
        self.pictures.push((shot, picture.clone()));
        Ok(picture)
    }

    async fn log(&mut self, plugin: &str, text: &str) -> Result<(), Ending> {
        self.record(Event::Log { plugin: plugin.into(), text: self.masker.mask_telling(text).into_owned() }).await
    }
}

impl Seam {
    pub fn new(plan: &Plan, stage: Box<dyn Stage>, recorders: Vec<Box<dyn Recorder>>) -> Self {
        let inner = Inner {
            stage,
            recorders,
            masker: plan.masker.clone(),
            started: Instant::now(),
            has_started: false,
            step: 0,
            answers: HashMap::new(),
            pictures: Vec::new(),
            history: History::default(),
            record_bytes: 0,
        };
        Self {
            goal: plan.goal.name().into(),
            provided: plan.provided.clone(),
            limits: plan.limits.clone(),
            step: AtomicU32::new(0),
            inner: Mutex::new(inner),
        }
    }

    pub fn step(&self) -> u32 {
        self.step.load(Ordering::Relaxed)
    }

    pub async fn clock(&self, slot: usize) -> Option<Vec<u64>> {
        self.inner.lock().await.stage.clock(slot)
    }

    pub async fn open(&self) -> Result<(), Ending> {
        let (inner, started) = (&mut *self.inner.lock().await, Instant::now());
        let mut effect = Effect { failure: None, notes: inner.stage.open().await? };
        inner.masker.mask_effect(&mut effect);
        inner.record(Event::Effect { effect, ms: milliseconds(started.elapsed()) }).await
    }

    pub async fn begin_step(&self) -> Result<(), Ending> {
        let inner = &mut *self.inner.lock().await;
        inner.stage.begin_step(inner.step + 1)?;
        inner.step += 1;
        self.step.store(inner.step, Ordering::Relaxed);
        (inner.answers, inner.pictures) = Default::default();
        inner.record(Event::Step).await
    }

    pub async fn note_call(&self, slot: usize, part: &Part, call: CallRecord) -> Result<(), Ending> {
        let inner = &mut *self.inner.lock().await;
        if !call.log.is_empty() {
            inner.log(part.name(), &call.log).await?;
        }
        inner.record(Event::Call { slot, clock: call.clock, ms: milliseconds(call.own_time) }).await
    }

    pub async fn propose(&self, action: &Action, wants_screenshot: bool) -> Result<(), Ending> {
        let inner = &mut *self.inner.lock().await;
        if wants_screenshot && inner.pictures.is_empty() {
            let area = inner.answer(Question::Overview).await?.into_overview().viewport;
            inner.picture(Shot { area, marks: false }).await?;
        }
        inner.record(Event::Proposal { action: action.clone(), summary: action.to_string() }).await
    }

    pub async fn approve(&self, action: &Action, why: &str) -> Result<bool, Ending> {
        let inner = &mut *self.inner.lock().await;
        let page = inner.answer(Question::Overview).await?.into_overview();
        let origin =
            action.subject().map_or_else(|| crate::text::clip(&page.url, 200), |subject| subject.origin.clone());
        // The person is shown the element that would get the input, whatever the goal aimed at.
        let summary = Action { target: action.subject().cloned(), ..action.clone() }.to_string();
        let request = format!("{summary} on {origin}\n{why}");
        inner.record(Event::Escalation { summary, origin, why: why.into() }).await?;
        let answer = tokio::time::timeout(self.limits.approval_timeout.0, inner.stage.approve(&request)).await;
        let approved = answer.unwrap_or(Ok(false))?;
        inner.record(Event::Approval { approved }).await.map(|()| approved)
    }

    pub async fn perform(&self, action: &Action) -> Result<Effect, Ending> {
        let inner = &mut *self.inner.lock().await;
        if let Err(refusal) = inner.stage.admit(action) {
            return Ok(refusal.into());
        }
        inner.record(Event::Intent).await?;
        inner.stage.perform(action).await
    }

    pub async fn conclude(&self, action: &Action, mut effect: Effect, took: Duration) -> Result<(), Ending> {
        let inner = &mut *self.inner.lock().await;
        inner.masker.mask_effect(&mut effect);
        inner.record(Event::Effect { effect: effect.clone(), ms: milliseconds(took) }).await?;
        let page = inner.answer(Question::Overview).await?.into_overview();
        inner.history.add(action, &page, effect, self.limits.max_stalls)
    }

    pub async fn finish(&self, mut ending: Ending) -> Outcome {
        let inner = &mut *self.inner.lock().await;
        let closing = inner.stage.close(&mut ending).await;
        ending.message = inner.masker.mask_telling(&ending.message).into_owned();
        inner.masker.mask_json(&mut ending.output);
        let final_url = closing.final_url.map(|url| crate::text::clip(&inner.masker.mask_url(&url), 16_000));
        let outcome = Outcome {
            final_url,
            steps: inner.step,
            usage: closing.usage,
            network_guard: closing.network_guard,
            ..ending.into()
        };
        let recorded =
            if inner.has_started { inner.record(Event::End { outcome: outcome.clone() }).await } else { Ok(()) };
        // The work is done and its result stands, but the user has to learn that the record of it is short.
        match recorded {
            Err(fault) if outcome.code == Code::Done => Outcome { message: fault.message, ..outcome },
            _ => outcome,
        }
    }
}

#[async_trait::async_trait]
impl Oracle for Seam {
    async fn answer(&self, question: Question) -> Result<Answer, Ending> {
        let (inner, opens_step) = (&mut *self.inner.lock().await, matches!(question, Question::Overview));
        let answer = inner.answer(question).await?;
        // What a policy that comes along later is likely to ask. Recording it now keeps that off the plugin's time.
        if opens_step && inner.is_traced() {
            inner.answer(Question::Text).await?;
            inner.answer(Question::Controls).await?;
        }
        Ok(answer)
    }

    async fn ask_model(&self, prompt: Arc<Prompt>) -> Result<Reply, Ending> {
        let inner = &mut *self.inner.lock().await;
        let mut images = Vec::new();
        for shot in prompt.shots() {
            images.push(inner.picture(*shot).await?);
        }
        inner.record(Event::Prompt { prompt: prompt.clone() }).await?;
        let started = Instant::now();
        let mut reply = inner.stage.ask_model(&prompt, &images).await?;
        reply.text = inner.masker.mask_telling(&reply.text).into_owned();
        inner.record(Event::Reply { reply: reply.clone(), ms: milliseconds(started.elapsed()) }).await.map(|()| reply)
    }

    async fn history(&self) -> Result<Vec<Arc<Attempt>>, Ending> {
        Ok(self.inner.lock().await.history.attempts())
    }

    async fn tell(&self, mut event: Event) -> Result<(), Ending> {
        let inner = &mut *self.inner.lock().await;
        inner.has_started = true;
        if let Event::Record { record } = &mut event {
            inner.masker.mask_json(record);
            inner.record_bytes += record.to_string().len() as u64;
            if inner.record_bytes > self.limits.max_records_size.0 {
                let most = self.limits.max_records_size;
                return Err(Code::Plugin.because(format!(
                    "the goal {} emitted more than {most} of records; --max-records-size raises that",
                    self.goal
                )));
            }
        }
        inner.record(event).await
    }

    fn steps_left(&self) -> u32 {
        self.limits.max_steps.0.saturating_sub(self.step().into()).try_into().unwrap_or(u32::MAX)
    }

    fn provided(&self) -> &Provided {
        &self.provided
    }
}
