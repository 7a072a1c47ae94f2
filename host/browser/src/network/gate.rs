//! Where a context's requests wait for the policies' verdict, and how its proxies keep any from going round that.

use bucle_core::{Failure, FailureCode, PageRequest};
use bucle_guard::ConnectionCheck;
use std::collections::HashSet;
use std::{sync::Arc, time::Duration};
use tokio::sync::{mpsc, oneshot, watch};
use url::Url;

/// The browser connects while its request is still held. One that no request follows is speculation, or a message.
const UNASKED_CONNECTION_TIME: Duration = Duration::from_secs(3);
const MAX_SERVERS: usize = 10_000;
const MAX_WAITING: usize = 2000;

/// Dropping it refuses the request.
pub struct HeldRequest {
    pub request: PageRequest,
    pub verdict: oneshot::Sender<Result<(), Failure>>,
}

#[derive(Clone)]
pub struct Gate(mpsc::Sender<HeldRequest>);

impl Gate {
    /// Also returns the end at which the requests arrive. Once that is dropped, all are refused.
    pub fn new() -> (Self, mpsc::Receiver<HeldRequest>) {
        let (sender, arrivals) = mpsc::channel(MAX_WAITING);
        (Self(sender), arrivals)
    }

    /// Takes its place in the queue at once.
    pub fn submit(&self, request: PageRequest) -> impl Future<Output = Result<(), Failure>> + use<> {
        let (verdict, judged) = oneshot::channel();
        let _ = self.0.try_send(HeldRequest { request, verdict });
        let unjudged = |_| Err(Failure::new(FailureCode::Denied, "the policies could not judge it"));
        async move { judged.await.unwrap_or_else(unjudged) }
    }
}

/// A gate, joined to a context's proxies.
#[derive(Clone)]
pub struct Checkpoint {
    gate: Gate,
    /// The hosts and ports that an allowed request was for.
    servers: watch::Sender<HashSet<(String, u16)>>,
}

fn server_of(url: &str) -> Option<(String, u16)> {
    let url = Url::parse(url).ok()?;
    Some((url.host_str()?.trim_end_matches('.').into(), url.port_or_known_default()?))
}

impl Checkpoint {
    pub fn new(gate: Gate) -> Self {
        Self { gate, servers: watch::Sender::default() }
    }

    pub fn submit(&self, request: PageRequest) -> impl Future<Output = Result<(), Failure>> + use<> {
        let server = server_of(&request.url);
        let verdict = self.gate.submit(request);
        let servers = self.servers.clone();
        async move {
            verdict.await?;
            servers.send_if_modified(|known| known.len() < MAX_SERVERS && server.is_some_and(|it| known.insert(it)));
            Ok(())
        }
    }

    /// Lets the browser connect only to servers that it may send something to.
    pub fn for_requests(&self) -> ConnectionCheck {
        let servers = self.servers.clone();
        Arc::new(move |host, port| {
            let mut servers = servers.subscribe();
            Box::pin(async move {
                let server = (host.to_string(), port);
                let allowed = servers.wait_for(|known| known.contains(&server));
                tokio::time::timeout(UNASKED_CONNECTION_TIME, allowed)
                    .await
                    .is_ok_and(|found| found.is_ok())
            })
        })
    }

    /// Interception does not see WebSockets. They get a proxy of their own, where each connection is a request.
    pub fn for_web_sockets(&self, on_refused: impl Fn(Failure) + Clone + Send + Sync + 'static) -> ConnectionCheck {
        let gate = self.gate.clone();
        Arc::new(move |host, port| {
            let verdict = gate.submit(PageRequest::web_socket(host, port));
            let on_refused = on_refused.clone();
            Box::pin(async move { verdict.await.map_err(on_refused).is_ok() })
        })
    }
}
