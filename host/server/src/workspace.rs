//! A browser takes uploads from files and saves downloads to files, so each run has a folder on the process that runs it.

use super::link::{Link, unrecordable};
use bucle_core::{Code, Ending, Outcome};
use bucle_os::{System, try_lock_folder};
use std::fs::File;
use std::path::{Path, PathBuf};

/// It is removed when it is dropped.
pub struct Workspace {
    /// Held while the run lasts, and let go when its process ends in any way.
    _lock: Option<File>,
    folder: tempfile::TempDir,
}

/// Removes tenants' files that a killed process has left. An empty folder may be new, and not locked yet.
fn remove_abandoned(parent: &Path) {
    for path in parent.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let has_files = path.read_dir().is_ok_and(|mut files| files.next().is_some());
        if has_files && try_lock_folder(&path).is_ok() {
            let _ = std::fs::remove_dir_all(path);
        }
    }
}

impl Workspace {
    pub fn new(parent: &Path) -> Result<Self, Ending> {
        std::fs::create_dir_all(parent).map_err(unrecordable)?;
        remove_abandoned(parent);
        let folder = tempfile::tempdir_in(parent).map_err(unrecordable)?;
        bucle_os::make_private(folder.path()).map_err(unrecordable)?;
        // Where a file system has no locks, none can be taken to remove the folder either.
        Ok(Self { _lock: try_lock_folder(folder.path()).ok(), folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// No upload can have this name.
    pub fn downloads(&self) -> PathBuf {
        self.folder.path().join(".downloads")
    }

    pub async fn fetch_uploads(&self, names: &[String], link: &dyn Link) -> Result<Vec<PathBuf>, Ending> {
        let mut paths = Vec::new();
        for name in names {
            if !System::THIS.is_file_name(name) {
                return Err(Code::Invalid.because(format!("this server cannot have a file called {name:?}; rename it")));
            }
            let path = self.folder.path().join(name);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_run_removes_what_a_killed_process_left_and_nothing_else() {
        let parent = tempfile::tempdir().unwrap();
        let running = Workspace::new(parent.path()).unwrap();
        let left = parent.path().join("killed/.downloads");
        for folder in [&left, &running.downloads()] {
            std::fs::create_dir_all(folder).unwrap();
        }
        Workspace::new(parent.path()).unwrap();
        assert!(running.downloads().exists() && !left.exists());
    }
}
