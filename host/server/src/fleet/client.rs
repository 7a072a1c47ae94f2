//! The worker's side of the protocol.

use crate::job::Assignment;
use crate::link::{Link, PATIENCE, PluginFiles, unrecordable};
use crate::protocol::{ATTEMPT_HEADER, EntryBatch, Report, Stop, VERSION_HEADER, VERSIONS, ViewerNews, Viewers};
use crate::store::{ItemKind, LEASE_TIME};
use bucle_core::net::RESERVED;
use bucle_core::text::{one_line, with_causes};
use bucle_core::{Ending, JobDocuments, random_hex};
use percent_encoding::utf8_percent_encode;
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use tokio_util::bytes::Bytes;
use url::Url;

const MAX_ANSWER: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    /// The server says that the run is over.
    #[error(transparent)]
    Stop(Ending),
    /// A wrong token or another protocol, which trying again cannot mend.
    #[error("the server refuses this worker: {0}")]
    Refused(String),
    #[error("the server cannot be reached: {0}")]
    Unreachable(String),
}

impl From<LinkError> for Ending {
    fn from(fault: LinkError) -> Self {
        if let LinkError::Stop(ending) = fault { ending } else { unrecordable(fault) }
    }
}

#[derive(Clone)]
pub struct ServerClient {
    /// Any of them answers any request.
    replicas: Vec<(Url, reqwest::Client)>,
    /// Counts up when the one in use fails.
    current: Arc<AtomicUsize>,
    token: String,
}

impl ServerClient {
    pub fn new(urls: Vec<Url>, token: String) -> anyhow::Result<Self> {
        let replica = |url| Ok((Url::clone(url), bucle_core::net::http_client(url)?));
        let replicas = urls.iter().map(replica).collect::<anyhow::Result<_>>()?;
        // Workers spread over the replicas.
        let current = Arc::new(usize::from(bucle_core::random_bytes::<1>()[0]).into());
        Ok(Self { replicas, current, token })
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
        let started = Instant::now();
        loop {
            let current = self.current.load(Ordering::Relaxed);
            let (base, http) = &self.replicas[current % self.replicas.len()];
            let url = format!("{}/internal/{path}", base.as_str().trim_end_matches('/'));
            // A frozen replica has to be left before the worker is taken for lost.
            let timeout = if path.ends_with("/watch") { LEASE_TIME / 3 } else { patience / 2 };
            let request = http.request(method.clone(), url).bearer_auth(&self.token).timeout(timeout);
            let request = request
                .header(VERSION_HEADER, *VERSIONS.end())
                .header(ATTEMPT_HEADER, attempt)
                .body(body.clone());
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
            let _ = self.current.compare_exchange(current, current + 1, Ordering::Relaxed, Ordering::Relaxed);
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
}

impl Remote {
    pub fn new(home: ServerClient, run: String) -> Self {
        Self { home, run, attempt: random_hex::<16>() }
    }

    async fn send(&self, method: Method, action: &str, body: Vec<u8>) -> Result<Vec<u8>, LinkError> {
        self.home
            .send(method, &format!("runs/{}/{action}", self.run), &self.attempt, body.into(), PATIENCE)
            .await
    }

    pub async fn claim(&self) -> Result<Assignment, LinkError> {
        parse(&self.send(Method::POST, "claim", Vec::new()).await?)
    }

    /// Tells the server that this worker is alive, until the run is to stop.
    pub async fn watch(&self) -> Ending {
        loop {
            if let Err(fault) = self.send(Method::POST, "watch", Vec::new()).await {
                return fault.into();
            }
        }
    }

    pub async fn report(&self, report: &Report) -> Result<(), LinkError> {
        self.send(Method::POST, "report", serde_json::to_vec(report).unwrap_or_default())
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
    async fn append(&self, entries: &EntryBatch) -> Result<(), Ending> {
        Ok(self
            .send(Method::POST, "entries", serde_json::to_vec(entries).unwrap_or_default())
            .await
            .map(drop)?)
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

    async fn unlock_job_memory(&self) {
        let _ = self.send(Method::DELETE, "job-memory", Vec::new()).await;
    }

    async fn viewer_news(&self, known: Viewers) -> Result<ViewerNews, Ending> {
        loop {
            let known = serde_json::to_vec(&known).unwrap_or_default();
            if let Some(news) = parse(&self.send(Method::POST, "viewers", known).await?)? {
                return Ok(news);
            }
        }
    }

    async fn show_frame(&self, frame: String) -> Result<(), Ending> {
        Ok(self.send(Method::POST, "frame", frame.into()).await.map(drop)?)
    }

    async fn approval(&self) -> Result<bool, Ending> {
        loop {
            if let Some(approved) = parse(&self.send(Method::GET, "decision", Vec::new()).await?)? {
                return Ok(approved);
            }
        }
    }
}
