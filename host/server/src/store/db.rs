//! One connection to SQLite or PostgreSQL, for one set of queries.
//!
//! Its calls block. So a transaction has a thread to itself, and is not cut in two when a client hangs up.

use super::signals::Topic;
use super::value::{Row, Value, params};
use crate::job::TenantId;
use anyhow::bail;
use sqlx::pool::PoolConnection;
use sqlx::{AssertSqlSafe, Column, Postgres, Row as _, Sqlite, TypeInfo, ValueRef};
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::Handle;

/// For a database that has gone silent. PostgreSQL gives up on a slow statement sooner.
const ANSWER_TIME: Duration = Duration::from_secs(60);
/// A longer statement was made for its values, and is not worth keeping prepared.
const LONGEST_CACHED: usize = 1500;

pub enum Connection {
    Sqlite(PoolConnection<Sqlite>),
    Postgres(PoolConnection<Postgres>),
}

pub struct Db {
    connection: RefCell<Connection>,
    runtime: Handle,
    /// A transaction or a statement may be under way, so the connection cannot go back to its pool.
    is_busy: Cell<bool>,
    is_undone: Cell<bool>,
    topics: RefCell<Vec<Topic>>,
}

macro_rules! on_either {
    ($db:expr, $connection:ident => $work:expr) => {
        match &mut *$db.connection.borrow_mut() {
            Connection::Sqlite($connection) => $work,
            Connection::Postgres($connection) => $work,
        }
    };
}

macro_rules! query {
    ($sql:expr, $params:expr) => {
        $params.into_iter().fold(
            sqlx::query(AssertSqlSafe($sql)).persistent($sql.len() <= LONGEST_CACHED),
            |query, value| match value {
                Value::Null => query.bind(None::<i64>),
                Value::Integer(number) => query.bind(number),
                Value::Real(number) => query.bind(number),
                Value::Text(text) => query.bind(text),
                Value::Blob(bytes) => query.bind(bytes),
            },
        )
    };
}

macro_rules! value_at {
    ($row:expr, $index:expr) => {{
        let raw = $row.try_get_raw($index)?;
        match raw.type_info().name() {
            _ if raw.is_null() => Value::Null,
            "INTEGER" | "INT8" => Value::Integer($row.try_get_unchecked($index)?),
            "INT4" => Value::Integer(Some($row.try_get_unchecked::<i32, _>($index)?.into())),
            "BOOL" => Value::Integer(Some($row.try_get_unchecked::<bool, _>($index)?.into())),
            "REAL" | "FLOAT8" => Value::Real($row.try_get_unchecked($index)?),
            "TEXT" => Value::Text($row.try_get_unchecked($index)?),
            "BLOB" | "BYTEA" => Value::Blob($row.try_get_unchecked($index)?),
            other => bail!("a query gives the type {other}"),
        }
    }};
}

impl Db {
    pub(super) fn new(connection: Connection, runtime: Handle) -> Self {
        let (is_busy, is_undone) = Default::default();
        Self { connection: connection.into(), runtime, is_busy, is_undone, topics: RefCell::default() }
    }

    pub(super) fn is_postgres(&self) -> bool {
        matches!(*self.connection.borrow(), Connection::Postgres(_))
    }

    fn wait<T>(&self, answer: impl Future<Output = sqlx::Result<T>>) -> anyhow::Result<T> {
        let was_busy = self.is_busy.replace(true);
        let answered = self.runtime.block_on(async { tokio::time::timeout(ANSWER_TIME, answer).await })?;
        self.is_busy.set(was_busy);
        Ok(answered?)
    }

    pub(super) fn all<T>(
        &self,
        sql: &str,
        params: Vec<Value>,
        mut read: impl FnMut(&Row) -> anyhow::Result<T>,
    ) -> anyhow::Result<Vec<T>> {
        let mut rows = Vec::new();
        on_either!(self, connection => {
            let mut columns: Option<Arc<[String]>> = None;
            for found in self.wait(query!(sql, params).fetch_all(&mut **connection))? {
                let names = || found.columns().iter().map(|column| column.name().to_owned()).collect();
                let mut row = Row { columns: columns.get_or_insert_with(names).clone(), values: Vec::new() };
                for index in 0..found.len() {
                    row.values.push(value_at!(found, index));
                }
                rows.push(row);
            }
        });
        rows.into_iter().map(|row| read(&row)).collect()
    }

    pub(super) fn one<T>(
        &self,
        sql: &str,
        params: Vec<Value>,
        read: impl FnMut(&Row) -> anyhow::Result<T>,
    ) -> anyhow::Result<Option<T>> {
        Ok(self.all(sql, params, read)?.pop())
    }

    pub(super) fn has(&self, sql: &str, params: Vec<Value>) -> anyhow::Result<bool> {
        Ok(self.one(&format!("{sql} LIMIT 1"), params, |_| Ok(()))?.is_some())
    }

    /// Whether any row changed.
    pub(super) fn change(&self, sql: &str, params: Vec<Value>) -> anyhow::Result<bool> {
        Ok(on_either!(self, connection => self.wait(query!(sql, params).execute(&mut **connection))?.rows_affected())
            > 0)
    }

    /// Several statements, with no deadline: a migration takes as long as the data needs.
    pub(super) fn script(&self, sql: &str) -> anyhow::Result<()> {
        let script = || sqlx::raw_sql(AssertSqlSafe(sql));
        Ok(on_either!(self, connection => self.runtime.block_on(script().execute(&mut **connection)).map(drop))?)
    }

    /// `into` is a table with its columns.
    pub(super) fn insert(&self, into: &str, rows: impl IntoIterator<Item = Vec<Value>>) -> anyhow::Result<()> {
        const ROWS_AT_ONCE: usize = 100;
        let mut rows = rows.into_iter().peekable();
        while rows.peek().is_some() {
            let mut params = Vec::new();
            let mut place = |value| match value {
                Value::Null => "NULL".to_owned(),
                value => {
                    params.push(value);
                    format!("${}", params.len())
                }
            };
            let tuple = |row: Vec<Value>| Vec::from_iter(row.into_iter().map(&mut place)).join(", ");
            let tuples = Vec::from_iter(rows.by_ref().take(ROWS_AT_ONCE).map(tuple)).join("), (");
            self.change(&format!("INSERT INTO {into} VALUES ({tuples})"), params)?;
        }
        Ok(())
    }

    /// Commits unless the work fails or undoes itself. Also returns the topics to signal.
    pub(super) fn transaction<T>(
        &self,
        work: impl FnOnce(&Self) -> anyhow::Result<T>,
    ) -> anyhow::Result<(T, Vec<Topic>)> {
        self.is_busy.set(true);
        self.change(if self.is_postgres() { "BEGIN" } else { "BEGIN IMMEDIATE" }, params![])?;
        let done = work(self);
        if done.is_ok() && !self.is_undone.get() {
            self.change("COMMIT", params![])?;
            self.is_busy.set(false);
            return Ok((done?, self.topics.take()));
        }
        let is_silent = done.as_ref().is_err_and(|error| error.is::<tokio::time::error::Elapsed>());
        self.is_busy.set(is_silent || self.change("ROLLBACK", params![]).is_err());
        Ok((done?, Vec::new()))
    }

    /// For work that ends in a refusal, which is no error.
    pub(super) fn undo<T>(&self, refusal: T) -> anyhow::Result<T> {
        self.is_undone.set(true);
        Ok(refusal)
    }

    /// Wakes those who wait for it, once the transaction is committed.
    pub(super) fn signal(&self, topic: Topic) {
        self.topics.borrow_mut().push(topic);
    }

    /// The query, so that it locks its rows. SQLite has one writer, and needs no locks.
    pub(super) fn locking(&self, sql: &str) -> String {
        format!("{sql}{}", if self.is_postgres() { " FOR NO KEY UPDATE" } else { "" })
    }

    /// A tenant's changes go one after another. No other lock is taken before this one, so there are no deadlocks.
    pub(super) fn lock_tenant(&self, tenant: TenantId) -> anyhow::Result<()> {
        self.signal(Topic::Tenant(tenant));
        self.on_postgres(&self.locking("SELECT id FROM tenants WHERE id = $1"), params![tenant])
    }

    /// For the schema and the plugins' files, which belong to no tenant.
    pub(super) fn lock_common(&self) -> anyhow::Result<()> {
        self.on_postgres("SELECT pg_advisory_xact_lock(hashtext('bucle'))", params![])
    }

    pub(super) fn on_postgres(&self, sql: &str, params: Vec<Value>) -> anyhow::Result<()> {
        if self.is_postgres() { self.change(sql, params).map(drop) } else { Ok(()) }
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        if self.is_busy.get() {
            on_either!(self, connection => connection.close_on_drop());
        }
    }
}
