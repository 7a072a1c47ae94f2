//! A run's progress on standard error: a line per event, and on a terminal a spinner for what is under way.

use super::output::note;
use crate::domain::{Ending, Event, Verdict};
use crate::run::{Entry, Recorder};
use crate::text::one_line;
use indicatif::{ProgressBar, ProgressStyle};
use std::{io::IsTerminal, time::Duration};

#[derive(Default)]
pub struct Progress {
    spinner: Option<ProgressBar>,
    records: u64,
}

impl Progress {
    fn print(&self, step: u32, text: &str) {
        let line =
            format!("{:<8}{}", if step == 0 { "start".into() } else { format!("step {step}") }, one_line(text, 600));
        match &self.spinner {
            Some(spinner) => spinner.suspend(|| note(line)),
            None => note(line),
        }
    }

    fn show(&mut self, activity: &str) {
        if !std::io::stderr().is_terminal() {
            return;
        }
        let spinner = self.spinner.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed:>4}  {wide_msg}")
                .unwrap_or_else(|_| ProgressStyle::default_spinner());
            let spinner = ProgressBar::new_spinner().with_style(style);
            spinner.enable_steady_tick(Duration::from_millis(100));
            spinner
        });
        let records = if self.records > 0 { format!(" ({} records)", self.records) } else { String::new() };
        spinner.set_message(format!("{activity}{records}"));
    }

    fn hide(&mut self) {
        self.spinner.take().into_iter().for_each(|spinner| spinner.finish_and_clear());
    }
}

#[async_trait::async_trait]
impl Recorder for Progress {
    async fn record(&mut self, &Entry { step, ref event, .. }: &Entry) -> Result<(), Ending> {
        match event {
            Event::Start(_) => self.show("opening the page"),
            Event::Step => self.show("looking at the page"),
            Event::Prompt { .. } => self.show("asking the model"),
            Event::Intent => self.show("acting"),
            Event::Record { .. } => self.records += 1,
            Event::Log { text, .. } => text.lines().for_each(|line| self.print(step, line)),
            Event::Rejection { why } => self.print(step, &format!("! {why}")),
            Event::Proposal { action, summary } if action.reason.is_empty() => {
                self.print(step, &format!("> {summary}"))
            }
            Event::Proposal { action, summary } => self.print(step, &format!("> {summary}: {}", action.reason)),
            Event::Verdict { policy, monitor, verdict, .. } if *verdict != Verdict::Allow => {
                self.print(step, &format!("{policy} {} {verdict}", if *monitor { "would say" } else { "says" }));
            }
            Event::Effect { effect, .. } => {
                effect
                    .failure
                    .iter()
                    .for_each(|failure| self.print(step, &format!("! {}: {}", failure.code, failure.message)));
                effect.notes.iter().for_each(|note| self.print(step, note));
            }
            Event::Escalation { .. } | Event::End { .. } => self.hide(),
            _ => {}
        }
        Ok(())
    }
}
