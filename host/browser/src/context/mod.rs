//! One run's share of a browser: its own cookies, tabs and network guard.

mod performing;

use super::act::Actor;
use super::connection::{Browser, Pausing};
use super::error::{BrowserError, Result};
use super::login::{self, Login};
use super::network::Transfer;
use super::observe::Observer;
use super::options::ContextOptions;
use super::screen::Screen;
use super::tabs::{Emulation, Tabs};
use bucle_core::files::blocking;
use bucle_core::{Answer, Code, Download, Ending, Limits, Question, Shot};
use bucle_guard::Proxy;
use std::{sync::Arc, time::Duration};
use tokio::time::timeout;
use url::Url;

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
