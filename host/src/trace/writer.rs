//! Writes a trace as the run goes.

use super::journal::{JOURNAL, JournalWriter};
use crate::domain::{Code, Ending};
use crate::run::{Entry, Plan, Recorder};
use crate::sandbox::Plugin;
use anyhow::{Context, ensure};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where a trace keeps the plugin with this digest.
pub fn plugin_file(digest: &str) -> String {
    format!("plugins/{}.wasm", digest.trim_start_matches("sha256:"))
}

/// Writes a file whole or not at all. Files here are named by their content, so one that exists is already right.
pub fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

pub struct TraceWriter {
    folder: PathBuf,
    /// They are copied in, so that the trace replays after they have changed or gone.
    plugins: Vec<Arc<Plugin>>,
    journal: Option<JournalWriter>,
}

impl TraceWriter {
    pub fn new(folder: &Path, plan: &Plan) -> anyhow::Result<Self> {
        ensure!(
            !folder.join(JOURNAL).exists(),
            "{} already holds a trace; remove it, or name another folder",
            folder.display()
        );
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create the trace folder {}", folder.display()))?;
        let plugins = plan.policies.iter().chain([&plan.goal]).map(|part| part.plugin.clone()).collect();
        Ok(Self { folder: folder.into(), plugins, journal: None })
    }

    fn append(&mut self, entry: &Entry) -> io::Result<()> {
        for plugin in std::mem::take(&mut self.plugins) {
            write_new(&self.folder.join(plugin_file(&plugin.digest)), &plugin.bytes)?;
        }
        match &mut self.journal {
            Some(journal) => journal.append(entry),
            None => self.journal.insert(JournalWriter::create(&self.folder)?).append(entry),
        }
    }

    fn fault(&self, error: io::Error) -> Ending {
        Code::Interrupted.because(format!("cannot write the trace in {}: {error}", self.folder.display()))
    }
}

#[async_trait::async_trait]
impl Recorder for TraceWriter {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        self.append(entry).map_err(|error| self.fault(error))
    }

    fn is_trace(&self) -> bool {
        true
    }

    async fn store_screenshot(&mut self, file: &str, png: &[u8]) -> Result<(), Ending> {
        write_new(&self.folder.join(file), png).map_err(|error| self.fault(error))
    }
}
