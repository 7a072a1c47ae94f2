//! Chromium over CDP: connect or launch, observe, act, settle.

mod act;
mod capture;
mod cdp;
mod context;
mod downloads;
mod early_capture;
mod launch;
mod login;
mod observe;
mod page;
mod paint;
mod remote;
mod settle;
mod state;
mod veils;

pub use context::{Context, ContextOptions};
pub use login::Login;
pub use remote::scrapeless_url;

use crate::domain::{Code, Ending, Failure, Limits};
use cdp::{CdpError, Connection};
use std::sync::Arc;
use url::Url;

/// Where a browser comes from.
#[derive(Clone)]
pub enum Source {
    Launch,
    Remote(Url),
}

impl Source {
    /// The error does not quote the endpoint, which may hold a key.
    pub fn remote(endpoint: &str) -> anyhow::Result<Self> {
        let url =
            Url::parse(endpoint.trim()).ok().filter(|url| matches!(url.scheme(), "ws" | "wss" | "http" | "https"));
        url.map(Self::Remote)
            .ok_or_else(|| anyhow::anyhow!("a browser's endpoint starts with ws://, wss://, http:// or https://"))
    }

    /// A browser for one run, started when it is first waited for.
    pub fn supply(self, limits: &Limits) -> BrowserSupply {
        let limits = limits.clone();
        Box::pin(async move { Browser::start(&self, &limits).await.map(Arc::new) })
    }
}

pub type BrowserSupply = futures_util::future::BoxFuture<'static, Result<Arc<Browser>, Ending>>;

/// A browser that runs can open contexts in. One that was launched ends when this is dropped.
pub struct Browser {
    connection: Connection,
    process: Option<launch::Process>,
}

impl Browser {
    pub async fn start(source: &Source, limits: &Limits) -> Result<Self, Ending> {
        let starting = async {
            let (connection, process) = match source {
                Source::Launch => launch::launch().map(|(pipe, it)| (pipe, Some(it)))?,
                Source::Remote(url) => (remote::connect(url, limits.browser_timeout.0).await?, None),
            };
            let browser = Self { connection, process };
            // New targets wait until their guards are in place.
            let attach = state::auto_attach(browser.is_local().then_some("page"));
            match (browser.connection.send("", "Target.setAutoAttach", attach).await, &browser.process) {
                (Ok(_), _) => Ok(browser),
                (Err(_), Some(process)) => anyhow::bail!("the browser did not start: {}", process.last_words().await),
                (Err(error), None) => Err(error.into()),
            }
        };
        let late = format!("the browser did not answer within --load-timeout ({})", limits.load_timeout);
        let started = tokio::time::timeout(limits.load_timeout.0, starting).await;
        started.map_err(|_| Code::Browser.because(late))?.map_err(|error| Code::Browser.because(error))
    }

    pub fn is_local(&self) -> bool {
        self.process.is_some()
    }

    pub fn is_alive(&self) -> bool {
        self.connection.why_closed().is_none()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.connection.close("the browser was closed");
    }
}

/// Chromium refuses to start as root with its own sandbox on.
pub fn lacks_own_sandbox() -> bool {
    // SAFETY: geteuid has no preconditions.
    unsafe { libc::geteuid() == 0 }
}

/// Why something in the browser did not work out.
#[derive(Debug)]
enum Trouble {
    /// The run goes on, and the model is told.
    Failed(Failure),
    /// The browser refused a command, as it does for a node or frame that has just gone.
    Refused(String),
    /// A dialog opened, and blocks the page until it is answered.
    Dialog,
    Unresponsive,
    Lost(String),
}

impl Trouble {
    fn failed(code: &str, message: impl std::fmt::Display) -> Self {
        Self::Failed(Failure::new(code, message))
    }

    fn ending(self, limits: &Limits) -> Ending {
        Code::Browser.because(match self {
            Self::Failed(failure) => failure.message,
            Self::Refused(why) => format!("the browser refused a command: {why}"),
            Self::Dialog => "a dialog blocks the page".into(),
            Self::Unresponsive => format!(
                "the page or the browser gave no answer within --browser-timeout ({}); a script may be spinning",
                limits.browser_timeout
            ),
            Self::Lost(why) => why,
        })
    }
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<CdpError> for Trouble {
    fn from(error: CdpError) -> Self {
        match error {
            CdpError::Refused(why) => Self::Refused(why),
            CdpError::Closed(why) => Self::Lost(why),
        }
    }
}
