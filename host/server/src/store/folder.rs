//! What only a data folder has: one server at a time, and a disk that can fill up.

use super::Store;
use crate::OperatorAccess;
use anyhow::{Context, ensure};
use bucle_core::files::{blocking, replace_file};
use std::fs::File;
use std::io::Write;
use std::path::Path;

/// Room that is held back, so that on a full disk the runs in progress can still be given their endings.
const RESERVE: &str = "reserve";
const RESERVE_BYTES: usize = 4 << 20;
/// Marks a folder whose queue now runs elsewhere.
pub const MOVED: &str = "moved";

impl Store {
    async fn in_folder<T: Default + Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let Some(folder) = self.folder.clone() else { return Ok(T::default()) };
        blocking(move || work(&folder)).await
    }

    /// Two servers would each take the other's runs for lost. The file is the lock.
    pub(crate) async fn claim_folder(&self) -> anyhow::Result<Option<File>> {
        let claiming = self.in_folder(|folder| {
            let file = File::create(folder.join("server.lock"))?;
            ensure!(file.try_lock().is_ok(), "another server is using {}", folder.display());
            ensure!(
                !folder.join(MOVED).exists(),
                "this installation has moved to PostgreSQL, and its queued runs would run twice; to go back, delete {}",
                folder.join(MOVED).display()
            );
            Ok(Some(file))
        });
        let claim = claiming.await?;
        self.import_earlier_release().await?;
        Ok(claim)
    }

    /// Tells `bucle approvals` how to reach the server that runs on this folder.
    pub(crate) async fn publish_operator_access(&self, access: &OperatorAccess) -> anyhow::Result<()> {
        let content = serde_json::to_vec(access)?;
        self.in_folder(move |folder| Ok(replace_file(&folder.join(OperatorAccess::FILE), &content)?))
            .await
    }

    /// Fails while the disk is full. New work is taken on only with the reserve in place.
    pub(crate) async fn restore_reserve(&self) -> anyhow::Result<()> {
        let restoring = self.in_folder(|folder| {
            if !folder.join(RESERVE).exists() {
                let mut file = tempfile::NamedTempFile::new_in(folder)?;
                // Twice its size must fit, or it would at once be needed again.
                file.as_file_mut().write_all(&vec![1; 2 * RESERVE_BYTES]).context("the disk is full")?;
                file.as_file().set_len(RESERVE_BYTES as u64)?;
                file.persist(folder.join(RESERVE))?;
            }
            Ok(())
        });
        restoring.await
    }

    /// Whether that made room.
    pub(crate) async fn give_up_reserve(&self) -> bool {
        self.in_folder(|folder| Ok(std::fs::remove_file(folder.join(RESERVE)).is_ok()))
            .await
            .unwrap_or(false)
    }
}
