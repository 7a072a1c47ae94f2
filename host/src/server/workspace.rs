//! A browser takes uploads from files and saves downloads to files, so each run has a folder on its performer.

use super::active::unrecordable;
use super::link::Link;
use crate::domain::{Ending, Outcome};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// It is removed when it is dropped.
pub struct Workspace(tempfile::TempDir);

impl Workspace {
    pub fn new(parent: &Path) -> Result<Self, Ending> {
        std::fs::create_dir_all(parent).map_err(unrecordable)?;
        let folder = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir_in(parent);
        folder.map(Self).map_err(unrecordable)
    }

    /// No upload can have this name.
    pub fn downloads(&self) -> PathBuf {
        self.0.path().join(".downloads")
    }

    pub async fn fetch_uploads(&self, names: &[String], link: &dyn Link) -> Result<Vec<PathBuf>, Ending> {
        let mut paths = Vec::new();
        for name in names {
            let path = self.0.path().join(name);
            tokio::fs::write(&path, link.upload(name).await?).await.map_err(unrecordable)?;
            paths.push(path);
        }
        Ok(paths)
    }

    /// Sends the run's downloads to the server. The result lists only those that arrived.
    pub async fn hand_in(self, mut outcome: Outcome, link: &dyn Link) -> Outcome {
        for file in std::mem::take(&mut outcome.downloads) {
            let sending = async {
                link.keep_download(&file.name, tokio::fs::read(&file.path).await.map_err(unrecordable)?)
                    .await
            };
            match sending.await {
                Ok(()) => outcome.downloads.push(file),
                Err(fault) => outcome.note_unsaved("download", format!("the download {} is lost: {fault}", file.name)),
            }
        }
        outcome
    }
}
