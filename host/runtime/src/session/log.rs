//! The run's one stream of events. Each is masked here, and then told to every recorder.

use super::recorder::Recorder;
use bucle_core::text::one_line;
use bucle_core::{Ending, Entry, Event, Masker};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{OnceLock, Weak};
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

pub fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

/// Says whether a text may go into a log.
#[async_trait::async_trait]
pub trait LogFilter: Send + Sync {
    async fn lets_pass(&self, text: &str) -> Result<bool, Ending>;
}

pub struct EventLog {
    masker: Masker,
    recorders: Mutex<Vec<Box<dyn Recorder>>>,
    /// Set if a policy judges logs.
    pub screen: OnceLock<Weak<dyn LogFilter>>,
    pub is_traced: bool,
    created: Instant,
    has_begun: AtomicBool,
    step: AtomicU32,
}

impl EventLog {
    pub fn new(masker: Masker, recorders: Vec<Box<dyn Recorder>>) -> Self {
        Self {
            masker,
            is_traced: recorders.iter().any(|recorder| recorder.is_trace()),
            recorders: Mutex::new(recorders),
            screen: OnceLock::new(),
            created: Instant::now(),
            has_begun: AtomicBool::new(false),
            step: AtomicU32::new(0),
        }
    }

    pub fn step(&self) -> u32 {
        self.step.load(Ordering::Relaxed)
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun.load(Ordering::Relaxed)
    }

    pub async fn begin_step(&self) -> Result<(), Ending> {
        self.step.fetch_add(1, Ordering::Relaxed);
        self.record(Event::Step).await
    }

    pub async fn record(&self, event: Event) -> Result<(), Ending> {
        let narration = self.screen.get().and_then(|_| event.narration());
        let is_withheld = match narration {
            Some(text) => !self.lets_pass(&text).await?,
            None => false,
        };
        if is_withheld && matches!(event, Event::Log { .. }) {
            return Ok(());
        }
        self.write(event, is_withheld).await
    }

    pub async fn lets_pass(&self, text: &str) -> Result<bool, Ending> {
        match self.screen.get().and_then(Weak::upgrade) {
            Some(screen) => screen.lets_pass(text).await,
            None => Ok(true),
        }
    }

    /// For the screen's own verdicts, which cannot be screened in turn.
    pub async fn record_unscreened(&self, event: Event) -> Result<(), Ending> {
        self.write(event, false).await
    }

    /// Every recorder hears of it, even if one fails.
    async fn write(&self, mut event: Event, is_withheld: bool) -> Result<(), Ending> {
        self.masker.mask_event(&mut event);
        let mut recorders = self.recorders.lock().await;
        self.has_begun.store(true, Ordering::Relaxed);
        let entry = Entry { at_ms: self.created.elapsed().as_millis() as u64, step: self.step(), is_withheld, event };
        if tracing::enabled!(tracing::Level::DEBUG)
            && let Some(told) = entry.public()
        {
            let data = one_line(&self.masker.mask(&told.data.to_string()), 1000);
            tracing::debug!(step = told.step, "{} {data}", told.kind);
        }
        let mut result = Ok(());
        for recorder in &mut *recorders {
            result = result.and(recorder.record(&entry).await);
        }
        result
    }

    pub async fn store_screenshot(&self, file: &str, png: &[u8]) -> Result<(), Ending> {
        for recorder in &mut *self.recorders.lock().await {
            recorder.store_screenshot(file, png).await?;
        }
        Ok(())
    }
}
