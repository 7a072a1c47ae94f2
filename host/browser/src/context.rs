//! One run's share of a browser: its own cookies, tabs and network guard.

use super::act::Actor;
use super::connection::{Browser, Pausing};
use super::error::{BrowserError, Result};
use super::lesson;
use super::login::{self, Login};
use super::network::Transfer;
use super::observe::Observer;
use super::options::ContextOptions;
use super::screen::Screen;
use super::tabs::{Emulation, Tabs};
use bucle_core::files::blocking;
use bucle_core::text::clip;
use bucle_core::{
    Action, Answer, BLOCKED_BY_DIALOG, Code, Download, Effect, Ending, Failure, FailureCode, Fix, Limits, Message,
    Note, NoteKind, Question, Shot, Verb,
};
use bucle_guard::{Proxy, Unfinished};
use std::{path::PathBuf, sync::Arc, time::Duration};
use tokio::time::timeout;
use url::Url;

const MAX_NOTE: usize = 1000;
const MAX_FAILURE: usize = 2000;
const MAX_ARRIVING_TOLD: usize = 10;

pub struct Context {
    tabs: Arc<Tabs>,
    observer: Observer,
    actor: Actor,
    is_closed: bool,
    /// Dropped before the pausing ends, so that what is still held then has no way out.
    proxies: Vec<Proxy>,
    _pausing: Option<Pausing>,
    browser: Arc<Browser>,
}

fn can_open_link_in_new_tab(verb: &Verb) -> bool {
    match verb {
        Verb::Click { keys, middle, .. } => keys.is_some() || *middle,
        Verb::DoubleClick { keys, .. } => keys.is_some(),
        Verb::Press { key, .. } => key.contains('+'),
        _ => false,
    }
}

/// A frozen browser looks like a slow site or a spinning page, until it is asked itself.
async fn blame(browser: &Browser, error: BrowserError, limits: &Limits) -> BrowserError {
    if !error.is_timeout() {
        return error;
    }
    browser.mark_suspect();
    browser.check_responsive(limits).await.map_or_else(BrowserError::Lost, |()| error)
}

impl Context {
    pub async fn open(browser: Arc<Browser>, options: ContextOptions) -> Result<Self, Ending> {
        if !browser.is_local() && options.is_strict() {
            browser.make.check_for_strict_run()?;
        }
        let limits = options.limits.clone();
        let shared = browser.clone();
        let opening = async {
            let _pausing = match browser.is_local() {
                true => Some(Pausing::start(&browser.connection, options.gate.is_some()).await?),
                false => None,
            };
            let (tabs, proxies, kept) = Tabs::create(&browser, options).await?;
            let observer = Observer::new(tabs.clone());
            let context =
                Self { tabs, observer, actor: Actor::default(), is_closed: false, proxies, _pausing, browser };
            context.tabs.open_first_tab(kept).await?;
            context.tabs.options.screen.iter().for_each(|screen| screen.attach(&context.tabs));
            let unknown_zone = context.tabs.unknown_timezone().await?.map(str::to_owned);
            Ok((context, unknown_zone))
        };
        let opened = timeout(limits.load_timeout.0, opening).await;
        match opened.unwrap_or(Err(BrowserError::Unresponsive)) {
            Err(error) => Err(blame(&shared, error, &limits).await.ending(&limits)),
            Ok((_, Some(zone))) => {
                Err(Code::Invalid.because(format!("there is no time zone {zone}; name one like Europe/Berlin")))
            }
            Ok((context, None)) => Ok(context),
        }
    }

    /// The cookies of these sites and the storage of these origins, from the context that the browser's person uses.
    pub async fn borrow_login(browser: Arc<Browser>, options: &ContextOptions, sites: &[Url]) -> Result<Login, Ending> {
        let _turn = browser.borrowing.lock().await;
        let options = ContextOptions {
            use_default_context: true,
            gate: None,
            judges_requests: false,
            downloads: None,
            teaching: None,
            screen: None,
            spares: None,
            ..options.clone()
        };
        let context = Self::open(browser.clone(), options).await?;
        let login = context.or_end(login::borrow(&context.tabs, sites).await).await;
        context.close().await;
        login
    }

    async fn or_end<T>(&self, result: Result<T>) -> Result<T, Ending> {
        let error = match result {
            Ok(value) => return Ok(value),
            Err(error) => blame(&self.browser, error, self.tabs.limits()).await,
        };
        let too_large = self.tabs.blame_size().filter(|_| matches!(error, BrowserError::Unresponsive));
        Err(too_large.map_or(error, BrowserError::Lost).ending(self.tabs.limits()))
    }

    pub fn network_guard(&self) -> &'static str {
        match (self.tabs.has_proxy, self.tabs.has_allowlist()) {
            (true, _) => "proxy",
            (false, true) => "allowlist",
            (false, false) => "interception",
        }
    }

    pub fn url(&self) -> Option<String> {
        self.tabs.url()
    }

    pub async fn load_login(&self, login: &Login) -> Result<(), Ending> {
        self.or_end(login::load(&self.tabs, login).await).await
    }

    /// Leaves the page: call it last.
    pub async fn save_login(&self) -> Result<Login, Ending> {
        self.tabs.options.screen.iter().for_each(Screen::detach);
        self.or_end(login::save(&self.tabs).await).await
    }

    /// The login for the next row of a batch, where this one began with `earlier`. Leaves the page: call it last.
    pub async fn login_to_hand_on(&self, earlier: &Login) -> Result<Login, Ending> {
        self.or_end(login::to_hand_on(&self.tabs, earlier).await).await
    }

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

    /// Returns once the page has adapted to it.
    pub async fn emulate(&mut self, emulation: Emulation) -> Result<(), Ending> {
        let emulating = async {
            self.tabs.emulate(emulation).await?;
            self.tabs.start_settling();
            self.observer.reader.forget();
            self.observer.settle_after_action(false).await
        };
        match emulating.await {
            Err(BrowserError::Failed(_) | BrowserError::Dialog) => Ok(()),
            emulated => self.or_end(emulated).await,
        }
    }

    pub fn begin_step(&mut self) {
        self.observer.begin_step();
    }

    pub async fn answer(&mut self, question: &Question) -> Result<Answer, Ending> {
        let answer = self.observer.answer(question).await;
        self.or_end(answer).await
    }

    /// With the page's own words as they are, even those that spell a secret. Fields that hold one stay hidden.
    pub async fn answer_unmasked(&mut self, question: &Question) -> Result<Answer, Ending> {
        let answer = self.observer.answer_unmasked(question).await;
        self.or_end(answer).await
    }

    /// A PNG in base64, as browsers send it and models take it. None while a dialog is open.
    pub async fn screenshot(&mut self, shot: Shot) -> Result<Option<String>, Ending> {
        match self.observer.screenshot(shot).await {
            Err(BrowserError::Dialog) => Ok(None),
            Err(BrowserError::Refused(why)) => {
                Err(Code::Browser.because(format!("no screenshot could be taken: {why}")))
            }
            taken => self.or_end(taken).await.map(Some),
        }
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
        let is_input = action.verb.is_input();
        if action.claims.is_write || is_input && self.tabs.can_write_unheld() {
            self.tabs.store_write_ahead().await.map_err(BrowserError::Failed)?;
        }
        if action.claims.download_name.is_some() || !matches!(action.verb, Verb::Wait { .. }) {
            self.tabs.state().downloads.next_name.clone_from(&action.claims.download_name);
        }
        self.tabs.ledger().assume_write(action.claims.is_write);
        self.tabs.ledger().begin_action(is_input);
        if action.is_shown {
            return lesson::follow(&self.observer, action).await;
        }
        self.tabs.state().begin_action(matches!(action.verb, Verb::Wait { .. }));
        self.tabs.state().ownership.may_open_tab = can_open_link_in_new_tab(&action.verb);
        let mark = self.tabs.mark_for_idleness(&action.verb);
        let acted = self.actor.act(&self.observer, action).await;
        if matches!(&acted, Err(BrowserError::Failed(failure)) if failure.code != FailureCode::LoadFailed) {
            self.tabs.ledger().assume_write(false);
        }
        self.tabs.start_settling();
        mark.into_iter().for_each(|mark| self.tabs.watch_for_idleness(mark));
        if !matches!(action.verb, Verb::Scroll { .. } | Verb::Wait { .. }) {
            self.observer.reader.note_input();
        }
        if matches!(acted, Err(BrowserError::Lost(_) | BrowserError::Unresponsive)) {
            return acted;
        }
        let settled = self.observer.settle_after_action(matches!(action.verb, Verb::Scroll { .. })).await;
        acted.and(settled)?;
        self.actor.check_effect(&self.observer, action).await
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

    /// Makes sure that nothing which a page sends from here on gets out unjudged.
    async fn cut_off(&mut self) {
        if !self.tabs.has_proxy {
            self.tabs.leave_pages().await;
        }
        for proxy in self.proxies.drain(..) {
            proxy.stop().await;
        }
    }

    /// Waits a moment for the browser to close the tabs, unless the browser is about to end anyway.
    /// Returns all that the run has downloaded.
    pub async fn close(mut self) -> Vec<Download> {
        let is_handed_on = match self.tabs.options.spares.as_ref().filter(|_| self.tabs.can_be_reused()) {
            Some(spares) => self.tabs.hand_on(&self.browser, std::mem::take(&mut self.proxies), spares).await,
            None => false,
        };
        if self.tabs.options.gate.is_some() {
            self.cut_off().await;
        }
        self.is_closed = true;
        self.tabs.ledger().give_up_on_answers(Duration::ZERO);
        let disposed = futures_util::future::join_all(if is_handed_on { Vec::new() } else { self.tabs.dispose() });
        if !self.browser.is_local() || Arc::strong_count(&self.browser) > 1 {
            let closing = async {
                disposed.await;
                self.tabs.confirm_closed().await;
            };
            let _ = timeout(Duration::from_secs(2), closing).await;
        }
        let mut kept = std::mem::take(&mut self.tabs.state().downloads.kept);
        let transfers = self.tabs.state().downloads.take_all();
        blocking(move || {
            // This may end the browser, which must have stopped writing before its files are put away.
            drop(self);
            kept.extend(transfers.into_iter().flat_map(Transfer::put_away));
            kept
        })
        .await
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.tabs.options.screen.iter().for_each(Screen::detach);
        // Its tasks hold the tabs.
        self.tabs.state().lesson = None;
        if !self.is_closed {
            drop(self.tabs.dispose());
        }
    }
}
