//! A batch's progress on standard error.

use crate::cli::support::{approval::Terminal, output::note};
use bucle_core::text::one_line;
use bucle_core::{Code, Ending, Entry, Escalation, Event, Outcome, Wrote};
use bucle_runtime::batch::BatchWatcher;
use bucle_runtime::session::{Approver, Recorder};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

#[derive(Clone)]
pub struct RowProgress(ProgressBar);

impl RowProgress {
    pub fn new(rows: usize) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {pos} of {len} rows, {eta} left");
        Self(ProgressBar::new(rows as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }

    fn tell(&self, line: &str) {
        self.0.suspend(|| note(one_line(line, 1000)));
    }
}

impl BatchWatcher for RowProgress {
    fn on_row(&self, number: usize, line: usize, outcome: &Outcome) {
        let recipe = outcome.recipe.as_ref().map(|recipe| match recipe.saved {
            true => "; the recipe was saved",
            false if recipe.finished_by_model => "; the model finished it, and no recipe was saved",
            false => "",
        });
        let recipe = recipe.unwrap_or_default();
        // On a terminal, the bar stands for the rows that simply worked.
        if self.0.is_hidden() || outcome.code != Code::Done || !recipe.is_empty() {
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
        self.0.inc(1);
    }

    fn on_recipe(&self, needs_model: &[String]) {
        if needs_model.is_empty() {
            self.tell("recipe  runs with no model");
        }
        needs_model.iter().for_each(|case| self.tell(&format!("recipe  needs a model: {case}")));
    }

    fn recorder(&self) -> Option<Box<dyn Recorder>> {
        Some(Box::new(self.clone()))
    }

    fn approver(&self) -> Option<Box<dyn Approver>> {
        Some(Box::new(BehindBar { terminal: Terminal::if_present()?, bar: self.0.clone() }))
    }
}

/// Of a goal's log, a batch shows only the warnings.
#[async_trait::async_trait]
impl Recorder for RowProgress {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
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
