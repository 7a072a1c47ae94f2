//! A SOCKS5 proxy per browser context. Interception misses WebSockets and speculative loads; a proxy sees every
//! connection, and resolves names itself, so the address that it judges is the one that it connects to.

use super::Grants;
use super::origin::is_localhost;
use super::upstream::{Passage, Upstream};
use super::writes::{SharedLedger, WatchedStream};
use bucle_core::Message;
use bucle_os::ProcessTree;
use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use std::io::{Error, ErrorKind, Result};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::{sync::Arc, time::Duration};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;
use url::Host;

const MAX_CONNECTIONS: usize = 512;
const OPENING_TIME: Duration = Duration::from_secs(30);
/// How long one address of a name gets before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

/// Behind a company's proxy, looking a name up can hang.
const LOOKUP_TIME: Duration = Duration::from_secs(2);
/// Names that end so are never public.
const PRIVATE_ENDINGS: &[&str] = &[".internal", ".local", ".localdomain", ".lan", ".home", ".corp", ".home.arpa"];

/// Where a context may connect to, and by what way.
#[derive(Clone)]
pub struct Route {
    pub grants: Arc<Grants>,
    pub upstream: Option<Upstream>,
    /// The browser's process. Anyone else could otherwise use the run's grants, and the upstream proxy's login.
    pub client: u32,
    /// Knows the writes that are under way, if the client is a run's browser.
    pub ledger: SharedLedger,
}

/// Hears of each connection that was not made. A refusal holds the grants' `Message`.
type OnUnreachable = Arc<dyn Fn(&Host, Error) + Send + Sync>;

/// Says whether a connection may be made, before its name is looked up. It may take as long as a person does.
pub type ConnectionCheck = Arc<dyn Fn(Host, u16) -> BoxFuture<'static, bool> + Send + Sync>;

/// Dropping it closes every connection.
pub struct Proxy {
    pub address: SocketAddr,
    port: ProxyPort,
    task: JoinHandle<()>,
    stopping: CancellationToken,
}

/// Where a proxy has listened. A context knows its proxy by that for good.
#[derive(Clone)]
pub struct ProxyPort(Arc<TcpListener>, SocketAddr);

impl Proxy {
    pub async fn start(route: Route, check: Option<ConnectionCheck>, report: OnUnreachable) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        Ok(Self::resume(ProxyPort(listener.into(), address), route, check, report))
    }

    pub fn resume(port: ProxyPort, route: Route, check: Option<ConnectionCheck>, report: OnUnreachable) -> Self {
        let ProxyPort(listener, address) = port.clone();
        // Those that have waited are an earlier run's.
        while let Some(Ok(_)) = listener.accept().now_or_never() {}
        let stopping = CancellationToken::new();
        let stopped = stopping.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            let browser = ProcessTree::of(route.client);
            loop {
                let accepted = tokio::select! {
                    accepted = listener.accept() => accepted,
                    () = stopped.cancelled() => return connections.shutdown().await,
                };
                while connections.try_join_next().is_some() {}
                match accepted {
                    Ok((client, peer))
                        if connections.len() < MAX_CONNECTIONS && browser.has_connected(peer, address) =>
                    {
                        connections.spawn(serve(client, route.clone(), check.clone(), report.clone()));
                    }
                    Ok(_) => {}
                    Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
                }
            }
        });
        Self { address, port, task, stopping }
    }

    /// Returns once every connection is closed.
    pub async fn stop(mut self) -> ProxyPort {
        self.stopping.cancel();
        let _ = (&mut self.task).await;
        self.port.clone()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn serve(
    mut client: TcpStream,
    route: Route,
    check: Option<ConnectionCheck>,
    report: OnUnreachable,
) -> Result<()> {
    client.set_nodelay(true)?;
    let (host, port) = tokio::time::timeout(OPENING_TIME, read_request(&mut client)).await??;
    let reply = |status: u8| [5, status, 0, 1, 0, 0, 0, 0, 0, 0];
    if let Some(check) = check
        && !check(host.clone(), port).await
    {
        return client.write_all(&reply(2)).await;
    }
    let opened = tokio::time::timeout(OPENING_TIME, open(&route, &host, port)).await;
    match opened.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok(Passage::NoTunnel(status)) => {
            client.write_all(&reply(0)).await?;
            let Some(upstream) = &route.upstream else { return Ok(()) };
            if upstream.forward(client, &host, port).await.is_err_and(|error| error.is_parse()) {
                report(&host, upstream.fault(format!("it answered {status} for port {port}")));
            }
            Ok(())
        }
        Ok(Passage::Open(server)) => {
            let mut server = WatchedStream::new(server, (host.to_string(), port), route.ledger);
            client.write_all(&reply(0)).await?;
            tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
        }
        Err(error) => {
            report(&host, error);
            client.write_all(&reply(2)).await
        }
    }
}

async fn read_counted(client: &mut TcpStream) -> Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await.map(|_| bytes)
}

async fn read_request(client: &mut TcpStream) -> Result<(Host, u16)> {
    let invalid = || Error::from(ErrorKind::InvalidData);
    if client.read_u8().await? != 5 {
        return Err(invalid());
    }
    read_counted(client).await?;
    client.write_all(&[5, 0]).await?;
    let host = match client.read_u32().await?.to_be_bytes() {
        [5, 1, 0, 1] => Host::Ipv4(client.read_u32().await?.into()),
        [5, 1, 0, 4] => Host::Ipv6(client.read_u128().await?.into()),
        // Chromium sends every host as a name, addresses included.
        [5, 1, 0, 3] => {
            let name = String::from_utf8(read_counted(client).await?).map_err(|_| invalid())?;
            name.parse()
                .map(Host::Ipv6)
                .or_else(|_| Host::parse(name.trim_end_matches('.')))
                .map_err(|_| invalid())?
        }
        _ => return Err(invalid()),
    };
    Ok((host, client.read_u16().await?))
}

fn refused(why: Message) -> Error {
    Error::new(ErrorKind::PermissionDenied, why)
}

async fn addresses_of(host: &Host, port: u16) -> Result<Vec<IpAddr>> {
    Ok(match host {
        Host::Ipv4(address) => vec![(*address).into()],
        Host::Ipv6(address) => vec![(*address).into()],
        Host::Domain(name) if is_localhost(name) => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
        Host::Domain(name) => tokio::net::lookup_host((name.as_str(), port)).await?.map(|found| found.ip()).collect(),
    })
}

async fn open(Route { grants, upstream, .. }: &Route, host: &Host, port: u16) -> Result<Passage> {
    grants.check_host(host, port).map_err(refused)?;
    let Some(upstream) = upstream else {
        let server = connect(grants, host, port).await?;
        server.set_nodelay(true)?;
        return Ok(Passage::Open(Box::new(server)));
    };
    // The upstream proxy chooses the address, so none of them may be private.
    let found = tokio::time::timeout(LOOKUP_TIME, addresses_of(host, port)).await;
    let addresses: Vec<_> = found.into_iter().flatten().flatten().collect();
    for address in &addresses {
        grants.check_address(host, port, *address).map_err(refused)?;
    }
    if let Host::Domain(name) = host
        && addresses.is_empty()
        && (!name.contains('.') || PRIVATE_ENDINGS.iter().any(|ending| name.ends_with(ending)))
    {
        grants.check_private(host, port).map_err(refused)?;
    }
    upstream.open(host, port).await
}

async fn connect(grants: &Grants, host: &Host, port: u16) -> Result<TcpStream> {
    let addresses = addresses_of(host, port).await?;
    let mut fault = Error::from(ErrorKind::NotFound);
    let mut attempts = FuturesUnordered::new();
    for address in addresses {
        match grants.check_address(host, port, address) {
            Ok(()) => attempts.push(TcpStream::connect((address, port))),
            Err(why) => fault = refused(why),
        }
        match tokio::time::timeout(HEAD_START, attempts.next()).await {
            Ok(Some(Ok(server))) => return Ok(server),
            Ok(Some(Err(error))) => fault = error,
            _ => {}
        }
    }
    while let Some(attempt) = attempts.next().await {
        match attempt {
            Ok(server) => return Ok(server),
            Err(error) => fault = error,
        }
    }
    Err(fault)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a connection through the proxy reaches a server on loopback.
    async fn reaches(name: &str, configure: impl FnOnce(&mut Grants)) -> bool {
        let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut grants = Grants::default();
        configure(&mut grants);
        let proxy = Proxy::start(
            Route { grants: Arc::new(grants), upstream: None, client: std::process::id(), ledger: Default::default() },
            None,
            Arc::new(|_, _| {}),
        )
        .await
        .unwrap();
        let mut client = TcpStream::connect(proxy.address).await.unwrap();
        let port = server.local_addr().unwrap().port().to_be_bytes();
        client
            .write_all(&[&[5, 1, 0, 5, 1, 0, 3, name.len() as u8], name.as_bytes(), &port].concat())
            .await
            .unwrap();
        let mut answer = [0; 12];
        client.read_exact(&mut answer).await.unwrap();
        answer[3] == 0
    }

    #[tokio::test]
    async fn judges_the_address_that_it_connects_to() {
        for name in ["127.0.0.1", "2130706433", "localhost", "a.localhost.", "::ffff:127.0.0.1"] {
            assert!(!reaches(name, |_| {}).await, "{name}");
        }
        assert!(reaches("localhost", |grants| grants.allow_private(["localhost:*".parse().unwrap()])).await);
    }

    #[tokio::test]
    async fn public_addresses_are_open_unless_strict() {
        assert!(reaches("localhost", |grants| grants.is_public = |_| true).await);
        let strict = |grants: &mut Grants| {
            grants.is_public = |_| true;
            grants.strict = true;
            grants.allow(["granted.localhost:*".parse().unwrap()]);
        };
        assert!(!reaches("localhost", strict).await);
        assert!(reaches("granted.localhost", strict).await);
    }
}
