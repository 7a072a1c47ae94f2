//! A cursor over a trace's journal, at the step that the replay has reached.

use crate::session::GUESSED;
use crate::trace::{RecordedStep, Steps, Trace};
use bucle_core::files::blocking;
use bucle_core::text::clip;
use bucle_core::{Caller, Code, Ending, Event, Outcome, Verdict, lock};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// Ends a replay that has used up a journal whose run was ended from outside. No plugin can cause this code.
pub const RAN_OUT: Code = Code::Cancelled;

pub struct TraceCursor {
    pub trace: Trace,
    later_steps: Mutex<Steps>,
    step: Mutex<Arc<RecordedStep>>,
}

impl TraceCursor {
    pub async fn open(folder: PathBuf) -> anyhow::Result<Arc<Self>> {
        blocking(move || {
            let trace = Trace::open(&folder)?;
            let mut steps = trace.steps()?;
            let start = steps.next_step()?.unwrap_or_default();
            Ok(Arc::new(Self { trace, later_steps: Mutex::new(steps), step: Mutex::new(Arc::new(start)) }))
        })
        .await
    }

    /// Past the journal's end, a step has no events.
    pub async fn wind_to(self: &Arc<Self>, number: u32) -> Result<(), Ending> {
        let cursor = self.clone();
        let read = blocking(move || lock(&cursor.later_steps).next_step()).await;
        let step = read.map_err(|error| Code::Invalid.because(error.context("cannot use the trace")))?;
        *lock(&self.step) = Arc::new(RecordedStep { number, ..step.unwrap_or_default() });
        Ok(())
    }

    pub fn step(&self) -> Arc<RecordedStep> {
        lock(&self.step).clone()
    }

    /// The first thing that `pick` makes of one of this step's events.
    pub fn find<T>(&self, pick: impl FnMut(&Event) -> Option<T>) -> Option<T> {
        self.step().events.iter().find_map(pick)
    }

    pub fn verdict(&self, caller: &Caller) -> Option<Verdict> {
        self.find(|event| match event {
            Event::Verdict { slot, verdict, topic, .. }
                if *slot == caller.slot && topic.as_ref().map(|topic| &topic.key) == caller.topic.as_ref() =>
            {
                Some(verdict.clone())
            }
            _ => None,
        })
    }

    /// `wanted` says what the replay is about to do.
    pub fn missing(&self, wanted: &str) -> Ending {
        self.lacks(self.differs("what happens next", &self.recorded_action(), wanted))
    }

    /// What the recorded run did in this step, to show beside what the replay does.
    pub fn recorded_action(&self) -> String {
        let proposed = self.find(|event| match event {
            Event::Proposal { summary, .. } => Some(summary.clone()),
            _ => None,
        });
        let ended = || self.trace.outcome.as_ref().map(|outcome| format!("the run ended ({})", outcome.code));
        proposed.or_else(ended).unwrap_or_default()
    }

    pub fn differs(&self, what: &str, recorded: &str, replayed: &str) -> Ending {
        differs(self.step().number, what, recorded, replayed)
    }

    /// For something that the replay needs and the journal lacks: either the journal has ended, or the two differ.
    pub fn lacks(&self, difference: Ending) -> Ending {
        if self.was_cut_short() { RAN_OUT.because("the trace ends here") } else { difference }
    }

    /// Whether the run was ended in this step, by something other than its plugins.
    pub fn was_cut_short(&self) -> bool {
        const BY_PLUGINS: [Code; 5] = [Code::Done, Code::MaxSteps, Code::Stuck, Code::Halted, Code::Plugin];
        let is_by_plugins = |code: &Code| BY_PLUGINS.contains(code) || Code::OF_GOALS.contains(code);
        // A replay has no secrets, so it cannot see a guess at one.
        let is_from_outside = |outcome: &Outcome| !is_by_plugins(&outcome.code) || outcome.message.starts_with(GUESSED);
        let was_ended_from_outside = self.trace.outcome.as_ref().is_none_or(is_from_outside);
        self.step().number >= self.trace.last_step && was_ended_from_outside
    }
}

pub fn differs(step: u32, what: &str, recorded: &str, replayed: &str) -> Ending {
    // Long texts are shown from just before where they part.
    let common = recorded.bytes().zip(replayed.bytes()).take_while(|(a, b)| a == b).count();
    let excerpt = |text: &str| match text.floor_char_boundary(common.saturating_sub(100)) {
        0 => clip(text.trim(), 400),
        start => format!("…{}", clip(&text[start..], 400)),
    };
    let recorded = excerpt(recorded);
    let replayed = excerpt(replayed);
    Code::Diverged.because(format!("step {step} differs in {what}\n  recorded: {recorded}\n  replayed: {replayed}"))
}
