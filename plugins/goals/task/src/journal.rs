//! The history as the model reads it: the host's account of each step, with what the goal knows besides.

use bucle_sdk::Alert;
use bucle_sdk::prelude::*;
use bucle_sdk::run::Attempt;

/// Of older steps only the model's notes are shown, to keep the prompt's size level.
const STEPS_SHOWN: usize = 30;
/// In bytes. The notes are all that the model remembers of earlier pages, so none is cut short; the oldest drop out.
const MAX_NOTES: usize = 100_000;

#[derive(Default)]
struct Entry {
    observation: String,
    /// In place of the host's account, for a move that took no action in the browser.
    told_as: Option<String>,
    may_change_nothing: bool,
    remarks: Vec<String>,
}

#[derive(Default)]
pub struct Journal {
    /// Remarks on the start page.
    opening: Vec<String>,
    /// One for each step, the current one last.
    entries: Vec<Entry>,
    alerts: Vec<Alert>,
}

pub fn clip(text: &str, most: usize) -> String {
    text.char_indices()
        .nth(most)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// "Loading…" is announced like a warning, and is none.
pub fn alerts_of(page: &Page) -> Vec<Alert> {
    let mut alerts = page.alert_details();
    alerts.retain(|alert| !alert.text.ends_with('…') && !alert.text.ends_with("..."));
    alerts
}

fn tell(alert: &Alert) -> String {
    let when = match (alert.is_gone, alert.is_old) {
        (_, true) => "shown before the last action: ",
        (true, false) => "shown for a moment: ",
        (false, false) => "",
    };
    format!("on the page: {when}{}", alert.text)
}

impl Journal {
    /// Returns whether the page has an alert that it did not have before the last action.
    pub fn begin_step(&mut self, alerts: Vec<Alert>) -> bool {
        // A stack of toasts reads otherwise when one of them has gone.
        let is_known = |text: &str| {
            let is_rest_of = |old: &str| old.starts_with(&format!("{text} ")) || old.ends_with(&format!(" {text}"));
            self.alerts.iter().any(|old| !old.is_gone && (old.text == text || is_rest_of(&old.text)))
        };
        let news: Vec<_> = alerts.iter().filter(|alert| alert.is_gone || !is_known(&alert.text)).collect();
        let has_news = news.iter().any(|alert| !alert.is_old);
        let news: Vec<_> = news.into_iter().map(tell).collect();
        self.alerts = alerts;
        self.entries.last_mut().map_or(&mut self.opening, |last| &mut last.remarks).extend(news);
        self.entries.push(Entry::default());
        has_news
    }

    fn current(&mut self) -> &mut Entry {
        self.entries.last_mut().expect("a step has begun")
    }

    pub fn observe(&mut self, observation: String) {
        self.current().observation = observation;
    }

    pub fn tell_as(&mut self, line: String) {
        self.current().told_as = Some(line);
    }

    /// The current step has done its job even if the page stays as it is.
    pub fn allow_no_change(&mut self) {
        self.current().may_change_nothing = true;
    }

    pub fn remark_on_last(&mut self, remark: Option<String>) {
        self.entries
            .iter_mut()
            .nth_back(1)
            .map_or(&mut self.opening, |last| &mut last.remarks)
            .extend(remark);
    }

    pub fn history(&self) -> String {
        let attempts = run::history();
        let mut room = MAX_NOTES;
        let mut steps = Vec::new();
        for (index, (attempt, entry)) in attempts.iter().zip(&self.entries).enumerate().rev() {
            room = room.saturating_sub(entry.observation.len());
            let seen = match entry.observation.as_str() {
                "" => String::new(),
                _ if room == 0 => "(your notes no longer fit) ".into(),
                notes => format!("saw {}; ", Value::from(notes)),
            };
            if index + STEPS_SHOWN >= attempts.len() {
                steps.push(format!("{}. {seen}{}", index + 1, account(attempt, entry)));
            } else if room == 0 {
                steps.push(format!("(steps 1 to {} are left out)\n", index + 1));
                break;
            } else if !seen.is_empty() {
                steps.push(format!("{}. {seen}…\n", index + 1));
            }
        }
        if attempts.is_empty() {
            steps.push("(nothing yet)\n".into());
        }
        steps.extend(self.opening.iter().rev().map(|remark| format!("at the start, {remark}\n")));
        steps.into_iter().rev().collect()
    }
}

fn account(attempt: &Attempt, entry: &Entry) -> String {
    let summary = &attempt.summary;
    let has_more = !attempt.notes.is_empty() || !entry.remarks.is_empty();
    let mut text = match (&attempt.failure, &entry.told_as) {
        (_, Some(line)) => format!("{line}\n"),
        (Some(failure), _) => format!("{summary}: FAILED ({}): {}\n", failure.code, clip(&failure.message, 2000)),
        _ if has_more => format!("{summary}: performed\n"),
        _ if attempt.changed_page => format!("{summary}: ok\n"),
        _ if entry.may_change_nothing => format!("{summary}: it was so already\n"),
        _ => format!("{summary}: performed, but nothing on the page changed\n"),
    };
    for note in attempt.notes.iter().chain(&entry.remarks) {
        text += &format!("   {note}\n");
    }
    text
}
