//! Connects to a store, and brings its schema up to date.

use super::files::Files;
use super::value::{first, params};
use super::{Db, Pools, Store};
use anyhow::{Context, ensure};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::runtime::Handle;

/// Each brings the schema to its version. A released one is never edited.
const SQLITE: &[(u32, &str)] = &[
    (1, include_str!("sqlite/001-start.sql")),
    (2, include_str!("sqlite/002-jobs.sql")),
    (3, include_str!("sqlite/003-receipts.sql")),
];
const POSTGRES: &[(u32, &str)] = &[(3, include_str!("postgres/003-start.sql"))];
const DATABASE: &str = "bucle.db";
const POSTGRES_CONNECTIONS: u32 = 12;

#[derive(Clone)]
pub enum Location {
    /// SQLite and files, for one server.
    Folder(PathBuf),
    /// PostgreSQL and object storage, each by its URL, for any number.
    Shared { database: String, storage: Option<String> },
}

impl Store {
    pub fn exists(folder: &Path) -> bool {
        folder.join(DATABASE).is_file()
    }

    pub async fn open(location: &Location) -> anyhow::Result<Self> {
        match location {
            Location::Folder(folder) => {
                let opened = Self::open_folder(folder).await;
                opened.with_context(|| format!("cannot use the data folder {}", folder.display()))
            }
            Location::Shared { database, storage } => {
                let files = storage.as_deref().map(Files::at).transpose().context("cannot use the storage")?;
                let opened = Self::open_shared(database, files.unwrap_or_default()).await;
                let store = opened.context("cannot use the database")?;
                if storage.is_some() {
                    store.check_storage_is_ours().await.context("cannot use the storage")?;
                }
                Ok(store)
            }
        }
    }

    async fn open_folder(folder: &Path) -> anyhow::Result<Self> {
        let folder = std::path::absolute(folder)?;
        let files = Files::in_folder(&folder)?;
        let options = SqliteConnectOptions::new()
            .filename(folder.join(DATABASE))
            .create_if_missing(true)
            .busy_timeout(Duration::from_secs(10))
            .journal_mode(SqliteJournalMode::Wal)
            // A run that was answered with 202 also outlasts a power cut.
            .synchronous(SqliteSynchronous::Full)
            .disable_statement_logging();
        // All stay open, since a full disk or a lack of descriptors would keep them from opening again.
        let pool = |size| {
            let pool = SqlitePoolOptions::new()
                .min_connections(size)
                .max_connections(size)
                .test_before_acquire(false);
            pool.idle_timeout(None).max_lifetime(None).connect_with(options.clone())
        };
        let writer = pool(1).await?;
        let pools = Pools::Sqlite { writer: writer.clone(), readers: writer.clone() };
        let store = Self::migrated(pools, files, Some(folder)).await?;
        // A connection from before the migration would prepare its first statement by the old schema.
        Ok(Self { pools: Pools::Sqlite { writer, readers: pool(4).await? }, ..store })
    }

    async fn open_shared(url: &str, files: Files) -> anyhow::Result<Self> {
        bucle_core::net::install_tls();
        // The parser's errors could quote a password.
        let options = Some(url).filter(|url| url.starts_with("postgres")).and_then(|url| url.parse().ok());
        let options: PgConnectOptions = options.context("write it as postgres://USER@HOST/NAME")?;
        // A replica that freezes in a transaction must not keep its locks.
        let timeouts = [("idle_in_transaction_session_timeout", "10s"), ("statement_timeout", "30s")];
        let options = options.application_name("bucle").options(timeouts).disable_statement_logging();
        // A pool would try again in silence, and then say only that it timed out.
        let first_connection = tokio::time::timeout(Duration::from_secs(20), options.connect()).await;
        first_connection.context("it does not answer")??.close().await?;
        let pool = PgPoolOptions::new()
            .max_connections(POSTGRES_CONNECTIONS)
            .acquire_timeout(Duration::from_secs(5));
        Self::migrated(Pools::Postgres(pool.connect_lazy_with(options)), files, None).await
    }

    async fn migrated(pools: Pools, files: Files, folder: Option<PathBuf>) -> anyhow::Result<Self> {
        let store = Self { pools, files, folder, signals: Default::default(), runtime: Handle::current() };
        store.transact(migrate).await?;
        Ok(store)
    }

    /// A replica with the wrong bucket would lose files, and delete those of another installation.
    async fn check_storage_is_ours(&self) -> anyhow::Result<()> {
        const MARK: &str = "installation";
        let (id, is_marked) = self
            .transact(|db| {
                db.add_fact(MARK, &bucle_core::random_hex::<16>())?;
                Ok((db.fact(MARK)?.unwrap_or_default(), db.fact("storage is marked")?.is_some()))
            })
            .await?;
        match self.files.read(MARK).await? {
            Some(found) => ensure!(found == id.as_bytes(), "it belongs to another database; name another prefix"),
            None => {
                ensure!(
                    !is_marked,
                    "this database keeps its files elsewhere; name the storage that the other replicas have"
                );
                self.files.write(MARK, id.into()).await?;
            }
        }
        self.transact(|db| db.add_fact("storage is marked", "")).await
    }
}

fn migrate(db: &Db) -> anyhow::Result<()> {
    db.lock_common()?;
    let (migrations, reading) = if db.is_postgres() {
        db.script("SET LOCAL client_min_messages = error; CREATE TABLE IF NOT EXISTS migrations (version BIGINT)")?;
        (POSTGRES, "SELECT coalesce(max(version), 0) FROM migrations")
    } else {
        (SQLITE, "PRAGMA user_version")
    };
    let found: u32 = db.one(reading, params![], first)?.unwrap_or(0);
    let is_known = migrations.iter().any(|(version, _)| *version >= found);
    ensure!(is_known, "a newer Bucle wrote it (schema version {found}); upgrade Bucle");
    for (version, migration) in migrations.iter().filter(|(version, _)| *version > found) {
        db.on_postgres("SET LOCAL statement_timeout = 0", params![])?;
        db.script(migration)?;
        db.script(&match db.is_postgres() {
            true => format!("INSERT INTO migrations VALUES ({version})"),
            false => format!("PRAGMA user_version = {version}"),
        })?;
    }
    Ok(())
}

impl Db {
    pub(super) fn fact(&self, name: &str) -> anyhow::Result<Option<String>> {
        self.one("SELECT value FROM facts WHERE name = $1", params![name], first)
    }

    /// The first value stands.
    pub(super) fn add_fact(&self, name: &str, value: &str) -> anyhow::Result<()> {
        self.change("INSERT INTO facts VALUES ($1, $2) ON CONFLICT DO NOTHING", params![name, value])
            .map(drop)
    }
}
