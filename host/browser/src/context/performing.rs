//! Performs an action, waits for what it started, and tells its effect.

use super::{Context, blame};
use crate::error::{BrowserError, Result};
use crate::lesson;
use crate::network::Transfer;
use bucle_core::files::blocking;
use bucle_core::text::clip;
use bucle_core::{
    Action, BLOCKED_BY_DIALOG, Code, Effect, Ending, Failure, FailureCode, Fix, Message, Note, NoteKind, Verb,
};
use bucle_guard::Unfinished;
use std::path::PathBuf;
use url::Url;

const MAX_NOTE: usize = 1000;
const MAX_FAILURE: usize = 2000;
const MAX_ARRIVING_TOLD: usize = 10;

fn can_open_link_in_new_tab(verb: &Verb) -> bool {
    match verb {
        Verb::Click { keys, middle, .. } => keys.is_some() || *middle,
        Verb::DoubleClick { keys, .. } => keys.is_some(),
        Verb::Press { key, .. } => key.contains('+'),
        _ => false,
    }
}

impl Context {
    pub async fn open_start_page(&mut self, url: &Url) -> Result<Effect, Ending> {
        let mut effect = self.perform(&Verb::Navigate { url: url.to_string(), in_new_tab: false }.into()).await?;
        // `back` must not lead to a stub, or to an earlier row's pages.
        if self.tabs.options.spares.is_some() {
            self.tabs.forget_history();
        }
        match effect.failure.take() {
            // The page may have tried to leave after it loaded.
            Some(failure) if failure.code.is_refusal() && self.url().is_some() => {
                effect.notes.push(NoteKind::RequestBlocked.note(failure.message));
            }
            Some(failure) => {
                // A request for a password, or a cookie that has expired, is told only in a note.
                let failure_text = failure.message.text.clone();
                let mut why = failure.message.after("the start page did not open: ");
                for note in effect
                    .notes
                    .into_iter()
                    .map(|note| note.message)
                    .filter(|note| !failure_text.contains(&note.text))
                {
                    why.text += &format!("; {note}");
                    why.fix = why.fix.or(note.fix);
                }
                return Err(Code::Browser.because(why));
            }
            None => {}
        }
        Ok(effect)
    }

    /// Performs an action once, and waits for what it started.
    pub async fn perform(&mut self, action: &Action) -> Result<Effect, Ending> {
        let tab_before = self.tabs.state().current;
        let acted = self.act_and_settle(action).await;
        self.tabs.ledger().end_action();
        let acted = match acted {
            Err(error @ BrowserError::Failed(_)) => Err(blame(&self.browser, error, self.tabs.limits()).await),
            other => other,
        };
        let failure = match acted {
            Ok(()) => None,
            Err(BrowserError::Failed(failure)) => Some(failure),
            Err(BrowserError::Dialog) => Some(Failure::new(FailureCode::DialogOpen, BLOCKED_BY_DIALOG)),
            Err(BrowserError::Refused(why)) => {
                Some(Failure::new(FailureCode::PageChanged, format!("the page changed meanwhile ({why})")))
            }
            Err(error) => return self.or_end(Err(error)).await,
        };
        let mut failure = self.tabs.take_load_failure().or(failure);
        if let Some(Failure { message, .. }) = &mut failure
            && message.text.contains("ERR_CERT_AUTHORITY_INVALID")
        {
            message.fix = Some(Fix::TrustCertificate);
        }
        let mut notes = self.tabs.state().take_notes();
        if !action.is_shown && self.tabs.state().file_chooser.take().is_some() {
            let advice =
                "a file chooser opened and was closed again; to give it a file, use upload on the same element";
            notes.push(NoteKind::FileChooser.note(advice));
        }
        notes.extend(self.put_away_downloads().await);
        for name in self.tabs.state().downloads.in_progress().into_iter().take(MAX_ARRIVING_TOLD) {
            notes.push(NoteKind::DownloadPending.note(format!("{name:?} is still downloading")).about(name));
        }
        let tab_now = self.tabs.state().current;
        if tab_now != tab_before && !matches!(action.verb, Verb::SwitchTab { .. }) {
            notes.push(NoteKind::Tab.note(format!("tab {tab_now} is now the current one")).about(tab_now));
        }
        Ok(self.effect(failure, notes))
    }

    async fn act_and_settle(&mut self, action: &Action) -> Result<()> {
        if !action.is_shown {
            lesson::end(&self.tabs);
        }
        if let Verb::HandOver { why, teach: true } = &action.verb {
            lesson::begin(&self.tabs, why);
            return Ok(());
        }
        self.tabs.wait_out_debounce(&action.verb).await;
        self.tabs.make_up_for_quiet(action).await?;
        let is_input = action.verb.is_input();
        if action.claims.is_write || is_input && self.tabs.can_write_unheld() {
            self.tabs.store_write_ahead().await.map_err(BrowserError::Failed)?;
        }
        if action.claims.download_name.is_some() || !matches!(action.verb, Verb::Wait { .. }) {
            self.tabs.state().downloads.next_name.clone_from(&action.claims.download_name);
        }
        self.tabs.ledger().assume_write(action.claims.is_write);
        self.tabs.ledger().begin_action(is_input);
        if is_input {
            self.tabs.ledger().require(&action.claims.required);
        }
        if action.is_shown {
            return lesson::follow(&self.observer, action).await;
        }
        self.tabs.state().begin_action(matches!(action.verb, Verb::Wait { .. }));
        self.tabs.state().ownership.may_open_tab = can_open_link_in_new_tab(&action.verb);
        let mark = self.tabs.mark_for_idleness(action);
        let acted = self.actor.act(&self.observer, action).await;
        if matches!(&acted, Err(BrowserError::Failed(failure)) if failure.code != FailureCode::LoadFailed) {
            self.tabs.ledger().assume_write(false);
        }
        if acted.is_ok() && self.is_typed_for_script(action) {
            self.tabs.expect_debounce();
        }
        self.tabs.start_settling();
        if action.defers_quiet && acted.is_ok() {
            self.tabs.defer_quiet();
        }
        mark.into_iter().for_each(|mark| self.tabs.watch_for_idleness(mark));
        match action.verb {
            Verb::Scroll { .. } | Verb::Wait { .. } => {}
            Verb::Type { .. } | Verb::Navigate { .. } => self.observer.reader.forget(),
            _ => self.observer.reader.note_input(),
        }
        if matches!(acted, Err(BrowserError::Lost(_) | BrowserError::Unresponsive)) {
            return acted;
        }
        let settled = self.observer.settle_after_action(matches!(action.verb, Verb::Scroll { .. })).await;
        acted.and(settled)?;
        self.actor.check_effect(&self.observer, action).await
    }

    fn is_typed_for_script(&self, action: &Action) -> bool {
        let Verb::Type { .. } = action.verb else { return false };
        let view = self.observer.seen();
        let field = action.subject().and_then(|field| view.by_id(field.id));
        !field.is_some_and(|field| view.is_sent_by_form(field))
    }

    /// Waits for what a run must not end without. Returns the effect to tell the driver, if some of that failed.
    pub async fn finish_work(&self) -> Result<Option<Effect>, Ending> {
        self.tabs.wait_for_writes(self.tabs.limits().timeout.0).await;
        self.tabs.finish_downloads().await;
        let mut notes = self.put_away_downloads().await;
        if let Some(failed) = notes.iter().rposition(|note| note.kind == NoteKind::DownloadFailed) {
            let why = notes.remove(failed).message.after("the job is not done: ");
            return Ok(Some(self.effect(Some(Failure::new(FailureCode::LoadFailed, why)), notes)));
        }
        let objection = self.tabs.ledger().objection();
        match objection {
            None => Ok(None),
            Some(Unfinished::SentBack(why)) => {
                Ok(Some(self.effect(Some(Failure::new(FailureCode::WriteFailed, why)), notes)))
            }
            Some(Unfinished::Stopped(code, why)) => Err(code.because(why)),
        }
    }

    /// Tells of each download that has ended.
    async fn put_away_downloads(&self) -> Vec<Note> {
        let ended = self.tabs.state().downloads.take_ended();
        if ended.is_empty() {
            return Vec::new();
        }
        let mut notes = Vec::new();
        for put_away in blocking(move || ended.into_iter().map(Transfer::put_away).collect::<Vec<_>>()).await {
            match put_away {
                Ok(file) => {
                    let offer = if self.tabs.options.reuse_downloads { ", which can be uploaded" } else { "" };
                    let told = format!("downloaded {:?} ({} bytes){offer}", file.name, file.bytes);
                    notes.push(NoteKind::Download.note(told).about(&file.name));
                    self.tabs.state().downloads.kept.push(file);
                }
                Err(why) => notes.push(NoteKind::DownloadFailed.note(why)),
            }
        }
        notes
    }

    pub fn download_named(&self, name: &str) -> Result<PathBuf, Message> {
        let downloads = &self.tabs.state().downloads;
        downloads.path_of(name).ok_or_else(|| {
            let names: Vec<_> = downloads.kept.iter().rev().take(20).map(|file| &file.name).collect();
            format!("no download is called {:?}; the run has {names:?}", clip(name, 100)).into()
        })
    }

    fn effect(&self, failure: Option<Failure>, mut notes: Vec<Note>) -> Effect {
        let (writes, of_writes) = self.tabs.ledger().take_news();
        notes.extend(of_writes);
        let mut effect = Effect { failure, notes, writes };
        // Masking comes first, since a secret that was cut would no longer be recognised.
        self.tabs.options.secrets.masker.mask_effect(&mut effect);
        for note in &mut effect.notes {
            note.message.text = clip(&note.message.text, MAX_NOTE);
            note.subject = clip(&note.subject, MAX_NOTE);
        }
        if let Some(failure) = &mut effect.failure {
            failure.message.text = clip(&failure.message.text, MAX_FAILURE);
        }
        effect
    }
}
