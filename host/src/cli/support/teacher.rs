//! The person at the terminal, as the teacher of a job.

use super::approval::ASKING;
use super::output::note;
use bucle_core::text::one_line;
use bucle_core::{Action, Event, NoteKind, Verb};
use bucle_os::{discard_typed, typed_line};
use bucle_runtime::{Rows, Teacher};
use futures_util::future::BoxFuture;
use std::time::Duration;

const MAX_ROWS_SHOWN: usize = 20;

pub struct TerminalTeacher {
    /// There is no recipe yet, which needs no saying.
    pub is_recording: bool,
}

impl Teacher for TerminalTeacher {
    fn teach(&self, why: &str, rows: &Rows) -> BoxFuture<'static, bool> {
        let mut lines = vec![match self.is_recording {
            true => "\nDo the job in the browser's window.".into(),
            false => format!("\nThis row needs you: {}\nFinish it in the browser's window.", one_line(why, 1000)),
        }];
        for row in rows.iter().take(MAX_ROWS_SHOWN) {
            lines.push(if lines.len() == 1 { "Use these values:" } else { "and then:" }.into());
            lines.extend(row.iter().map(|(name, value)| format!("  {name:<20} {}", one_line(value, 2000))));
        }
        lines.push(
            "Then press Enter here. Text that is selected then is the answer. To give up, type q first.\n".into(),
        );
        let is_recording = self.is_recording;
        Box::pin(async move {
            // The rows of a batch ask in turn.
            static TEACHING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
            let _turn = TEACHING.lock().await;
            if !is_recording {
                discard_typed();
            }
            note(lines.join("\n"));
            loop {
                // A policy's question gets the line that answers it.
                if let Some(line) = ASKING.try_lock().ok().and_then(|_turn| typed_line()) {
                    return !line.is_empty() && !line.trim().eq_ignore_ascii_case("q");
                }
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        })
    }
}

/// Prints each of the person's steps as it was understood, and what it sent.
#[derive(Clone, Default)]
pub struct LessonLines {
    is_shown: bool,
}

fn in_words(action: &Action) -> String {
    match (&action.verb, &action.target) {
        (Verb::Type { text: Some(text), .. }, Some(field)) => format!("type {text:?} into {field}"),
        (Verb::Type { secret: Some(name), .. }, Some(field)) => format!("type the secret {name} into {field}"),
        (Verb::Select { option, .. }, Some(list)) => format!("select {option:?} in {list}"),
        (Verb::Press { key, .. }, _) => format!("press {key}"),
        _ => action.to_string(),
    }
}

impl LessonLines {
    pub fn lines_for(&mut self, event: &Event) -> Vec<String> {
        let lines = match event {
            Event::Proposal { action, .. } => {
                self.is_shown = action.is_shown;
                Vec::from_iter(action.is_shown.then(|| format!("> {}", in_words(action))))
            }
            Event::Effect { effect, .. } if self.is_shown => {
                let notes = effect.notes.iter().filter(|note| note.kind != NoteKind::Other).map(|note| &note.message);
                let failure = effect.failure.iter().map(|failure| &failure.message);
                failure.chain(notes).map(|message| format!("  {message}")).collect()
            }
            _ => Vec::new(),
        };
        lines.iter().map(|line| format!("  {}", one_line(line, 600))).collect()
    }
}
