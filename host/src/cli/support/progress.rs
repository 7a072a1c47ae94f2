//! A run's progress on standard error: a line per event, and on a terminal a spinner for what is under way.

use super::output::note;
use bucle_core::files::blocking;
use bucle_core::text::one_line;
use bucle_core::{Ending, Entry, Event, Verdict};
use bucle_runtime::session::Recorder;
use indicatif::{ProgressBar, ProgressStyle};
use std::{io::IsTerminal, time::Duration};

#[derive(Default)]
pub struct ProgressLines {
    spinner: Option<ProgressBar>,
    records: u64,
}

impl ProgressLines {
    async fn print(&self, step: u32, texts: Vec<String>) {
        let label = if step == 0 { "start".into() } else { format!("step {step}") };
        let lines: Vec<_> = texts.iter().map(|text| format!("{label:<8}{}", one_line(text, 600))).collect();
        let spinner = self.spinner.clone().unwrap_or_else(ProgressBar::hidden);
        blocking(move || spinner.suspend(|| note(lines.join("\n")))).await;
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
        if let Some(spinner) = self.spinner.take() {
            spinner.finish_and_clear();
        }
    }
}

/// Text of a plugin's, the model's or the page's always follows words of the host's, so that it cannot pass for them.
fn lines_for(event: &Event) -> Vec<String> {
    match event {
        Event::Log { plugin, text } => text.lines().map(|line| format!("[{plugin}] {line}")).collect(),
        Event::Rejection { why } => vec![format!("! reply rejected: {why}")],
        Event::Proposal { action, summary } if action.reason.is_empty() => vec![format!("> {summary}")],
        Event::Proposal { action, summary } => vec![format!("> {summary}: {}", action.reason)],
        Event::Verdict { policy, monitor, verdict, topic, .. } if *verdict != Verdict::Allow => {
            let about = topic.as_ref().map(|topic| format!("on {}, ", topic.summary)).unwrap_or_default();
            vec![format!("{about}{policy} {} {verdict}", if *monitor { "would say" } else { "says" })]
        }
        Event::Effect { effect, .. } => {
            let failure = effect.failure.iter().map(|failure| format!("! {}: {}", failure.code, failure.message));
            failure.chain(effect.notes.iter().map(|note| format!("- {note}"))).collect()
        }
        _ => Vec::new(),
    }
}

#[async_trait::async_trait]
impl Recorder for ProgressLines {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        match entry.event {
            Event::Start(_) => self.show("opening the page"),
            Event::Step => self.show("looking at the page"),
            Event::Prompt { .. } => self.show("asking the model"),
            Event::Intent => self.show("acting"),
            Event::Record { .. } => self.records += 1,
            Event::Escalation { .. } | Event::End { .. } => self.hide(),
            _ => {}
        }
        let lines = lines_for(&entry.event);
        if !lines.is_empty() && !entry.is_withheld {
            self.print(entry.step, lines).await;
        }
        Ok(())
    }
}
