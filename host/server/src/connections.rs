//! Accepts connections: no more than a cap, none for long without a request, and fairly once the cap is reached.

use anyhow::{Context, ensure};
use axum::Router;
use bucle_core::lock;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;

/// For a request's head to arrive, and so also for a connection to stay idle.
const HEAD_TIME: Duration = Duration::from_secs(30);
const MAX_BUFFER: usize = 64 << 10;
/// What a run may open before the next look: a browser's pipes, its journal, its first connections.
const DESCRIPTORS_PER_RUN: u64 = 64;
/// A request may hold a file besides its socket, and runs need the other half.
const DESCRIPTORS_PER_CONNECTION: u64 = 4;
const MOST_DESCRIPTORS: u64 = 65_536;

/// Whose request a connection carries, or carried last.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub enum Peer {
    #[default]
    Stranger,
    #[cfg(feature = "temporal")]
    Worker,
    Tenant {
        token_hash: String,
    },
}

/// Each request has it as an extension.
#[derive(Clone, Default)]
pub struct ClientConnection {
    peer: Arc<Mutex<Peer>>,
    closing: CancellationToken,
    /// Read-locked by whatever goes on after an upgrade.
    in_use: Arc<RwLock<()>>,
}

impl ClientConnection {
    pub fn serves(&self, peer: Peer) {
        *lock(&self.peer) = peer;
    }

    /// For a WebSocket. The connection counts until the work ends, and closing it ends the work.
    pub async fn go_on_with(&self, work: impl Future<Output: Send> + Send + 'static) {
        let (in_use, closing) = (self.in_use.clone().read_owned().await, self.closing.clone());
        tokio::spawn(async move {
            let _in_use = in_use;
            closing.run_until_cancelled(work).await;
        });
    }

    /// A reverse proxy sends many tenants' requests down one connection.
    pub fn close_if_serving(&self, peer: &Peer) {
        if *lock(&self.peer) == *peer {
            self.closing.cancel();
        }
    }
}

/// The oldest first.
#[derive(Clone, Default)]
pub struct Connections(Arc<Mutex<BTreeMap<u64, ClientConnection>>>);

impl Connections {
    pub fn all(&self) -> Vec<(Peer, ClientConnection)> {
        lock(&self.0)
            .values()
            .map(|connection| (lock(&connection.peer).clone(), connection.clone()))
            .collect()
    }

    /// Closes the oldest connection of whoever has the most. All those without a token count as one.
    fn make_room(&self, most: usize) {
        let mut open = lock(&self.0);
        if open.len() < most {
            return;
        }
        let mut by_peer = HashMap::<Peer, (usize, u64)>::new();
        for (number, connection) in open.iter() {
            by_peer.entry(lock(&connection.peer).clone()).or_insert((0, *number)).0 += 1;
        }
        if let Some(connection) = by_peer.into_values().max().and_then(|(_, oldest)| open.remove(&oldest)) {
            connection.closing.cancel();
        }
    }

    pub async fn accept(self, listener: TcpListener, router: Router, most: usize) {
        for number in 0.. {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            self.make_room(most);
            let connection = ClientConnection::default();
            lock(&self.0).insert(number, connection.clone());
            let connections = self.clone();
            let router = router.clone();
            tokio::spawn(async move {
                // A handler that panics must not leave its connection counted.
                let _ = tokio::spawn(serve(stream, router, connection)).await;
                lock(&connections.0).remove(&number);
            });
        }
    }
}

async fn serve(stream: TcpStream, router: Router, connection: ClientConnection) {
    let _ = stream.set_nodelay(true);
    bucle_os::set_send_timeout(&stream, 2 * HEAD_TIME);
    let routes = TowerToHyperService::new(router);
    let ClientConnection { closing, in_use, .. } = connection.clone();
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        connection.serves(Peer::Stranger);
        request.extensions_mut().insert(connection.clone());
        routes.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MAX_BUFFER);
    closing
        .run_until_cancelled(http.serve_connection(TokioIo::new(stream), service).with_upgrades())
        .await;
    drop(in_use.write().await);
}

/// Takes all the descriptors that the process may have. Returns how many connections they are enough for.
pub fn raise_descriptor_limit() -> usize {
    (bucle_os::raise_descriptor_limit(MOST_DESCRIPTORS) / DESCRIPTORS_PER_CONNECTION) as usize
}

/// Fails while there are too few left for another run.
pub fn check_descriptors() -> anyhow::Result<()> {
    let (open, most) = bucle_os::descriptors().context("cannot count the open files")?;
    ensure!(open + DESCRIPTORS_PER_RUN <= most, "{open} of {most} file descriptors are in use; raise the limit");
    Ok(())
}
