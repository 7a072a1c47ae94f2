//! The worker's side of the protocol.

use crate::job::Assignment;
use crate::link::{Link, PluginFiles};
use crate::protocol::{ATTEMPT_HEADER, EntryBatch, RELEASE, RELEASE_HEADER, Stop};
use crate::store::ItemKind;
use bucle_core::net::RESERVED;
use bucle_core::text::{one_line, with_causes};
use bucle_core::{Code, Ending, Entry, Event, JobDocuments, Outcome, random_hex};
use percent_encoding::utf8_percent_encode;
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;
use tokio_util::bytes::Bytes;
use url::Url;

/// Long enough to sit out a restart of the server. The run does nothing meanwhile.
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_ANSWER: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    /// The server says that the run is over.
    #[error(transparent)]
    Stop(Ending),
    /// A wrong token or another release, which trying again cannot mend.
    #[error("the server refuses this worker: {0}")]
    Refused(String),
    #[error("the server cannot be reached: {0}")]
    Unreachable(String),
}

impl From<LinkError> for Ending {
    fn from(fault: LinkError) -> Self {
        if let LinkError::Stop(ending) = fault { ending } else { Code::Interrupted.because(fault.to_string()) }
    }
}

#[derive(Clone)]
pub struct ServerClient {
    http: reqwest::Client,
    url: Url,
    token: String,
}

impl ServerClient {
    pub fn new(url: Url, token: String) -> anyhow::Result<Self> {
        Ok(Self { http: bucle_core::net::http_client(&url)?, url, token })
    }

    pub async fn hello(&self) -> Result<(), LinkError> {
        self.send(Method::GET, "hello", "", Bytes::new(), Duration::from_secs(10)).await.map(drop)
    }

    /// Every request can be repeated without harm.
    async fn send(
        &self,
        method: Method,
        path: &str,
        attempt: &str,
        body: Bytes,
        patience: Duration,
    ) -> Result<Vec<u8>, LinkError> {
        let url = format!("{}/internal/{path}", self.url.as_str().trim_end_matches('/'));
        let started = Instant::now();
        loop {
            let request = self.http.request(method.clone(), &url).bearer_auth(&self.token).timeout(patience / 2);
            let request = request.header(RELEASE_HEADER, RELEASE).header(ATTEMPT_HEADER, attempt).body(body.clone());
            let exchange = async {
                let mut answer = request.send().await?;
                reqwest::Result::Ok((
                    answer.status(),
                    bucle_core::net::read_body(&mut answer, MAX_ANSWER).await?.unwrap_or_default(),
                ))
            };
            let why = match exchange.await {
                Ok((status, body)) if status.is_success() => return Ok(body),
                Ok((StatusCode::GONE, body)) => {
                    return Err(LinkError::Stop(parse::<Stop>(&body).map(|stop| stop.code.because(stop.message))?));
                }
                Ok((status, body)) => {
                    let detail = parse::<serde_json::Value>(&body)
                        .ok()
                        .and_then(|problem| problem["detail"].as_str().map(str::to_owned));
                    let why = one_line(&detail.unwrap_or_else(|| status.to_string()), 300);
                    match status {
                        StatusCode::UNAUTHORIZED | StatusCode::CONFLICT => return Err(LinkError::Refused(why)),
                        _ if status.is_client_error() => return Err(LinkError::Unreachable(why)),
                        _ => why,
                    }
                }
                Err(error) => with_causes(&error.without_url()),
            };
            if started.elapsed() > patience {
                return Err(LinkError::Unreachable(why));
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, LinkError> {
    serde_json::from_slice(body).map_err(|_| LinkError::Unreachable("its answer is not understood".into()))
}

/// One attempt at one run.
pub struct Remote {
    home: ServerClient,
    run: String,
    attempt: String,
    /// Entries stay here until the server has confirmed them.
    unsent: Mutex<EntryBatch>,
}

impl Remote {
    pub fn new(home: ServerClient, run: String) -> Self {
        Self {
            home,
            run,
            attempt: random_hex::<16>(),
            unsent: Mutex::new(EntryBatch { first: 0, entries: Vec::new() }),
        }
    }

    async fn send(&self, method: Method, action: &str, body: Vec<u8>) -> Result<Vec<u8>, LinkError> {
        self.home
            .send(method, &format!("runs/{}/{action}", self.run), &self.attempt, body.into(), PATIENCE)
            .await
    }

    pub async fn claim(&self) -> Result<Assignment, LinkError> {
        parse(&self.send(Method::POST, "claim", Vec::new()).await?)
    }

    async fn flush(&self, unsent: &mut EntryBatch) -> Result<(), LinkError> {
        if !unsent.entries.is_empty() {
            self.send(Method::POST, "entries", serde_json::to_vec(unsent).unwrap_or_default()).await?;
            *unsent = EntryBatch { first: unsent.first + unsent.entries.len() as u64, entries: Vec::new() };
        }
        Ok(())
    }

    pub async fn report(&self, outcome: &Outcome) -> Result<(), LinkError> {
        // The entry at which the server stopped the run is refused again, which changes nothing.
        if let Err(fault @ (LinkError::Refused(_) | LinkError::Unreachable(_))) =
            self.flush(&mut *self.unsent.lock().await).await
        {
            return Err(fault);
        }
        self.send(Method::POST, "outcome", serde_json::to_vec(outcome).unwrap_or_default())
            .await
            .map(drop)
    }
}

#[async_trait::async_trait]
impl PluginFiles for Remote {
    async fn plugin(&self, digest: &str) -> anyhow::Result<Vec<u8>> {
        Ok(self
            .home
            .send(Method::GET, &format!("plugins/{digest}"), "", Bytes::new(), PATIENCE)
            .await?)
    }
}

#[async_trait::async_trait]
impl Link for Remote {
    /// Entries go in batches, each ended by one that the server must have before the run goes on.
    async fn record(&self, entry: &Entry) -> Result<(), Ending> {
        const MAX_BATCH: usize = 500;
        let unsent = &mut *self.unsent.lock().await;
        unsent.entries.push(entry.clone());
        let is_gate = matches!(
            entry.event,
            Event::Start(_)
                | Event::Step
                | Event::Prompt { .. }
                | Event::Escalation { .. }
                | Event::Intent
                | Event::Writing
        );
        if is_gate || unsent.entries.len() >= MAX_BATCH {
            self.flush(unsent).await?;
        }
        Ok(())
    }

    async fn store_screenshot(&self, png: &[u8]) -> Result<(), Ending> {
        Ok(self.send(Method::POST, "screenshot", png.to_vec()).await.map(drop)?)
    }

    async fn upload(&self, name: &str) -> Result<Vec<u8>, Ending> {
        Ok(self
            .send(Method::GET, &format!("files/{}", utf8_percent_encode(name, RESERVED)), Vec::new())
            .await?)
    }

    async fn keep_download(&self, name: &str, content: Vec<u8>) -> Result<(), Ending> {
        let place = format!("downloads/{}", utf8_percent_encode(name, RESERVED));
        Ok(self.send(Method::POST, &place, content).await.map(drop)?)
    }

    async fn keep(&self, kind: ItemKind, content: String, replaces: Option<&str>) -> Result<(), Ending> {
        let place = format!("keep/{kind}?{}", replaces.unwrap_or_default());
        Ok(self.send(Method::POST, &place, content.into()).await.map(drop)?)
    }

    async fn lock_job_memory(&self) -> Result<JobDocuments, Ending> {
        loop {
            if let Some(documents) = parse(&self.send(Method::POST, "job-memory", Vec::new()).await?)? {
                return Ok(documents);
            }
        }
    }

    async fn save_job_memory(&self, documents: JobDocuments) -> Result<(), Ending> {
        Ok(self
            .send(Method::PUT, "job-memory", serde_json::to_vec(&documents).unwrap_or_default())
            .await
            .map(drop)?)
    }

    /// If this fails, the run's end frees it.
    async fn unlock_job_memory(&self) {
        let _ = self.send(Method::DELETE, "job-memory", Vec::new()).await;
    }

    async fn approval(&self) -> Result<bool, Ending> {
        loop {
            if let Some(approved) = parse(&self.send(Method::GET, "decision", Vec::new()).await?)? {
                return Ok(approved);
            }
        }
    }
}
