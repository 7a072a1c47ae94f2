//! The files beside the database.

use super::Store;
use crate::OperatorAccess;
use anyhow::{Context, bail};
use bucle_core::sha256;
use bucle_runtime::trace::plugin_file;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

/// Room that is held back, so that on a full disk the runs in progress can still be given their endings.
const RESERVE: &str = "reserve";
const RESERVE_BYTES: usize = 4 << 20;

impl Store {
    /// Two servers would each take the other's runs for interrupted.
    pub fn claim_folder(&self) -> anyhow::Result<File> {
        let file = File::create(self.folder.join("server.lock"))?;
        if file.try_lock().is_err() {
            bail!("another server is using {}", self.folder.display());
        }
        Ok(file)
    }

    /// Tells `bucle approvals` how to reach the server that runs on this folder.
    pub fn publish_operator_access(&self, access: &OperatorAccess) -> anyhow::Result<()> {
        Ok(bucle_core::files::replace_file(&self.folder.join(OperatorAccess::FILE), &serde_json::to_vec(access)?)?)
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
        bucle_core::files::write_new(&path, bytes)?;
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
}
