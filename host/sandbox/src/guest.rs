//! What the host keeps for one instance: its handles, and how much of each limit it has used.

use super::imports::{Delegation, Errand};
use super::wasi::{self, Clock, Log};
use super::{PluginError, RunAccess};
use bucle_core::{Answer, CallAnswer, Limit, Limits, Overview, Question, lock};
use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use wasmtime::component::{Resource, ResourceTable};
use wasmtime::{ResourceLimiter, Result};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

/// Measures a call's own time: it stands still while the host waits for the browser or the model.
#[derive(Clone, Default)]
pub struct Stopwatch(Arc<Mutex<(Duration, Option<Instant>)>>);

impl Stopwatch {
    pub fn restart(&self) {
        *lock(&self.0) = (Duration::ZERO, Some(Instant::now()));
    }

    pub fn elapsed(&self) -> Duration {
        let (banked, running_since) = *lock(&self.0);
        banked + running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub fn add(&self, time: Duration) {
        lock(&self.0).0 += time;
    }

    pub async fn excluding<T>(&self, wait: impl Future<Output = T>) -> T {
        let banked = self.elapsed();
        *lock(&self.0) = (banked, None);
        let waited = wait.await;
        lock(&self.0).1 = Some(Instant::now());
        waited
    }
}

/// What lasts for one step only.
#[derive(Default)]
pub struct StepState {
    pub access: Option<Arc<dyn RunAccess>>,
    pub asks: u64,
    pub images: u64,
    pub prompt_bytes: u64,
    held_bytes: u64,
    asked: HashSet<String>,
    overview: Option<Arc<Overview>>,
    handles: HashMap<u32, Box<dyn Any + Send>>,
}

/// The next message to a computer-use model. It outlasts its step, since calls are answered as they are performed.
pub struct Draft {
    /// None once they have been sent.
    pub instructions: Option<String>,
    pub max_reply_tokens: u32,
    pub calls: usize,
    pub answers: Vec<CallAnswer>,
}

pub struct Guest {
    pub limits: Limits,
    pub log: Log,
    pub clock: Clock,
    pub stopwatch: Stopwatch,
    pub step: StepState,
    /// Set once such a conversation has begun.
    pub draft: Option<Draft>,
    /// Its manifest declares that, and so does that of any goal that it works for.
    pub may_ask_model: bool,
    pub delegation: Delegation,
    /// Set if it works for another goal.
    pub errand: Option<Errand>,
    /// Handles that the guest still holds from earlier steps.
    pub expired: usize,
    /// Never reused, so a stale handle cannot come to mean something else.
    next_handle: u32,
    memory: u64,
    wasi: WasiCtx,
    wasi_table: ResourceTable,
}

impl Guest {
    pub fn new(limits: &Limits, seed: &str, clock: Clock) -> Self {
        let log = Log::new(limits.max_log_size);
        let mut wasi_table = ResourceTable::new();
        wasi_table.set_max_capacity(limits.max_handles.0 as usize);
        Self {
            wasi: wasi::context(&log, &clock, seed, limits.max_call_size),
            wasi_table,
            limits: limits.clone(),
            log,
            clock,
            stopwatch: Stopwatch::default(),
            step: StepState::default(),
            draft: None,
            may_ask_model: false,
            delegation: Delegation { seed: seed.into(), ..Delegation::default() },
            errand: None,
            expired: 0,
            next_handle: 0,
            memory: 0,
        }
    }

    pub fn end_step(&mut self) {
        self.expired += std::mem::take(&mut self.step).handles.len();
    }

    pub fn access(&self) -> Result<Arc<dyn RunAccess>, PluginError> {
        self.step.access.clone().ok_or(PluginError::OutsideStep)
    }

    pub fn lend<R: 'static>(&mut self, value: impl Any + Send) -> Result<Resource<R>> {
        self.access()?;
        let next = self
            .next_handle
            .checked_add(1)
            .filter(|_| (self.step.handles.len() as u64) < self.limits.max_handles.0);
        self.next_handle =
            next.ok_or_else(|| PluginError::limit("live handles", self.limits.max_handles, Limit::MaxHandles))?;
        self.step.handles.insert(self.next_handle, Box::new(value));
        Ok(Resource::new_own(self.next_handle))
    }

    pub fn lend_all<R: 'static, T: Any + Send>(
        &mut self,
        values: impl IntoIterator<Item = T>,
    ) -> Result<Vec<Resource<R>>> {
        values.into_iter().map(|value| self.lend(value)).collect()
    }

    pub fn get<T: Any>(&mut self, handle: &Resource<impl Any>) -> Result<&mut T, PluginError> {
        self.step
            .handles
            .get_mut(&handle.rep())
            .and_then(|value| value.downcast_mut())
            .ok_or(PluginError::Stale)
    }

    pub fn release(&mut self, handle: Resource<impl Any>) -> Result<()> {
        if self.step.handles.remove(&handle.rep()).is_none() {
            self.expired = self.expired.saturating_sub(1);
        }
        Ok(())
    }

    /// Counts memory that the guest makes the host hold, which its own memory limit does not see.
    pub fn hold(&mut self, bytes: usize) -> Result<(), PluginError> {
        self.step.held_bytes += bytes as u64;
        match self.step.held_bytes > self.limits.max_step_size.0 {
            true => {
                Err(PluginError::limit("what the host holds for it", self.limits.max_step_size, Limit::MaxStepSize))
            }
            false => Ok(()),
        }
    }

    pub async fn overview(&mut self) -> Result<Arc<Overview>> {
        if self.step.overview.is_none() {
            let answer = self.stopwatch.excluding(self.access()?.answer(Question::Overview)).await?;
            self.step.overview = Some(answer.into_overview());
        }
        Ok(self.step.overview.clone().unwrap_or_default())
    }

    pub async fn ask_page(&mut self, question: Question) -> Result<Answer> {
        self.overview().await?;
        let access = self.access()?;
        let key = question.key();
        // The page has one text, and a guest can ask for any number of outlines.
        let is_derived = question != Question::Text;
        // Once the page is read, only these need the browser. The rest is computing, on the guest's time.
        let answer = match question {
            Question::At { .. } | Question::Focused | Question::Outline { .. } | Question::DownloadText { .. } => {
                self.stopwatch.excluding(access.answer(question)).await?
            }
            _ => access.answer(question).await?,
        };
        let weight = match &answer {
            Answer::Elements(elements) => elements.iter().map(|element| element.weight()).sum(),
            Answer::Text(text) if is_derived => text.len(),
            _ => 0,
        };
        let weight = weight + 2 * key.len() + 200;
        if self.step.asked.insert(key) {
            self.hold(weight)?;
        }
        Ok(answer)
    }

    fn grow(&mut self, bytes: usize) -> Result<bool> {
        self.memory = self.memory.saturating_add(bytes as u64);
        match self.memory > self.limits.max_memory.0 {
            true => Err(PluginError::limit("memory", self.limits.max_memory, Limit::MaxMemory).into()),
            false => Ok(true),
        }
    }
}

/// Wasmtime's own limiter counts each memory alone.
impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        500
    }

    /// Even an empty memory reserves gigabytes of address space.
    fn memories(&self) -> usize {
        16
    }

    fn tables(&self) -> usize {
        500
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.wasi_table }
    }
}
