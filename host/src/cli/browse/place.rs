//! Where a session keeps its socket: in a folder that only its user can enter.

use anyhow::{Context, ensure};
use bucle_core::files::{create_private_folder, private_file};
use etcetera::BaseStrategy;
use std::fs::File;
use std::path::PathBuf;

const MAX_NAME: usize = 32;

pub struct Place {
    pub name: String,
    folder: PathBuf,
}

impl Place {
    pub fn of(name: &str) -> anyhow::Result<Self> {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        ensure!(
            is_plain && (1..=MAX_NAME).contains(&name.len()),
            "a session's name is 1 to {MAX_NAME} letters, digits, - or _"
        );
        let base = etcetera::choose_base_strategy().context("there is no home folder to keep a session in")?;
        let folder = base
            .runtime_dir()
            .or(base.state_dir())
            .unwrap_or_else(|| base.cache_dir())
            .join("bucle-sessions");
        let found = create_private_folder(&folder).and_then(|()| folder.symlink_metadata());
        let found = found.with_context(|| format!("cannot use {}", folder.display()))?;
        ensure!(bucle_os::is_private_folder(&found), "others can reach {}; delete it", folder.display());
        Ok(Self { name: name.into(), folder })
    }

    pub fn file(&self, ending: &str) -> PathBuf {
        self.folder.join(format!("{}.{ending}", self.name))
    }

    pub fn socket(&self) -> PathBuf {
        self.file("socket")
    }

    /// Its holder is the session. A socket that is there by then is a dead one's.
    pub fn claim(&self) -> anyhow::Result<File> {
        let lock = private_file().create(true).write(true).open(self.file("lock"))?;
        lock.try_lock()
            .ok()
            .with_context(|| format!("the session {} is just starting or ending; try again", self.name))?;
        let _ = std::fs::remove_file(self.socket());
        Ok(lock)
    }
}
