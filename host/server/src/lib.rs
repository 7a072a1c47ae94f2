//! Many tenants' runs behind one API. They use the same loop, limits and guards as the command line.
//!
//! `api` has the routes and serves the console. `store` keeps all that replicas share, `scheduler` picks the next
//! run, and `runner` carries it out, here or in a worker of the `fleet`.

mod api;
mod assignment;
mod changes;
mod connections;
mod cron;
#[cfg(feature = "temporal")]
pub mod fleet;
mod freezes;
mod housekeeping;
mod job;
mod job_memory;
mod ledger;
mod link;
mod live;
mod local_link;
mod progress;
mod protocol;
mod runner;
mod saving;
mod scheduler;
pub mod store;
mod telemetry;
mod url_login;
mod vault;
mod webhooks;
mod wording;
mod workspace;

pub use api::{MAX_BATCH_ROWS, SheetContent, SheetRow};
pub use connections::raise_descriptor_limit;
pub use job::Choice;
pub use runner::Runner;
pub use scheduler::Dispatcher;

use anyhow::Context;
use bucle_core::{Code, Limits, Size, lock};
use connections::Connections;
use job::TenantId;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use store::{Store, Tenant};
use telemetry::Telemetry;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use vault::Vault;

pub struct Settings {
    /// Runs at a time, over all tenants.
    pub slots: usize,
    pub max_connections: usize,
    /// Of a file that a tenant stores.
    pub max_file_size: Size,
    /// The most that a tenant can ask for, and what it gets by default.
    pub limits: Limits,
    /// Imposed on every tenant.
    pub policies: Vec<Choice>,
    /// How long traces are kept.
    pub keep: Duration,
    pub secrets_key: Option<String>,
    pub metrics_token: Option<String>,
    /// Opens the routes under /operator.
    pub operator_token: String,
    /// Set if workers perform the runs.
    pub worker_token: Option<String>,
}

/// Where a running server answers its operator. It is kept in the data folder, for that user alone.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct OperatorAccess {
    pub url: String,
    pub token: String,
}

impl OperatorAccess {
    pub const FILE: &str = "operator.json";
}

/// What a tenant may have only a few of at a time, so that it cannot crowd out the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum CostlyWork {
    Upload,
    Check,
    Download,
    Search,
    Stream,
}

pub struct Server {
    store: Store,
    runner: Arc<Runner>,
    settings: Settings,
    vault: Option<Vault>,
    /// For what no other process has to read. It is none among replicas.
    own_vault: Option<Vault>,
    /// Names this process in its leases.
    replica: String,
    /// The runs that it sees through, each with its attempt.
    own_runs: Mutex<HashSet<(String, Option<String>)>>,
    /// Since when it has been in touch with the store, and when last.
    contact: Mutex<(Instant, Instant)>,
    turns: Mutex<HashMap<(TenantId, CostlyWork), Arc<Semaphore>>>,
    /// Endings since the start, by code, for the metrics.
    endings: Mutex<BTreeMap<String, u64>>,
    connections: Connections,
    telemetry: Option<Telemetry>,
    draining: CancellationToken,
    /// Ends the runs in progress, when draining takes too long.
    aborting: CancellationToken,
    _sole_user: Option<std::fs::File>,
}

impl Server {
    pub async fn new(store: Store, runner: Arc<Runner>, settings: Settings) -> anyhow::Result<Arc<Self>> {
        let _sole_user = store.claim_folder().await?;
        if !store.is_shared() {
            // What the runs of a server that was killed have left.
            let _ = tokio::fs::remove_dir_all(&runner.work_folder).await;
        }
        Ok(Arc::new(Self {
            vault: settings.secrets_key.as_deref().map(Vault::new).transpose()?,
            own_vault: (!store.is_shared()).then(|| Vault::new(&bucle_core::random_hex::<32>())).transpose()?,
            store,
            runner,
            settings,
            replica: bucle_core::random_hex::<8>(),
            own_runs: Mutex::default(),
            contact: Mutex::new((Instant::now(), Instant::now())),
            turns: Mutex::default(),
            // A series that began with its first event would hide that one from `rate`.
            endings: Mutex::new(
                Code::OF_RUNS.iter().chain(&Code::OF_GOALS).map(|code| (code.to_string(), 0)).collect(),
            ),
            connections: Connections::default(),
            telemetry: Telemetry::from_environment()?,
            draining: CancellationToken::new(),
            aborting: CancellationToken::new(),
            _sole_user,
        }))
    }

    /// Answers requests and starts runs, in the background. Returns the address that it listens on.
    pub async fn start(
        self: &Arc<Self>,
        address: SocketAddr,
        dispatcher: Arc<dyn Dispatcher>,
    ) -> anyhow::Result<SocketAddr> {
        let listener = tokio::net::TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}"))?;
        let address = listener.local_addr()?;
        let local =
            if address.ip().is_unspecified() { SocketAddr::from(([127, 0, 0, 1], address.port())) } else { address };
        let access = OperatorAccess { url: format!("http://{local}"), token: self.settings.operator_token.clone() };
        // A full disk must not keep the server from starting.
        if let Err(error) = self.store.publish_operator_access(&access).await {
            tracing::warn!("cannot write {}: {error:#}", OperatorAccess::FILE);
        }
        self.keep_own_plugins().await?;
        self.store.exchange_signals(&self.replica);
        self.beat_once().await?;
        tokio::spawn(self.clone().beat());
        self.recover(&dispatcher).await?;
        tokio::spawn(self.clone().schedule(dispatcher));
        tokio::spawn(self.clone().tend_schedules());
        tokio::spawn(self.clone().tidy());
        tokio::spawn(self.clone().empty_trash());
        tokio::spawn(self.clone().close_revoked_connections());
        tokio::spawn(self.clone().deliver_webhooks());
        let most = self.settings.max_connections.min(raise_descriptor_limit());
        tokio::spawn(self.connections.clone().accept(listener, api::router(self.clone()), most));
        Ok(address)
    }

    /// Starts no more runs, and waits for those in progress. When `impatience` resolves, it ends them.
    pub async fn drain(&self, impatience: impl Future<Output = ()>) {
        self.draining.cancel();
        let idle = async || {
            while !lock(&self.own_runs).is_empty() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::select! {
            () = idle() => {}
            () = impatience => self.aborting.cancel(),
        }
        let _ = tokio::time::timeout(Duration::from_secs(5), idle()).await;
        let replica = self.replica.clone();
        let _ = self.store.transact(move |db| db.remove_replica(&replica)).await;
        self.runner.close_browsers(Duration::ZERO).await;
        if let Some(telemetry) = &self.telemetry {
            telemetry.flush().await;
        }
        // Lets live streams send their last event.
        tokio::time::sleep(Duration::from_millis(200)).await;
    }

    /// The operator's policies for this tenant.
    fn imposed_on<'a>(&'a self, tenant: &'a Tenant) -> impl Iterator<Item = &'a Choice> {
        self.settings.policies.iter().chain(&tenant.policies)
    }

    fn turns(&self, tenant: TenantId, kind: CostlyWork) -> Arc<Semaphore> {
        let most = match kind {
            CostlyWork::Upload | CostlyWork::Search => 1,
            CostlyWork::Check => 2,
            CostlyWork::Download => 4,
            CostlyWork::Stream => 128,
        };
        lock(&self.turns)
            .entry((tenant, kind))
            .or_insert_with(|| Arc::new(Semaphore::new(most)))
            .clone()
    }
}

/// Gives work that runs plugins a thread of its own, so that a spinning one slows no request and no other run
/// by more than its share of the processor.
async fn on_own_thread<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> anyhow::Result<T> {
    let (runtime, (sender, result)) = (tokio::runtime::Handle::current(), tokio::sync::oneshot::channel());
    std::thread::Builder::new()
        .stack_size(8 << 20)
        .spawn(move || drop(sender.send(runtime.block_on(work))))?;
    result.await.context("the host failed")
}
