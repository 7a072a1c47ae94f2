//! Writes a trace as the run goes.

use super::journal::{JOURNAL, JournalReader, JournalWriter};
use anyhow::{Context, ensure};
use bucle_core::Entry;
use bucle_core::files::{create_private_folder, write_new};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

/// Where a trace keeps the plugin with this digest.
pub fn plugin_file(digest: &str) -> String {
    format!("plugins/{}.wasm", digest.trim_start_matches("sha256:"))
}

/// Whether a journal is that of a run which is over, and never got as far as its first step.
fn is_failed_start(path: &Path) -> anyhow::Result<bool> {
    let file = File::open(path)?;
    bucle_os::try_lock(&file)?;
    let mut journal = JournalReader::new(file)?;
    while let Some(entry) = journal.next_entry()? {
        if entry.step > 0 {
            return Ok(false);
        }
    }
    Ok(true)
}

pub struct TraceWriter {
    folder: PathBuf,
    journal: Option<JournalWriter>,
}

impl TraceWriter {
    /// The trace of a failed start is replaced, so that the same command can be tried again.
    pub fn new(folder: &Path) -> anyhow::Result<Self> {
        let journal = folder.join(JOURNAL);
        if journal.exists() {
            let is_replaceable = is_failed_start(&journal).unwrap_or(false);
            ensure!(is_replaceable, "{} already holds a trace; remove it, or name another folder", folder.display());
            std::fs::remove_file(&journal).with_context(|| format!("cannot replace {}", journal.display()))?;
        }
        create_private_folder(folder)
            .with_context(|| format!("cannot create the trace folder {}", folder.display()))?;
        Ok(Self { folder: folder.into(), journal: None })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn append(&mut self, entry: &Entry) -> io::Result<()> {
        match &mut self.journal {
            Some(journal) => journal.append(entry),
            None => self.journal.insert(JournalWriter::create(&self.folder)?).append(entry),
        }
    }

    /// Adds a plugin or a screenshot.
    pub fn add_file(&self, name: &str, content: &[u8]) -> io::Result<()> {
        write_new(&self.folder.join(name), content)
    }
}
