//! A batch's progress on standard error.

use crate::cli::support::{
    approval::Terminal,
    events::Caller,
    output::{held_values, note},
    teacher::LessonLines,
};
use bucle_core::text::one_line;
use bucle_core::{Code, Ending, Entry, Escalation, Event, Outcome, Wrote, lock};
use bucle_runtime::batch::BatchWatcher;
use bucle_runtime::session::{Approver, Recorder};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct RowProgress {
    bar: ProgressBar,
    lesson: LessonLines,
    caller: Option<Caller>,
    rehearsed: Arc<Mutex<Vec<usize>>>,
}

impl RowProgress {
    pub fn new(rows: usize, caller: Option<Caller>) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {pos} of {len} rows, {eta} left");
        let bar = ProgressBar::new(rows as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self { bar, lesson: LessonLines::default(), caller, rehearsed: Arc::default() }
    }

    /// The rows that a rehearsal got through.
    pub fn rehearsed(&self) -> Vec<usize> {
        lock(&self.rehearsed).clone()
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    fn tell(&self, line: &str) {
        self.bar.suspend(|| note(one_line(line, 1000)));
    }
}

impl BatchWatcher for RowProgress {
    fn on_row(&self, number: usize, line: usize, outcome: &Outcome) {
        lock(&self.rehearsed).extend(matches!(outcome.code, Code::Rehearsed | Code::Done).then_some(number));
        if outcome.code == Code::Rehearsed {
            self.tell(&format!("row {number} (line {line}) rehearsed: {}{}", outcome.message, held_values(outcome)));
            return self.bar.inc(1);
        }
        let recipe = outcome.recipe.as_ref().map(|recipe| match recipe.saved {
            true => "; the recipe was saved",
            false if recipe.finished_by_model => "; the model finished it, and no recipe was saved",
            false => "",
        });
        let recipe = recipe.unwrap_or_default();
        // On a terminal, the bar stands for the rows that simply worked.
        if self.bar.is_hidden() || outcome.code != Code::Done || !recipe.is_empty() {
            let why = if outcome.message.is_empty() { String::new() } else { format!(": {}", outcome.message) };
            let (code, wrote) = match (outcome.code, outcome.wrote) {
                (Code::Done, _) => (String::new(), ""),
                (code, Wrote::No) => (format!(" ({code})"), "; nothing was saved"),
                (code, Wrote::Maybe) => (format!(" ({code})"), "; it may have been saved"),
                (code, Wrote::Yes) => (format!(" ({code})"), "; the site has taken some or all of it"),
            };
            self.tell(&format!(
                "row {number} (line {line}) {}{code}{}{wrote}{recipe}",
                outcome.status,
                one_line(&why, 800)
            ));
        }
        self.bar.inc(1);
    }

    fn on_recipe(&self, needs_model: &[String]) {
        if needs_model.is_empty() {
            self.tell("recipe  runs with no model");
        }
        needs_model.iter().for_each(|case| self.tell(&format!("recipe  needs a model: {case}")));
    }

    fn recorder(&self, row: usize) -> Option<Box<dyn Recorder>> {
        Some(match &self.caller {
            Some(caller) => Box::new(caller.for_row(row)),
            None => Box::new(self.clone()),
        })
    }

    fn approver(&self, row: usize) -> Option<Box<dyn Approver>> {
        if let Some(caller) = &self.caller {
            return Some(Box::new(caller.for_row(row)));
        }
        Some(Box::new(BehindBar { terminal: Terminal::if_present()?, bar: self.bar.clone() }))
    }
}

/// A batch shows a person's steps, and of a goal's log only the warnings.
#[async_trait::async_trait]
impl Recorder for RowProgress {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        self.lesson
            .lines_for(&entry.event)
            .iter()
            .for_each(|line| self.bar.suspend(|| note(line)));
        if let Event::Log { plugin, text } = &entry.event {
            let warnings = text.lines().filter(|line| line.starts_with("warning: "));
            warnings.for_each(|line| self.tell(&format!("[{plugin}] {line}")));
        }
        Ok(())
    }
}

/// Hides the bar while a person is asked.
struct BehindBar {
    terminal: Box<dyn Approver>,
    bar: ProgressBar,
}

#[async_trait::async_trait]
impl Approver for BehindBar {
    async fn approve(&mut self, escalation: &Escalation) -> Result<bool, Ending> {
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
        let answer = self.terminal.approve(escalation).await;
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
        answer
    }
}
