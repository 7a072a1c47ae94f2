//! Reading and writing files. All of it waits for the disk, so async code goes through [`blocking`].

pub mod csv_rows;
pub mod toml_file;

pub use bucle_os::{create_private_folder, private_file};

use anyhow::{Context, ensure};
use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

/// Does work that blocks on a thread that may. It goes on to its end even if the future is dropped.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and takes this task with it.
        Err(_) => std::future::pending().await,
    }
}

/// Reads a file of at most `most` bytes.
pub fn read_capped(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most.saturating_add(1)).read_to_end(&mut bytes)?;
    match bytes.len() as u64 > most {
        true => Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {most} bytes"))),
        false => Ok(bytes),
    }
}

/// Reads a text file as editors save it: UTF-8 or UTF-16, with any line endings.
pub fn read_text_file(path: &Path) -> anyhow::Result<String> {
    let bytes = read_capped(path, 16 << 20).with_context(|| format!("cannot read {}", path.display()))?;
    text_of(&bytes, path.display())
}

pub fn text_of(bytes: &[u8], name: impl std::fmt::Display) -> anyhow::Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_malformed && !text.contains('\0'), "{name} is not Unicode text; save it as UTF-8");
    Ok(text
        .trim_start_matches('\u{feff}')
        .trim_end_matches('\x1a')
        .replace("\r\n", "\n")
        .replace('\r', "\n"))
}

/// Writes a file whole or not at all. Files here are named by their content, so one that exists is already right.
pub fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    create_private_folder(path.parent().unwrap_or(path))?;
    Ok(draft_beside(path, bytes)?.persist(path).map(drop)?)
}

/// Leaves either the old content or the new, also if the machine stops.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let draft = draft_beside(&path, bytes)?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(path).map(drop)?)
}

/// Makes processes take turns at replacing a file. The file itself cannot be locked, since it gets replaced.
/// None where the disk has no locks, or where another process holds this one for five seconds.
pub fn lock_folder_of(path: &Path) -> Option<File> {
    let path = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok()?;
    for _ in 0..500 {
        match bucle_os::try_lock_folder(path.parent()?) {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            locked => return locked.ok(),
        }
    }
    None
}

/// A temporary file is private, and stays so under its final name.
fn draft_beside(path: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    Ok(draft)
}

/// Finds out early whether a file could be created, without creating it.
pub fn check_creatable(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    tempfile::tempfile_in(path.parent().unwrap_or(&path)).map(drop)
}
