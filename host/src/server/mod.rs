//! Many tenants' runs behind one API. They use the same loop, limits and guards as the command line.

mod active;
mod api;
#[cfg(feature = "temporal")]
pub mod fleet;
mod job;
mod ledger;
#[cfg(feature = "temporal")]
mod protocol;
mod runner;
mod scheduler;
pub mod store;
mod vault;
mod wording;

pub use job::Choice;
pub use runner::Runner;
pub use scheduler::Dispatcher;

use crate::domain::{Limits, lock};
use active::ActiveRun;
use anyhow::Context;
use job::TenantId;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::{net::SocketAddr, time::Duration};
use store::Store;
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;
use vault::Vault;

pub struct Settings {
    /// Runs at a time, over all tenants.
    pub slots: usize,
    /// The most that a tenant can ask for, and what it gets by default.
    pub limits: Limits,
    /// Imposed on every tenant.
    pub policies: Vec<Choice>,
    /// How long traces are kept.
    pub keep: Duration,
    pub secrets_key: Option<String>,
    pub metrics_token: Option<String>,
    /// Set if workers perform the runs.
    pub worker_token: Option<String>,
}

/// What a tenant may have only a few of at a time, so that it cannot crowd out the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Costly {
    Upload,
    Check,
    Download,
    Stream,
}

pub struct Server {
    store: Store,
    runner: Arc<Runner>,
    settings: Settings,
    vault: Option<Vault>,
    active: Mutex<HashMap<String, Arc<ActiveRun>>>,
    turns: Mutex<HashMap<(TenantId, Costly), Arc<Semaphore>>>,
    /// Endings since the start, by code, for the metrics.
    endings: Mutex<std::collections::BTreeMap<String, u64>>,
    /// A run has been queued or has ended.
    wake: Notify,
    draining: CancellationToken,
    /// Ends the runs in progress, when draining takes too long.
    aborting: CancellationToken,
    _sole_user: std::fs::File,
}

impl Server {
    pub async fn new(store: Store, runner: Arc<Runner>, settings: Settings) -> anyhow::Result<Arc<Self>> {
        let claiming = store.on_disk(|store| {
            let claim = store.claim_folder()?;
            for (_, bytes) in crate::catalog::BUNDLED {
                store.keep_plugin_file(bytes)?;
            }
            Ok(claim)
        });
        let _sole_user = claiming.await?;
        Ok(Arc::new(Self {
            vault: settings.secrets_key.as_deref().map(Vault::new).transpose()?,
            store,
            runner,
            settings,
            active: Mutex::default(),
            turns: Mutex::default(),
            endings: Mutex::default(),
            wake: Notify::new(),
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
        self.recover(&dispatcher).await?;
        tokio::spawn(self.clone().schedule(dispatcher));
        tokio::spawn(self.clone().tidy());
        let listener = axum::serve::ListenerExt::tap_io(listener, |client| drop(client.set_nodelay(true)));
        tokio::spawn(axum::serve(listener, api::router(self.clone())).into_future());
        Ok(address)
    }

    /// Starts no more runs, and waits for those in progress. When `impatience` resolves, it ends them.
    pub async fn drain(&self, impatience: impl Future<Output = ()>) {
        self.draining.cancel();
        let idle = async || {
            while !lock(&self.active).is_empty() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::select! {
            () = idle() => {}
            () = impatience => self.aborting.cancel(),
        }
        let _ = tokio::time::timeout(Duration::from_secs(5), idle()).await;
        self.runner.close_browsers(Duration::ZERO).await;
        // Lets live streams send their last event.
        tokio::time::sleep(Duration::from_millis(200)).await;
    }

    fn active(&self, id: &str) -> Option<Arc<ActiveRun>> {
        lock(&self.active).get(id).cloned()
    }

    fn turns(&self, tenant: TenantId, kind: Costly) -> Arc<Semaphore> {
        let most = match kind {
            Costly::Upload => 1,
            Costly::Check => 2,
            Costly::Download => 4,
            Costly::Stream => 128,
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
