//! Removes what has expired, what a removed tenant had, and the files that nothing refers to. Long work goes in
//! portions, and lets the others in between.

use super::files::run_path;
use super::value::{Value, first, params};
use super::{Db, Store, TenantId, Topic};
use std::time::Duration;

const PORTION: usize = 500;
const ENTRIES_AT_ONCE: usize = 2000;
/// For a server in another process, which does not queue for SQLite with this one.
const PAUSE: Duration = Duration::from_millis(30);

impl Db {
    /// Puts the files and entries of the runs that fit `condition` into the trash.
    pub(super) fn trash_traces(&self, condition: &str, params: Vec<Value>) -> anyhow::Result<()> {
        let sql = format!(
            "INSERT INTO trash (path, run) SELECT '{}' || id, seq FROM runs
            WHERE {condition} AND (trace_bytes > 0 OR state = 'running') ON CONFLICT DO NOTHING",
            run_path("")
        );
        self.signal(Topic::Trash);
        self.change(&sql, params).map(drop)
    }

    fn expire(&self, runs: &[i64]) -> anyhow::Result<()> {
        let listed = Vec::from_iter(runs.iter().map(i64::to_string)).join(", ");
        self.trash_traces(&format!("seq IN ({listed})"), params![])?;
        self.change(&format!("UPDATE runs SET is_expired = 1, trace_bytes = 0 WHERE seq IN ({listed})"), params![])?;
        // A row that can be resumed still needs its plugins.
        let sql = format!(
            "DELETE FROM run_plugins WHERE run IN (
            SELECT seq FROM runs WHERE seq IN ({listed}) AND coalesce(row_status, '') NOT IN ('left', 'not-done', 'skipped', 'saved'))"
        );
        self.change(&sql, params![]).map(drop)
    }

    /// Whether there may be more.
    fn purge_some(&self, tenant: TenantId) -> anyhow::Result<bool> {
        let portion =
            |table| format!("seq IN (SELECT seq FROM {table} WHERE tenant = $1 ORDER BY seq LIMIT {PORTION})");
        self.trash_traces(&portion("runs"), params![tenant])?;
        for table in ["runs", "deliveries", "batches"] {
            if self.change(&format!("DELETE FROM {table} WHERE {}", portion(table)), params![tenant])? {
                return Ok(true);
            }
        }
        self.change("INSERT INTO trash (path) SELECT 'items/' || file FROM items WHERE tenant = $1", params![tenant])?;
        self.change("DELETE FROM tenants WHERE id = $1", params![tenant]).map(|_| false)
    }
}

impl Store {
    /// Returns the digests of the plugins that were removed.
    pub(crate) async fn tidy(&self, keep: Duration) -> anyhow::Result<Vec<String>> {
        while self.expire_some(keep).await? {}
        self.purge_removed_tenants().await?;
        let mut removed = self.remove_orphan_plugins().await?;
        let sql = "SELECT DISTINCT tenant FROM plugins WHERE is_deleted = 1";
        for tenant in self.read(move |db| db.all(sql, params![], first)).await? {
            removed.extend(self.release_deleted_plugins(tenant).await?);
        }
        Ok(removed)
    }

    async fn expire_some(&self, keep: Duration) -> anyhow::Result<bool> {
        let sql = "SELECT tenant, seq FROM runs WHERE is_expired = 0 AND finished_at < unixepoch() - $1 LIMIT $2";
        let wanted = params![keep.as_secs(), PORTION];
        let mut due: Vec<(TenantId, i64)> = self
            .read(move |db| db.all(sql, wanted, |row| Ok((row.get("tenant")?, row.get("seq")?))))
            .await?;
        due.sort();
        for own in due.chunk_by(|one, other| one.0 == other.0) {
            let runs = Vec::from_iter(own.iter().map(|(_, run)| *run));
            self.write(own[0].0, move |db| db.expire(&runs)).await?;
        }
        Ok(!due.is_empty())
    }

    pub async fn purge_removed_tenants(&self) -> anyhow::Result<()> {
        for tenant in self
            .read(|db| db.all("SELECT id FROM tenants WHERE is_removed = 1", params![], first))
            .await?
        {
            while self.write(tenant, move |db| db.purge_some(tenant)).await? {
                tokio::time::sleep(PAUSE).await;
            }
        }
        if self.files.is_set() { self.empty_trash().await } else { Ok(()) }
    }

    /// Replicas may do this at the same time, since each step can be repeated.
    pub(crate) async fn empty_trash(&self) -> anyhow::Result<()> {
        let sql = "SELECT path, run FROM trash WHERE due_at <= unixepoch() LIMIT $1";
        let due = move |db: &Db| db.all(sql, params![PORTION], |row| Ok((row.get("path")?, row.get("run")?)));
        loop {
            let portion: Vec<(String, Option<i64>)> = self.read(due).await?;
            if portion.is_empty() {
                return Ok(());
            }
            for (path, run) in portion {
                match run {
                    Some(_) => self.files.remove_folder(&path).await?,
                    None => self.files.remove(&path).await?,
                }
                let forget = move |db: &Db| {
                    let sql = "DELETE FROM entries WHERE run = $1
                        AND number < (SELECT min(number) FROM entries WHERE run = $1) + $2";
                    db.change(sql, params![run, ENTRIES_AT_ONCE])?;
                    let sql = "DELETE FROM trash WHERE path = $1 AND NOT EXISTS (SELECT 1 FROM entries WHERE run = $2)";
                    db.change(sql, params![path, run])
                };
                self.transact(forget).await?;
            }
        }
    }
}
