//! A launched browser's data folder, which lasts as long as the browser.

use std::{fs::File, io, path::Path, time::Duration};
use tempfile::TempDir;

/// Nothing can be read in the PDF viewer, so a PDF is downloaded.
const PREFERENCES: &str = r#"{"plugins": {"always_open_pdf_externally": true}}"#;
const PREFIX: &str = "bucle-profile-";
const LOCK_FILE: &str = "in-use";

pub struct Profile {
    _in_use: File,
    folder: TempDir,
}

impl Profile {
    pub fn create() -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
        bucle_os::make_private(folder.path())?;
        // Locked before it gets its name, or another host could take the profile for abandoned.
        let in_use = tempfile::NamedTempFile::new_in(&folder)?;
        bucle_os::try_lock(in_use.as_file())?;
        let _in_use = in_use.persist(folder.path().join(LOCK_FILE))?;
        std::fs::create_dir(folder.path().join("Default"))?;
        std::fs::write(folder.path().join("Default/Preferences"), PREFERENCES)?;
        Ok(Self { _in_use, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A host that was killed could not remove its profile, but it did let go of the lock in it.
    pub fn remove_abandoned() -> io::Result<()> {
        for entry in std::fs::read_dir(std::env::temp_dir())?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(PREFIX)
                && entry.metadata().is_ok_and(|folder| bucle_os::is_own_folder(&folder))
                && File::open(entry.path().join(LOCK_FILE)).is_ok_and(|file| bucle_os::try_lock(&file).is_ok())
            {
                let _ = std::fs::remove_dir_all(entry.path());
            }
        }
        Ok(())
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        // A dying process can still add a file.
        for _ in 0..20 {
            if std::fs::remove_dir_all(&self.folder).is_ok() {
                break;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
