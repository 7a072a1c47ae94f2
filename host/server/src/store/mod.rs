//! The data folder: one SQLite database, and files beside it.

mod batches;
mod files;
mod items;
mod purge;
mod queue;
mod reruns;
mod resources;
mod runs;
mod tenants;
mod webhooks;

pub use batches::{BatchView, NewBatch, SERVER_STOPPED, Sheet};
pub use items::{ItemKind, StoredItem};
pub use queue::{Queued, Submission};
pub use reruns::Rerun;
pub use resources::{Spending, StoredSecret};
pub use runs::{PlaceInBatch, RunRow};
pub use tenants::{Quotas, Tenant};
pub use webhooks::{DeliveryState, DueDelivery, Webhook, WebhookDelivery, WebhookEvent};

use super::job::TenantId;
use anyhow::{Context, ensure};
use bucle_core::lock;
use rusqlite::{Connection, Params, Row, TransactionBehavior};
use serde::{Serialize, de::DeserializeOwned};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

/// A database's `user_version` says how many of these it has had. A released one is never edited.
const MIGRATIONS: &[&str] =
    &[include_str!("001-start.sql"), include_str!("002-jobs.sql"), include_str!("003-receipts.sql")];
const DATABASE: &str = "bucle.db";

#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
    db: Arc<Mutex<Db>>,
}

pub struct Db(Connection);

impl Store {
    pub fn exists(folder: &Path) -> bool {
        folder.join(DATABASE).is_file()
    }

    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let open = || {
            std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            let mut db = Connection::open(folder.join(DATABASE))?;
            db.busy_timeout(Duration::from_secs(10))?;
            // With FULL, a run that was answered with 202 also outlasts a power cut.
            db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")?;
            db.set_transaction_behavior(TransactionBehavior::Immediate);
            migrate(&mut db)?;
            anyhow::Ok(Self { folder: std::path::absolute(folder)?, db: Arc::new(Mutex::new(Db(db))) })
        };
        open().with_context(|| format!("cannot use the data folder {}", folder.display()))
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Db) -> anyhow::Result<T>) -> anyhow::Result<T> {
        work(&mut lock(&self.db))
    }

    /// For async code: a commit waits for the disk.
    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Db) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        self.on_disk(move |store| store.with(work)).await
    }

    /// For async code, and work on the files beside the database.
    pub async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let store = self.clone();
        tokio::task::spawn_blocking(move || work(&store)).await?
    }
}

fn migrate(db: &mut Connection) -> anyhow::Result<()> {
    let transaction = db.transaction()?;
    let version: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(version as usize <= MIGRATIONS.len(), "a newer Bucle wrote it (schema version {version}); upgrade Bucle");
    for (version, migration) in (1u32..).zip(MIGRATIONS).skip(version as usize) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", version)?;
    }
    Ok(transaction.commit()?)
}

impl Db {
    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> anyhow::Result<T>,
    ) -> anyhow::Result<Vec<T>> {
        self.0.prepare_cached(sql)?.query_and_then(params, read)?.collect()
    }

    fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> anyhow::Result<T>,
    ) -> anyhow::Result<Option<T>> {
        Ok(self.all(sql, params, read)?.pop())
    }

    /// Whether any row changed.
    fn change(&self, sql: &str, params: impl Params) -> anyhow::Result<bool> {
        Ok(self.0.prepare_cached(sql)?.execute(params)? > 0)
    }
}

fn first<T: rusqlite::types::FromSql>(row: &Row) -> anyhow::Result<T> {
    Ok(row.get(0)?)
}

fn json<T: DeserializeOwned>(row: &Row, column: &str) -> anyhow::Result<T> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str_or_null()?.unwrap_or("null"))?)
}

fn unsigned(row: &Row, column: &str) -> anyhow::Result<u64> {
    Ok(row.get::<_, i64>(column)?.max(0) as u64)
}

/// In RFC 3339.
fn time(row: &Row, column: &str) -> anyhow::Result<String> {
    let since_1970 = Duration::from_secs(unsigned(row, column)?);
    Ok(humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + since_1970).to_string())
}

/// An enum's variant, stored by the name that it has in JSON.
fn word<T: DeserializeOwned>(row: &Row, column: &str) -> anyhow::Result<T> {
    Ok(serde_json::from_value(row.get::<_, String>(column)?.into())?)
}

fn as_word(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}

/// Whether an error comes down to a disk without room.
pub fn is_disk_full(error: &anyhow::Error) -> bool {
    use std::io::ErrorKind::{QuotaExceeded, StorageFull};
    error
        .chain()
        .any(|cause| match (cause.downcast_ref::<rusqlite::Error>(), cause.downcast_ref::<std::io::Error>()) {
            (Some(error), _) => error.sqlite_error_code() == Some(rusqlite::ErrorCode::DiskFull),
            (_, error) => error.is_some_and(|error| matches!(error.kind(), StorageFull | QuotaExceeded)),
        })
}
