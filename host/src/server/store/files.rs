//! The files beside the database.

use super::{Store, first};
use crate::domain::sha256;
use crate::trace::plugin_file;
use anyhow::{Context, bail};
use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

/// Room that is held back, so that on a full disk the runs in progress can still be given their endings.
const RESERVE: &str = "reserve";
const RESERVE_BYTES: usize = 4 << 20;
/// A plugin's file is written before its row, so a young one may be about to get an owner.
const ORPHAN_AGE: Duration = Duration::from_secs(600);

impl Store {
    /// Two servers would each take the other's runs for interrupted.
    pub fn claim_folder(&self) -> anyhow::Result<File> {
        let file = File::create(self.folder.join("server.lock"))?;
        if file.try_lock().is_err() {
            bail!("another server is using {}", self.folder.display());
        }
        Ok(file)
    }

    /// `id` must come from the database.
    pub fn run_folder(&self, id: &str) -> PathBuf {
        self.folder.join("runs").join(id)
    }

    pub fn plugin_path(&self, digest: &str) -> PathBuf {
        self.folder.join(plugin_file(digest))
    }

    pub fn keep_plugin_file(&self, bytes: &[u8]) -> anyhow::Result<()> {
        let path = self.plugin_path(&sha256(bytes));
        crate::files::write_new(&path, bytes)?;
        let file = File::open(path)?;
        file.set_modified(std::time::SystemTime::now())?;
        Ok(file.sync_all()?)
    }

    pub async fn read_plugin_file(&self, digest: &str) -> anyhow::Result<Vec<u8>> {
        let is_digest = digest
            .strip_prefix("sha256:")
            .is_some_and(|hash| hash.bytes().all(|digit| digit.is_ascii_hexdigit()));
        anyhow::ensure!(is_digest, "that is no digest");
        tokio::fs::read(self.plugin_path(digest)).await.context("its file cannot be read")
    }

    /// Fails while the disk is full. New work is taken on only with the reserve in place.
    pub fn restore_reserve(&self) -> anyhow::Result<()> {
        let path = self.folder.join(RESERVE);
        if !path.exists() {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            // Twice its size must fit, or it would at once be needed again.
            file.as_file_mut().write_all(&vec![1; 2 * RESERVE_BYTES]).context("the disk is full")?;
            file.as_file().set_len(RESERVE_BYTES as u64)?;
            file.persist(path)?;
        }
        Ok(())
    }

    /// Fails if that made no room.
    pub fn give_up_reserve(&self) -> anyhow::Result<()> {
        Ok(std::fs::remove_file(self.folder.join(RESERVE))?)
    }

    /// Expires traces older than `keep`, and removes files that nothing refers to. Returns the removed plugins' digests.
    pub fn tidy(&self, keep: Duration, imposed: Vec<String>) -> anyhow::Result<Vec<String>> {
        let mut wanted: HashSet<String> = self.with(|db| {
            let is_old = "NOT is_expired AND finished_at < unixepoch() - ?";
            db.change(
                &format!("DELETE FROM run_plugins WHERE run IN (SELECT seq FROM runs WHERE {is_old})"),
                [keep.as_secs() as i64],
            )?;
            db.change(
                &format!("UPDATE runs SET is_expired = 1, trace_bytes = 0 WHERE {is_old}"),
                [keep.as_secs() as i64],
            )?;
            let used = db.all("SELECT digest FROM plugins UNION SELECT digest FROM run_plugins", [], first)?;
            let on_tenants = db.tenants()?.into_iter().flat_map(|tenant| tenant.policies).map(|policy| policy.digest);
            Ok(used.into_iter().chain(on_tenants).chain(imposed).collect())
        })?;
        wanted.extend(crate::catalog::BUNDLED.iter().map(|(_, bytes)| format!("sha256:{}", sha256(bytes))));
        self.remove_orphan_traces()?;
        let mut removed = Vec::new();
        for file in self.folder.join("plugins").read_dir().into_iter().flatten().flatten() {
            let digest = format!("sha256:{}", file.file_name().to_string_lossy().trim_end_matches(".wasm"));
            if !wanted.contains(&digest) && file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > ORPHAN_AGE) {
                std::fs::remove_file(file.path())?;
                removed.push(digest);
            }
        }
        Ok(removed)
    }

    pub fn remove_orphan_traces(&self) -> anyhow::Result<()> {
        for folder in self.folder.join("runs").read_dir().into_iter().flatten().flatten() {
            let id = folder.file_name().to_string_lossy().into_owned();
            if self
                .with(|db| db.one("SELECT 1 FROM runs WHERE id = ? AND NOT is_expired", [id], first::<i64>))?
                .is_none()
            {
                // A run of a removed tenant may still be writing; the next round gets the rest.
                let _ = std::fs::remove_dir_all(folder.path());
            }
        }
        Ok(())
    }
}
