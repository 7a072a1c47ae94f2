//! What a run's writes come to: for an action's effect, for `done`, and for the result.

use super::Ledger;
use super::ledger::Tracked;
use bucle_core::{Claims, Code, Note, NoteKind, Receipt, Write, WriteOutcome, Wrote};
use std::time::Duration;
use tokio::time::Instant;

/// How long after the last key a page may still save by itself.
const AUTOSAVE_TIME: Duration = Duration::from_secs(3);

/// Why a job is not done yet.
#[derive(Debug, PartialEq)]
pub enum Unfinished {
    /// The driver is told, and may put it right.
    SentBack(String),
    Stopped(Code, String),
}

fn note_on(write: &Write) -> Note {
    let mut told = match write.is_pending {
        true => format!("the write {} {} was sent, and has no answer yet", write.method, write.url),
        false => format!("the write {}", write.receipt()),
    };
    told.extend(write.redirect.iter().map(|to| format!(", a redirect to {to}")));
    if write.wrote == Wrote::Maybe && write.outcome != WriteOutcome::Answered {
        told += "; it may have been saved, so look before sending it again";
    }
    NoteKind::Write.note(told).about(write.number)
}

impl Ledger {
    pub fn writes(&self) -> Vec<Write> {
        self.writes.iter().map(|it| it.write.clone()).collect()
    }

    pub fn is_pending(&self, number: u32) -> bool {
        self.writes.iter().any(|it| it.write.number == number && it.write.is_pending)
    }

    /// The writes that have left or ended since this was last asked.
    pub fn take_news(&mut self) -> (Vec<Receipt>, Vec<Note>) {
        const MAX_TOLD: usize = 10;
        let untold = self
            .writes
            .iter_mut()
            .filter_map(|it| (!std::mem::replace(&mut it.is_told, true)).then_some(it));
        let mut news: Vec<_> = untold.map(|it| &it.write).collect();
        // Among many, those that went wrong must not be the ones that are left out.
        if news.len() > MAX_TOLD {
            news.sort_by_key(|write| write.outcome == WriteOutcome::Answered);
        }
        news.into_iter().take(MAX_TOLD).map(|write| (write.receipt(), note_on(write))).unzip()
    }

    pub fn apply(&mut self, claims: &Claims) {
        for (number, is_certain) in &claims.rejected {
            let is_it = |it: &&mut Tracked| it.write.number == *number && it.write.outcome == WriteOutcome::Answered;
            if let Some(Tracked { write, .. }) = self.writes.iter_mut().find(is_it) {
                write.outcome = WriteOutcome::Failed;
                write.wrote = if *is_certain { Wrote::No } else { Wrote::Maybe };
            }
        }
        if claims.forbids_repeats {
            self.writes.iter_mut().for_each(|it| it.is_protected = true);
        }
    }

    /// Whether this step's action counts as a write, should no request show one.
    pub fn assume_write(&mut self, is_performed: bool) {
        let _ = if is_performed { self.assumed.insert(self.step) } else { self.assumed.remove(&self.step) };
    }

    pub fn wrote(&self) -> Wrote {
        let of_write = |it: &Tracked| match it.is_prompted || it.write.is_form || !it.write.carries.is_empty() {
            true => it.write.wrote,
            // It may be the page's own, on a timer.
            false => it.write.wrote.min(Wrote::Maybe),
        };
        let is_shown = |step: &u32| self.writes.iter().any(|it| it.write.step >= *step && !it.write.carries.is_empty());
        let assumed = (!self.assumed.iter().all(is_shown)).then_some(Wrote::Maybe);
        self.writes
            .iter()
            .map(of_write)
            .chain(self.unlisted)
            .chain(assumed)
            .max()
            .unwrap_or(Wrote::No)
    }

    /// Until when a write is worth waiting for: one that is under way, or the autosave of what was typed last.
    pub fn busy_until(&self, patience: Duration) -> Option<Instant> {
        let answers = self.writes.iter().filter(|it| it.write.is_pending).map(|it| it.sent_at + patience);
        let autosave = self.unsent.as_ref().map(|(_, typed_at)| *typed_at + AUTOSAVE_TIME);
        answers.chain(autosave).max().filter(|until| *until > Instant::now())
    }

    /// Those that have waited this long count as unanswered, unless their answer still comes.
    pub fn give_up_on_answers(&mut self, patience: Duration) {
        let is_late = |it: &&Tracked| it.write.is_pending && it.sent_at.elapsed() >= patience;
        for number in Vec::from_iter(self.writes.iter().filter(is_late).map(|it| it.write.number)) {
            self.on_unanswered(number);
        }
    }

    /// A later write makes it good if it went to the same place, or has all its values.
    fn is_outstanding(&self, failed: &Write) -> bool {
        let makes_good = |later: &Write| {
            let has_values = failed.carries.iter().all(|it| later.carries.iter().any(|own| own.value == it.value));
            let is_same = (&later.method, &later.url) == (&failed.method, &failed.url);
            is_same && later.operation == failed.operation || has_values && !failed.carries.is_empty()
        };
        let is_later = |it: &&Write| it.outcome == WriteOutcome::Answered && it.number > failed.number;
        let is_in_vain = failed.outcome == WriteOutcome::Held && failed.carries.is_empty();
        let mut later = self.writes.iter().map(|it| &it.write).filter(is_later);
        failed.outcome != WriteOutcome::Answered && !is_in_vain && !later.any(makes_good)
    }

    /// To be called for each `done`, once nothing is under way.
    pub fn objection(&mut self) -> Option<Unfinished> {
        let outstanding: Vec<_> =
            (0..self.writes.len()).filter(|at| self.is_outstanding(&self.writes[*at].write)).collect();
        let last = self.writes[*outstanding.last()?].write.clone();
        let unheard = outstanding.iter().rfind(|at| !self.writes[**at].was_objected);
        if let Some(failed) = unheard.map(|at| note_on(&self.writes[*at].write)) {
            outstanding.iter().for_each(|at| self.writes[*at].was_objected = true);
            return Some(Unfinished::SentBack(format!("the job does not seem to be done: {failed}")));
        }
        let has_values = self.writes.iter().any(|it| !it.write.carries.is_empty());
        let mut deciding = self
            .writes
            .iter()
            .filter(|it| !has_values || !it.write.carries.is_empty())
            .map(|it| &it.write);
        if deciding.clone().any(|write| write.outcome == WriteOutcome::Answered) {
            return None;
        }
        let telling = deciding.rfind(|write| write.outcome != WriteOutcome::Held).unwrap_or(&last);
        let code = match telling.outcome {
            WriteOutcome::Unanswered => Code::Unconfirmed,
            WriteOutcome::Held => Code::GaveUp,
            _ => Code::Rejected,
        };
        Some(Unfinished::Stopped(code, format!("the goal said done, but {}", telling.receipt())))
    }

    /// What was entered on the way to a password, the password included. None if the run gave no password.
    pub fn sign_in_texts(&self) -> Option<&[String]> {
        self.sign_in_texts.as_deref()
    }

    /// Whether a text has something that the run entered, other than to sign in.
    pub fn is_entered_in(&self, text: &str) -> bool {
        let content = super::values::Comparable::of(&percent_encoding::percent_decode_str(text).decode_utf8_lossy());
        let is_for_sign_in = |text: &String| self.sign_in_texts.iter().flatten().any(|it| it == text);
        let mut data = self
            .entered
            .iter()
            .map(|(_, it)| it)
            .filter(|it| !it.is_hidden && !it.has_signed_in && !is_for_sign_in(&it.text));
        data.any(|it| it.comparable.is_distinctive() && it.comparable.is_in(&content))
    }
}
