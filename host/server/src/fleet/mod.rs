//! Runs on other machines. Temporal finds a worker for each, and sees nothing but run ids.
//! Everything else goes between worker and server directly.

mod client;
mod dispatch;
mod worker;
mod workflow;

pub use dispatch::Temporal;
pub use worker::{WorkerSettings, work};

use anyhow::Context;
use std::time::Duration;
use temporalio_client::{Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, TlsOptions};

#[derive(Clone)]
pub struct Cluster {
    pub address: String,
    pub namespace: String,
    pub task_queue: String,
    pub api_key: Option<String>,
    pub tls: bool,
    /// In PEM.
    pub authority: Option<Vec<u8>>,
    pub certificate_and_key: Option<(Vec<u8>, Vec<u8>)>,
}

impl Cluster {
    /// Temporal is often started in the same breath.
    async fn wait_until_listening(&self, target: &url::Url) -> anyhow::Result<()> {
        const ATTEMPTS: u32 = 100;
        let host = target.host_str().unwrap_or_default();
        let port = target.port_or_known_default().unwrap_or(0);
        for attempt in 0..ATTEMPTS {
            let connecting = tokio::net::TcpStream::connect(format!("{host}:{port}"));
            match tokio::time::timeout(Duration::from_secs(2), connecting).await {
                Ok(Err(error)) if error.kind() == std::io::ErrorKind::ConnectionRefused => {}
                // Any other fault is for the client to explain.
                _ => return Ok(()),
            }
            if attempt == 0 {
                tracing::info!("waiting for Temporal at {}", self.address);
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        anyhow::bail!(
            "cannot connect to Temporal at {}: nothing listens there; start it, or correct the address",
            self.address
        )
    }

    async fn connect(&self) -> anyhow::Result<Client> {
        bucle_core::net::install_tls();
        let (scheme, host) = self.address.split_once("://").unwrap_or(("", &self.address));
        let wants_tls = self.tls || self.authority.is_some() || self.certificate_and_key.is_some() || scheme == "https";
        let is_secure = wants_tls || self.api_key.is_some() && scheme != "http";
        let target: url::Url = format!("{}://{host}", if is_secure { "https" } else { "http" })
            .parse()
            .context("Temporal's address must be HOST:PORT")?;
        self.wait_until_listening(&target).await?;
        let identity = self.certificate_and_key.clone().map(|(certificate, key)| {
            ClientTlsOptions::builder().client_cert(certificate).client_private_key(key).build()
        });
        let tls = TlsOptions::builder()
            .maybe_server_root_ca_cert(self.authority.clone())
            .maybe_client_tls_options(identity)
            .build();
        let options = ConnectionOptions::new(target)
            .identity(format!("bucle-{}", bucle_core::random_hex::<4>()))
            .maybe_tls_options(is_secure.then_some(tls))
            .maybe_api_key(self.api_key.clone())
            .dns_load_balancing(None)
            .build();
        let connecting =
            async { anyhow::Ok(tokio::time::timeout(Duration::from_secs(20), Connection::connect(options)).await??) };
        let connection = connecting
            .await
            .with_context(|| format!("cannot connect to Temporal at {}", self.address))?;
        Ok(Client::new(connection, ClientOptions::new(&self.namespace).build())?)
    }
}

/// The SDK's worker cannot move between threads, so it gets one. Returns what tells it to stop, and its end.
async fn spawn_worker(
    client: Client,
    options: impl FnOnce() -> anyhow::Result<temporalio_sdk::WorkerOptions> + Send + 'static,
) -> anyhow::Result<(Box<dyn Fn() + Send + Sync>, tokio::sync::oneshot::Receiver<anyhow::Result<()>>)> {
    let ((started, stopper), (ended, end)) = (tokio::sync::oneshot::channel(), tokio::sync::oneshot::channel());
    let handle = tokio::runtime::Handle::current();
    std::thread::Builder::new().name("temporal".into()).stack_size(8 << 20).spawn(move || {
        let _ = ended.send(handle.block_on(async {
            let runtime = temporalio_sdk::Runtime::from_current_tokio(Default::default())?;
            let mut worker = temporalio_sdk::Worker::new(&runtime, client, options()?)?;
            let _ = started.send(Box::new(worker.shutdown_handle()) as Box<dyn Fn() + Send + Sync>);
            worker
                .run()
                .await
                .map_err(|error| anyhow::anyhow!("{}", bucle_core::text::with_causes(&error)))
        }));
    })?;
    match stopper.await {
        Ok(stop) => Ok((stop, end)),
        Err(_) => Err(end.await?.err().context("Temporal's worker did not start")?),
    }
}
