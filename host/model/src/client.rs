//! One run's use of a model: its budget, its retries and its dialogue.

use super::Model;
use super::budget::Budget;
use super::dialect::{Dialect, ReplyFormat};
use super::dialogue::Dialogue;
use super::error::EndpointError;
use super::http::exchange;
use super::message::{Png, contents};
use super::wire::{self, Completion, RequestOptions, Wire};
use bucle_core::files::blocking;
use bucle_core::text::one_line;
use bucle_core::{Code, Ending, Limits, Message, PictureLimits, Prompt, Reply, Usage, lock, random_bytes};
use reqwest::Method;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

const RETRIES: u32 = 3;
/// An endpoint that asks for a longer pause is as good as down.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// A goal that sets no cap still gets one, since the budget is checked only between requests.
const DEFAULT_CAP: u32 = 4096;
const LARGEST_CAP: u32 = 32_768;
/// Some providers refuse a lower cap.
const SMALLEST_CAP: u64 = 16;
const CAP_GROWTH: u32 = 4;
const MAX_CALLS_PER_TURN: usize = 100;
/// More than any vendor takes.
const MAX_REQUEST_SIZE: usize = 128 << 20;

pub struct Client {
    model: Model,
    wire: &'static dyn Wire,
    limits: Limits,
    budget: Budget,
    dialect: Mutex<Dialect>,
    /// The cap that this model's reasoning turned out to need.
    needed_cap: AtomicU32,
    /// With a computer-use model.
    dialogue: Mutex<Dialogue>,
}

impl Client {
    pub fn new(model: Model, limits: &Limits) -> Self {
        Self {
            wire: wire::of(model.api),
            limits: limits.clone(),
            budget: Budget::new(limits),
            dialect: Mutex::new(Dialect::of(&model)),
            needed_cap: AtomicU32::new(0),
            dialogue: Mutex::default(),
            model,
        }
    }

    pub fn spent(&self) -> Usage {
        self.budget.spent()
    }

    /// `images` holds a picture for each shot in the prompt, or none where it could not be taken.
    pub async fn ask(&self, prompt: &Prompt, images: &[Option<Png>]) -> Result<Reply, Ending> {
        let mut usage = Usage::default();
        let may_do_without = prompt.are_pictures_optional && images.iter().any(Option::is_some);
        let mut lacked_pictures = may_do_without && self.model.is_blind.load(Ordering::Relaxed);
        let (mut dialogue, completion) = loop {
            let dialogue = self.continued_by(prompt, if lacked_pictures { &[] } else { images }).await?;
            match self.complete(prompt, &dialogue, &mut usage).await? {
                Ok(completion) => break (dialogue, completion),
                Err(fault) if may_do_without && !lacked_pictures && fault.refuses_pictures() => lacked_pictures = true,
                Err(fault) => return Err(self.ending(fault)),
            }
        };
        self.model.is_blind.fetch_or(lacked_pictures, Ordering::Relaxed);
        let is_blank = completion.is_blank();
        let Completion { text, truncated, mut calls, echo, .. } = completion;
        // The last call may have broken off, and the others belong to a plan that did.
        if truncated || prompt.computer.is_none() {
            calls.clear();
        }
        let (calls, as_they_came) = calls.into_iter().unzip();
        if prompt.computer.is_some() {
            if !truncated && !is_blank {
                dialogue.add_model_turn(echo, as_they_came);
            }
            *lock(&self.dialogue) = dialogue;
        }
        Ok(Reply { text: self.model.redact_reply(&text), truncated, usage, calls, lacked_pictures })
    }

    async fn continued_by(&self, prompt: &Prompt, images: &[Option<Png>]) -> Result<Dialogue, Ending> {
        let mut dialogue = match prompt.computer {
            Some(turn) if !turn.is_first => std::mem::take(&mut *lock(&self.dialogue)),
            _ => Dialogue::new(&prompt.instructions),
        };
        let limits = PictureLimits::of(self.model.api, &self.model.name);
        let own_prompt = prompt.clone();
        let own_images = images.to_vec();
        let contents = blocking(move || contents(&own_prompt, &own_images, limits)).await;
        let contents = contents.map_err(|error| Code::Browser.because(format!("a screenshot is unusable: {error}")))?;
        dialogue.add(contents, self.wire);
        if prompt.computer.is_some() {
            dialogue.prune(self.wire.most_pictures());
        }
        Ok(dialogue)
    }

    /// Asks again where the reply holds nothing to act on. One that stays so is for the goal to reject.
    async fn complete(
        &self,
        prompt: &Prompt,
        said: &Dialogue,
        usage: &mut Usage,
    ) -> Result<Result<Completion, EndpointError>, Ending> {
        let wanted_cap = prompt.max_reply_tokens.unwrap_or(DEFAULT_CAP);
        let mut cap = wanted_cap.max(self.needed_cap.load(Ordering::Relaxed)).min(LARGEST_CAP);
        let mut completion = match self.persist(prompt, said, cap, usage).await? {
            Ok(completion) => completion,
            refused => return Ok(refused),
        };
        // Cold starts give empty replies.
        if completion.is_blank() && !completion.truncated {
            completion = self.persist(prompt, said, cap, usage).await?.map_err(|fault| self.ending(fault))?;
        }
        let lacks_room = |reply: &Completion| reply.truncated && (reply.is_blank() || prompt.computer.is_some());
        for _ in 0..2 {
            if !lacks_room(&completion) || cap == LARGEST_CAP {
                break;
            }
            cap = cap.saturating_mul(CAP_GROWTH).min(LARGEST_CAP);
            completion = match self.persist(prompt, said, cap, usage).await? {
                Ok(roomier) => roomier,
                // The model does not take so high a cap.
                Err(fault) if fault.status == 400 => break,
                Err(fault) => return Err(self.ending(fault)),
            };
            self.needed_cap.store(cap, Ordering::Relaxed);
        }
        Ok(Ok(completion))
    }

    /// Sends a request until it is answered, or has failed for good. The outer error is the budget's.
    async fn persist(
        &self,
        prompt: &Prompt,
        said: &Dialogue,
        cap: u32,
        usage: &mut Usage,
    ) -> Result<Result<Completion, EndpointError>, Ending> {
        let mut retries = 0;
        loop {
            self.budget.check()?;
            let dialect = *lock(&self.dialect);
            let fault = match self.send(prompt, said, cap, dialect).await {
                Ok(mut completion) => {
                    let spent = completion.reported.usage(said.estimated_tokens(), &completion.text, self.model.prices);
                    usage.add(&spent);
                    self.budget.charge(&spent)?;
                    match completion.fault.take() {
                        Some(fault) => fault,
                        None => return Ok(Ok(completion)),
                    }
                }
                Err(fault) => fault,
            };
            if let Some(plainer) = dialect.without_refused_field(&fault, prompt) {
                *lock(&self.dialect) = plainer;
                continue;
            }
            let first_pause = if fault.status == 429 { 2000 } else { 500 };
            let pause = fault.retry_after.unwrap_or(Duration::from_millis(first_pause << retries));
            if !fault.transient || fault.refuses_pictures() || retries >= RETRIES || pause > LONGEST_PAUSE {
                return Ok(Err(fault));
            }
            tracing::debug!(status = fault.status, ?pause, "the model's endpoint failed, and is tried again");
            retries += 1;
            // Runs that failed together must not come back together.
            let jitter = f64::from(random_bytes::<1>()[0]) / 1024.0;
            tokio::time::sleep(pause.mul_f64(1.0 + jitter)).await;
        }
    }

    async fn send(
        &self,
        prompt: &Prompt,
        said: &Dialogue,
        cap: u32,
        dialect: Dialect,
    ) -> Result<Completion, EndpointError> {
        let limits = PictureLimits::of(self.model.api, &self.model.name);
        let inquiry = RequestOptions {
            model: &self.model,
            instructions: Some(said.instructions.as_str()).filter(|text| !text.is_empty()),
            cap: self
                .budget
                .tokens_left()
                .map_or(cap.into(), |left| left.min(cap.into()))
                .max(SMALLEST_CAP),
            dialect,
            temperature: prompt.temperature.filter(|_| dialect.temperature),
            schema: prompt.schema.as_ref().filter(|_| dialect.format != ReplyFormat::Plain),
            screen: prompt.computer.map(|turn| limits.map_or(turn.screen, |limits| limits.fit(turn.screen))),
            is_pruned: said.is_pruned,
        };
        let body = self.wire.body(&inquiry, said.messages(self.wire)).to_string();
        if body.len() > MAX_REQUEST_SIZE {
            return Err(EndpointError::permanent("the conversation has grown larger than any vendor takes"));
        }
        let mut request = self.model.request(Method::POST, &self.wire.path(&self.model.name))?;
        if let Some((name, value)) = self.wire.header(&inquiry) {
            request = request.header(name, value);
        }
        let request = request.header("content-type", "application/json").body(body);
        let mut completion = self.wire.read(exchange(request, &self.limits).await?)?;
        if completion.calls.len() > MAX_CALLS_PER_TURN {
            completion.fault =
                Some(EndpointError::transient(format!("it made over {MAX_CALLS_PER_TURN} calls at once")));
        }
        Ok(completion)
    }

    fn ending(&self, fault: EndpointError) -> Ending {
        let said = one_line(&self.model.redact_error(&fault.message), 500);
        let advice = if fault.status == 402 { "; add credit to the account" } else { "" };
        // What an endpoint or a failed connection says can name the operator's machines and account.
        if self.model.is_address_private {
            tracing::warn!("the model's endpoint failed: {said}");
            let how = if fault.status == 0 { "no usable answer".into() } else { format!("error {}", fault.status) };
            let text = format!("{:?}: {how}; the server's log says more", self.model);
            return Code::Model.because(Message { text, fix: fault.fix });
        }
        Code::Model.because(Message { text: format!("{:?}: {said}{advice}", self.model), fix: fault.fix })
    }
}
