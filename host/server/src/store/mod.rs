//! All that a server knows: a database, and files beside it. A replica holds nothing that another would need.

mod batches;
mod db;
mod errors;
mod files;
mod folder;
mod items;
mod jobs;
mod journals;
mod leases;
mod legacy;
mod moving;
mod open;
mod overlap;
mod plugins;
mod purge;
mod queue;
mod reruns;
mod resources;
mod runs;
mod schedules;
mod screens;
mod sessions;
mod sheets;
mod signals;
mod tenants;
mod value;
mod webhooks;

pub use batches::{BatchView, NewBatch, SERVER_STOPPED, Sheet};
pub use db::Db;
pub use errors::{is_disk_full, is_lock_taken, is_transient};
pub use files::{download_path, run_path, screenshot_path};
pub use items::{ItemKind, StoredItem};
pub use jobs::SavedJob;
pub use journals::NewEntries;
pub use leases::{Claim, LEASE_TIME, Lease};
pub use moving::move_installation;
pub use open::Location;
pub use overlap::Repeats;
pub use queue::{NewRun, Queued, Submission};
pub use reruns::Rerun;
pub use resources::{Spending, StoredSecret};
pub use runs::{PlaceInBatch, RunFilter, RunRow};
pub use schedules::{Firing, StoredSchedule};
pub use screens::WATCH_TIME;
pub use sheets::{RowFilter, RowState, SheetColumn, SheetLine};
pub use signals::{Listener, Topic};
pub use tenants::{Quotas, Tenant};
pub use value::rfc3339;
pub use webhooks::{Attempt, DeliveryState, DueDelivery, Webhook, WebhookDelivery, WebhookEvent};

use super::job::TenantId;
use db::Connection;
use files::Files;
use signals::Signals;
use sqlx::{PgPool, SqlitePool};
use std::path::PathBuf;
use std::sync::Arc;
use tokio::runtime::Handle;

#[derive(Clone)]
enum Pools {
    /// Writers queue for their one connection, and keep no reader waiting.
    Sqlite {
        writer: SqlitePool,
        readers: SqlitePool,
    },
    Postgres(PgPool),
}

#[derive(Clone)]
pub struct Store {
    pools: Pools,
    pub(crate) files: Files,
    /// Where there is a data folder.
    folder: Option<PathBuf>,
    signals: Arc<Signals>,
    runtime: Handle,
}

impl Store {
    /// Whether other servers may be using it.
    pub fn is_shared(&self) -> bool {
        self.folder.is_none()
    }

    async fn connect(&self, writes: bool) -> sqlx::Result<Db> {
        let connection = match &self.pools {
            Pools::Sqlite { writer, .. } if writes => Connection::Sqlite(writer.acquire().await?),
            Pools::Sqlite { readers, .. } => Connection::Sqlite(readers.acquire().await?),
            Pools::Postgres(pool) => Connection::Postgres(pool.acquire().await?),
        };
        Ok(Db::new(connection, self.runtime.clone()))
    }

    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Db) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let db = self.connect(false).await?;
        tokio::task::spawn_blocking(move || work(&db)).await?
    }

    /// For a thread that may block.
    pub(crate) fn read_blocking<T>(&self, work: impl FnOnce(&Db) -> anyhow::Result<T>) -> anyhow::Result<T> {
        work(&self.runtime.block_on(self.connect(false))?)
    }

    /// A transaction that changes what a tenant has.
    pub async fn write<T: Send + 'static>(
        &self,
        tenant: TenantId,
        work: impl FnOnce(&Db) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        self.transact(move |db| db.lock_tenant(tenant).and_then(|()| work(db))).await
    }

    /// A transaction that takes its own locks.
    pub async fn transact<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Db) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let (db, store) = (self.connect(true).await?, self.clone());
        let committing = tokio::task::spawn_blocking(move || {
            let (done, topics) = db.transaction(work)?;
            topics.iter().for_each(|topic| store.signals.send(topic, store.is_shared()));
            Ok(done)
        });
        committing.await?
    }

    pub(crate) fn listen(&self, topic: Topic) -> Listener {
        self.signals.listen(topic)
    }

    /// Wakes those who wait in this process.
    pub(crate) fn wake(&self, topic: Topic) {
        self.signals.send(&topic, false);
    }

    /// Looks until it finds something, also through an outage.
    pub(crate) async fn wait_for<T: Send + 'static>(
        &self,
        topic: Topic,
        look: impl FnOnce(&Db) -> anyhow::Result<Option<T>> + Clone + Send + 'static,
    ) -> T {
        let mut listener = self.listen(topic);
        loop {
            if let Ok(Some(found)) = self.read(look.clone()).await {
                return found;
            }
            listener.wait().await;
        }
    }

    pub(crate) fn exchange_signals(&self, replica: &str) {
        if let Pools::Postgres(pool) = &self.pools {
            tokio::spawn(self.signals.clone().pass_on(pool.clone(), replica.into()));
            tokio::spawn(self.signals.clone().take_in(pool.clone(), replica.into()));
        }
    }
}
