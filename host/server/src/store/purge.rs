//! Removes what has expired, what a removed tenant had, and the files that nothing refers to.

use super::{Db, Store, TenantId, first};
use bucle_core::sha256;
use bucle_runtime::catalog::BUNDLED;
use std::collections::HashSet;
use std::fs::DirEntry;
use std::path::Path;
use std::time::Duration;

/// A file is written before its row, so a young one may be about to get an owner.
const ORPHAN_AGE: Duration = Duration::from_secs(600);
/// The database has one writer. Long work goes in portions, and lets the others in between.
const PORTION: u32 = 500;
const PAUSE: Duration = Duration::from_millis(30);

fn old_files_in(folder: &Path) -> impl Iterator<Item = DirEntry> {
    let age = |file: &DirEntry| file.metadata().ok()?.modified().ok()?.elapsed().ok();
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(move |file| age(file) > Some(ORPHAN_AGE))
}

impl Db {
    /// The plugins that no tenant owns or runs, and that are needed all the same.
    fn standing_plugins(&self, imposed: &[String]) -> anyhow::Result<HashSet<String>> {
        static BUNDLED_DIGESTS: std::sync::LazyLock<Vec<String>> =
            std::sync::LazyLock::new(|| BUNDLED.iter().map(|(_, bytes)| format!("sha256:{}", sha256(bytes))).collect());
        let on_tenants = self.tenants()?.into_iter().flat_map(|tenant| tenant.policies).map(|policy| policy.digest);
        Ok(on_tenants.chain(imposed.iter().chain(&*BUNDLED_DIGESTS).cloned()).collect())
    }

    fn expire_some(&self, keep: Duration) -> anyhow::Result<usize> {
        let transaction = self.0.unchecked_transaction()?;
        let sql = "UPDATE runs SET is_expired = 1, trace_bytes = 0 WHERE seq IN (
            SELECT seq FROM runs WHERE NOT is_expired AND finished_at < unixepoch() - ? LIMIT ?) RETURNING seq";
        let expired: Vec<i64> = self.all(sql, [keep.as_secs() as i64, PORTION.into()], first)?;
        // A row that can be resumed still needs its plugins.
        let sql = "DELETE FROM run_plugins WHERE run = ?1
            AND NOT EXISTS (SELECT 1 FROM runs WHERE seq = ?1 AND row_status IN ('left', 'not-done'))";
        for run in &expired {
            self.change(sql, [run])?;
        }
        transaction.commit()?;
        Ok(expired.len())
    }
}

impl Store {
    /// `imposed` holds the digests of the server's own policies. Returns those of the plugins that were removed.
    pub fn tidy(&self, keep: Duration, imposed: &[String]) -> anyhow::Result<Vec<String>> {
        while self.with(|db| db.expire_some(keep))? > 0 {
            std::thread::sleep(PAUSE);
        }
        self.purge_removed_tenants()?;
        self.remove_orphan_traces()?;
        for file in old_files_in(&self.items_folder()) {
            let name = file.file_name().to_string_lossy().into_owned();
            if self
                .with(|db| db.one("SELECT 1 FROM items WHERE file = ?", [name], first::<i64>))?
                .is_none()
            {
                std::fs::remove_file(file.path())?;
            }
        }
        let mut removed = self.release_deleted_plugins(imposed)?;
        let digest =
            |file: DirEntry| format!("sha256:{}", file.file_name().to_string_lossy().trim_end_matches(".wasm"));
        let old = old_files_in(&self.folder.join("plugins")).map(digest).collect();
        removed.extend(self.with(|db| self.remove_unneeded_plugins(db, old, imposed))?);
        Ok(removed)
    }

    /// A deleted plugin stops counting once none of its tenant's runs needs it, and its file goes at that moment.
    pub fn release_deleted_plugins(&self, imposed: &[String]) -> anyhow::Result<Vec<String>> {
        let sql = "DELETE FROM plugins WHERE is_deleted AND NOT EXISTS (
            SELECT 1 FROM run_plugins CROSS JOIN runs ON seq = run WHERE digest = plugins.digest AND tenant = plugins.tenant
        ) RETURNING digest";
        self.with(|db| self.remove_unneeded_plugins(db, db.all(sql, [], first)?, imposed))
    }

    fn remove_unneeded_plugins(
        &self,
        db: &Db,
        digests: Vec<String>,
        imposed: &[String],
    ) -> anyhow::Result<Vec<String>> {
        let mut removed = Vec::new();
        if digests.is_empty() {
            return Ok(removed);
        }
        let standing = db.standing_plugins(imposed)?;
        let sql =
            "SELECT 1 FROM plugins WHERE digest = ?1 UNION ALL SELECT 1 FROM run_plugins WHERE digest = ?1 LIMIT 1";
        for digest in digests.into_iter().filter(|digest| !standing.contains(digest)) {
            if db.one(sql, [&digest], first::<i64>)?.is_none()
                && std::fs::remove_file(self.plugin_path(&digest)).is_ok()
            {
                removed.push(digest);
            }
        }
        Ok(removed)
    }

    pub fn purge_removed_tenants(&self) -> anyhow::Result<()> {
        for tenant in self.with(|db| db.all("SELECT id FROM tenants WHERE is_removed", [], first))? {
            self.purge(tenant, "runs", "id", |id| drop(std::fs::remove_dir_all(self.run_folder(id))))?;
            self.purge(tenant, "items", "file", |file| drop(std::fs::remove_file(self.items_folder().join(file))))?;
            self.purge(tenant, "deliveries", "id", |_| {})?;
            self.purge(tenant, "batches", "id", |_| {})?;
            self.with(|db| db.change("DELETE FROM tenants WHERE id = ?", [tenant]))?;
        }
        Ok(())
    }

    fn purge(&self, tenant: TenantId, table: &str, column: &str, remove_files: impl Fn(&str)) -> anyhow::Result<()> {
        let portion = format!("SELECT rowid FROM {table} WHERE tenant = ? LIMIT {PORTION}");
        let sql = format!("DELETE FROM {table} WHERE rowid IN ({portion}) RETURNING {column}");
        loop {
            let names: Vec<String> = self.with(|db| db.all(&sql, [tenant], first))?;
            names.iter().for_each(|name| remove_files(name));
            if names.len() < PORTION as usize {
                return Ok(());
            }
            std::thread::sleep(PAUSE);
        }
    }

    fn remove_orphan_traces(&self) -> anyhow::Result<()> {
        for folder in self.folder.join("runs").read_dir().into_iter().flatten().flatten() {
            let id = folder.file_name().to_string_lossy().into_owned();
            let sql = "SELECT 1 FROM runs WHERE id = ? AND NOT is_expired";
            if self.with(|db| db.one(sql, [id], first::<i64>))?.is_none() {
                // A run of a removed tenant may still be writing; the next round gets the rest.
                let _ = std::fs::remove_dir_all(folder.path());
            }
        }
        Ok(())
    }
}
