//! A browser that runs can open contexts in.

use super::cdp::{BROWSER, Connection, auto_attach};
use super::launch::{self, LaunchOptions};
use super::own_chrome::OwnChrome;
use super::remote::{self, Endpoint};
use crate::error::BrowserError;
use bucle_core::files::blocking;
use bucle_core::{Code, Ending, Limit, Limits, Message};
use chromiumoxide::cdp::browser_protocol::browser::GetVersionParams;
use chromiumoxide::cdp::browser_protocol::system_info::GetProcessInfoParams;
use serde::Deserialize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// Older ones lack commands that the guards rely on.
const OLDEST_VERSION: u32 = 120;
const FIRST_WITH_ALLOWLIST: u32 = 152;

/// Where a browser comes from.
#[derive(Clone)]
pub enum BrowserSource {
    Launch(LaunchOptions),
    Remote(Endpoint),
    Own(OwnChrome),
}

impl BrowserSource {
    /// A browser for one run, started when it is first waited for.
    pub fn supply(self, limits: &Limits) -> BrowserSupply {
        let limits = limits.clone();
        Box::pin(async move { Browser::start(&self, &limits).await.map(Arc::new) })
    }
}

pub type BrowserSupply = futures_util::future::BoxFuture<'static, Result<Arc<Browser>, Ending>>;

/// What a browser says of itself. A provider's may say nothing.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BrowserVersion {
    /// As in `HeadlessChrome/156.0.8078.73`.
    pub product: String,
    pub user_agent: String,
}

impl BrowserVersion {
    fn number(&self) -> Option<u32> {
        self.product.split_once("Chrome/")?.1.split('.').next()?.parse().ok()
    }

    pub(crate) fn has_allowlist(&self) -> bool {
        self.number().is_some_and(|version| version >= FIRST_WITH_ALLOWLIST)
    }

    /// For a remote browser, in a run that counts on nothing getting past its guard.
    pub(crate) fn check_for_strict_run(&self) -> Result<(), Ending> {
        if self.has_allowlist() {
            return Ok(());
        }
        Err(Code::Browser.because(format!(
            "a strict network, a permit, a rehearsal or a policy on requests needs Chromium {FIRST_WITH_ALLOWLIST} or \
             later in a remote browser, and this one calls itself {:?}; update it, or let Bucle launch one",
            bucle_core::text::one_line(&self.product, 100)
        )))
    }

    fn check(&self) -> Result<(), Ending> {
        if self.number().is_none_or(|version| version >= OLDEST_VERSION) {
            return Ok(());
        }
        let product = bucle_core::text::one_line(&self.product, 100);
        Err(Code::Browser.because(format!("{product} is too old; update it to version {OLDEST_VERSION} or later")))
    }
}

/// One that was launched ends when this is dropped, which takes a moment.
pub struct Browser {
    pub(crate) connection: Connection,
    pub make: BrowserVersion,
    process: Option<launch::Process>,
    /// Set for the browser that a person has open on this machine: its process.
    own_process: Option<u32>,
    /// One context at a time looks into that person's.
    pub(crate) borrowing: tokio::sync::Mutex<()>,
    /// A wait on it has timed out, which may be the doing of one of its processes. It gets no new runs.
    is_suspect: AtomicBool,
    /// When its provider ends it.
    expires_at: Option<Instant>,
}

impl Browser {
    pub async fn start(source: &BrowserSource, limits: &Limits) -> Result<Self, Ending> {
        let (patience, limit, lack) = match source {
            BrowserSource::Own(_) => {
                (limits.approval_timeout, Limit::ApprovalTimeout, "nobody chose Allow in your browser")
            }
            _ => (limits.load_timeout, Limit::LoadTimeout, "the browser did not answer"),
        };
        let started = tokio::time::timeout(patience.0, Self::connect(source, limits)).await;
        started.unwrap_or_else(|_| {
            Err(Code::Browser.because(Message::at_limit(format!("{lack} within {patience}"), limit)))
        })
    }

    async fn connect(source: &BrowserSource, limits: &Limits) -> Result<Self, Ending> {
        let started_at = Instant::now();
        let lifetime = if let BrowserSource::Remote(endpoint) = source { endpoint.lifetime() } else { None };
        let reached = match source {
            BrowserSource::Launch(options) => {
                let options = options.clone();
                let launched = blocking(move || launch::launch(&options)).await;
                launched.map(|(connection, process)| (connection, Some(process)))
            }
            BrowserSource::Remote(endpoint) => {
                let connected = remote::connect(endpoint, limits.browser_timeout.0).await;
                connected.map(|connection| (connection, None))
            }
            BrowserSource::Own(chrome) => chrome.connect(limits.browser_timeout.0).await.map(|it| (it, None)),
        };
        let (connection, process) = reached.map_err(|error| Code::Browser.because(error))?;
        let mut browser = Self {
            connection,
            make: BrowserVersion::default(),
            process,
            own_process: None,
            borrowing: Default::default(),
            is_suspect: AtomicBool::new(false),
            expires_at: lifetime.and_then(|lifetime| started_at.checked_add(lifetime)),
        };
        tracing::debug!(launched = browser.is_local(), "connected to a browser");
        // New targets wait until their guards are in place.
        let make = browser.connection.send(BROWSER, GetVersionParams {}).read_as();
        let attaching = browser.connection.send(BROWSER, auto_attach());
        browser.make = make.await.unwrap_or_default();
        browser.make.check()?;
        if let BrowserSource::Own(_) = source {
            browser.own_process = Some(browser.ask_for_process().await?);
        }
        match (attaching.await, &browser.process) {
            (Ok(_), _) => Ok(browser),
            (Err(_), Some(process)) => {
                Err(Code::Browser.because(format!("the browser did not start: {}", process.last_words().await)))
            }
            (Err(error), None) => Err(error.ending(limits)),
        }
    }

    async fn ask_for_process(&self) -> Result<u32, Ending> {
        let listed = self
            .connection
            .send(BROWSER, GetProcessInfoParams {})
            .await
            .map(|answer| answer.process_info);
        let main = listed.into_iter().flatten().find(|process| process.r#type == "browser");
        let id = main.and_then(|process| process.id.try_into().ok());
        id.ok_or_else(|| Code::Browser.because("your browser does not name its process, which the network guard needs"))
    }

    pub fn is_persons_own(&self) -> bool {
        self.own_process.is_some()
    }

    pub fn is_local(&self) -> bool {
        self.process.is_some()
    }

    /// None for a remote browser.
    pub fn process_id(&self) -> Option<u32> {
        self.process.as_ref().map(launch::Process::id).or(self.own_process)
    }

    pub(super) fn takes_new_runs(&self, limits: &Limits) -> bool {
        let outlasts_run = |end: Instant| end.saturating_duration_since(Instant::now()) >= limits.timeout.0;
        self.expires_at.is_none_or(outlasts_run)
            && self.connection.is_open()
            && !self.is_suspect.load(Ordering::Relaxed)
    }

    pub(crate) fn mark_suspect(&self) {
        self.is_suspect.store(true, Ordering::Relaxed);
    }

    /// Asks the browser itself, which no page can keep from answering. One that is frozen is closed, for all its runs.
    pub(crate) async fn check_responsive(&self, limits: &Limits) -> Result<(), Message> {
        let patience = limits.browser_timeout;
        let asking = self.connection.send(BROWSER, GetVersionParams {}).into_receipt();
        let why = match tokio::time::timeout(patience.0, asking).await {
            Ok(Err(BrowserError::Lost(why))) => why,
            Ok(_) => return Ok(()),
            Err(_) => format!("the browser itself is frozen: it gave no answer within {patience}").into(),
        };
        self.connection.close(why.clone());
        Err(why)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.connection.close("the browser was closed".into());
    }
}
