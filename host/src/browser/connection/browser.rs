//! A browser that runs can open contexts in.

use super::cdp::{BROWSER, Connection, auto_attach};
use super::{launch, remote};
use crate::domain::{Code, Ending, Limit, Limits, Message};
use crate::files::blocking;
use std::sync::Arc;
use url::Url;

/// Where a browser comes from.
#[derive(Clone)]
pub enum BrowserSource {
    Launch,
    Remote(Url),
}

impl BrowserSource {
    /// The error does not quote the endpoint, which may hold a key.
    pub fn remote(endpoint: &str) -> anyhow::Result<Self> {
        let url = Url::parse(endpoint.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "ws" | "wss" | "http" | "https"));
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

/// One that was launched ends when this is dropped, which takes a moment.
pub struct Browser {
    pub(in crate::browser) connection: Connection,
    process: Option<launch::Process>,
}

impl Browser {
    pub async fn start(source: &BrowserSource, limits: &Limits) -> Result<Self, Ending> {
        let started = tokio::time::timeout(limits.load_timeout.0, Self::connect(source, limits)).await;
        started.unwrap_or_else(|_| {
            let why = format!("the browser did not answer within {}", limits.load_timeout);
            Err(Code::Browser.because(Message::at_limit(why, Limit::LoadTimeout)))
        })
    }

    async fn connect(source: &BrowserSource, limits: &Limits) -> Result<Self, Ending> {
        let reached = match source {
            BrowserSource::Launch => {
                let launched = blocking(launch::launch).await;
                launched.map(|(connection, process)| Self { connection, process: Some(process) })
            }
            BrowserSource::Remote(url) => {
                let connected = remote::connect(url, limits.browser_timeout.0).await;
                connected.map(|connection| Self { connection, process: None })
            }
        };
        let browser = reached.map_err(|error| Code::Browser.because(error))?;
        tracing::debug!(launched = browser.is_local(), "connected to a browser");
        // New targets wait until their guards are in place.
        match (browser.connection.send(BROWSER, auto_attach()).await, &browser.process) {
            (Ok(_), _) => Ok(browser),
            (Err(_), Some(process)) => {
                Err(Code::Browser.because(format!("the browser did not start: {}", process.last_words().await)))
            }
            (Err(error), None) => Err(error.ending(limits)),
        }
    }

    pub fn is_local(&self) -> bool {
        self.process.is_some()
    }

    pub fn is_alive(&self) -> bool {
        self.connection.is_open()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.connection.close("the browser was closed".into());
    }
}
