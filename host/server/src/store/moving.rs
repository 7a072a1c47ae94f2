//! Moves an installation from a data folder to PostgreSQL and object storage.

use super::folder::MOVED;
use super::value::{Row, Value, first, params};
use super::{Db, Store};
use anyhow::{Context, ensure};
use futures_util::{StreamExt, TryStreamExt};

/// Each comes after those that it refers to.
const TABLES: &[&str] = &[
    "tenants",
    "plugins",
    "plugin_names",
    "secrets",
    "spending",
    "items",
    "jobs",
    "sessions",
    "schedules",
    "batches",
    "runs",
    "leases",
    "entries",
    "webhooks",
    "deliveries",
    "trash",
];
/// Triggers add these up anew.
const TOTALS: &[(&str, &str)] = &[("tenants", "stored"), ("webhooks", "messages")];
const PORTION: usize = 100;

fn check_is_empty(db: &Db) -> anyhow::Result<()> {
    ensure!(!db.has("SELECT id FROM tenants", params![])?, "the database has tenants already; name an empty one");
    Ok(())
}

/// Returns the number of rows.
fn copy_table(source: &Db, target: &Db, table: &str) -> anyhow::Result<usize> {
    let sql = format!("SELECT rowid AS place, * FROM {table} WHERE rowid > $1 ORDER BY rowid LIMIT {PORTION}");
    let (mut after, mut count) = (0i64, 0);
    loop {
        let rows = source
            .all(&sql, params![after], |row| Ok(Row { columns: row.columns.clone(), values: row.values.clone() }))?;
        let Some(last) = rows.last() else { return Ok(count) };
        (after, count) = (last.get("place")?, count + rows.len());
        let columns = last.columns.clone();
        let values = |row: Row| {
            let is_total = |column: &String| TOTALS.contains(&(table, column));
            let own = row.values.into_iter().zip(columns.iter()).skip(1);
            own.map(|(value, column)| if is_total(column) { Value::Integer(Some(0)) } else { value })
                .collect()
        };
        target.insert(&format!("{table} ({})", columns[1..].join(", ")), rows.into_iter().map(values))?;
    }
}

fn copy_rows(source: &Db, target: &Db) -> anyhow::Result<usize> {
    target.script("SET LOCAL idle_in_transaction_session_timeout = 0; LOCK TABLE tenants IN EXCLUSIVE MODE")?;
    check_is_empty(target)?;
    let mut count = 0;
    for table in TABLES {
        count += copy_table(source, target, table).with_context(|| format!("cannot copy the table {table}"))?;
    }
    // It has no rowid.
    let sql = "SELECT run, digest FROM run_plugins WHERE (run, digest) > ($1, $2) ORDER BY run, digest LIMIT 1000";
    let mut after = params![0i64, ""];
    while let rows @ [.., last] = &source.all(sql, after, |row| Ok(row.values.clone()))?[..] {
        target.insert("run_plugins (run, digest)", rows.to_vec())?;
        after = last.clone();
    }
    // No id is used again, or a new tenant could inherit something.
    for (table, column) in
        [("tenants", "id"), ("runs", "seq"), ("batches", "seq"), ("deliveries", "seq"), ("schedules", "seq")]
    {
        let last: Option<i64> = source.one("SELECT seq FROM sqlite_sequence WHERE name = $1", params![table], first)?;
        target.change(
            "SELECT setval(pg_get_serial_sequence($1, $2), $3)",
            params![table, column, last.unwrap_or(0) + 1],
        )?;
    }
    Ok(count)
}

/// Returns how many rows and files there were. The rows go last and all at once, so it can be run again after a fault.
pub async fn move_installation(source: &Store, target: &Store) -> anyhow::Result<(usize, usize)> {
    let _claim = source.claim_folder().await?;
    target.read(check_is_empty).await?;
    let mut files = Vec::new();
    for folder in ["plugins", "items", "runs"] {
        files.extend(source.files.list(folder).await?);
    }
    let copy = async |path: String| match source.files.read(&path).await? {
        Some(content) => target.files.write(&path, content).await,
        None => Ok(()),
    };
    let copies = futures_util::stream::iter(&files).map(|file| copy(file.location.to_string()));
    copies.buffer_unordered(8).try_collect::<()>().await.context("cannot copy the files")?;
    let folder = source.clone();
    let rows = target.transact(move |db| folder.read_blocking(|source| copy_rows(source, db))).await?;
    source.files.write(MOVED, Vec::new()).await?;
    Ok((rows, files.len()))
}
