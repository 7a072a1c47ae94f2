//! Recorders receive every event of a run: traces, progress lines, records and live events.

use super::SessionConfig;
use crate::trace::{TraceWriter, plugin_file};
use bucle_core::files::blocking;
use bucle_core::{Code, Ending, Entry, Event, Fix, Message, lock};
use bucle_sandbox::Plugin;
use serde_json::Value;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// An error ends the run, so nothing happens that could not be recorded.
#[async_trait::async_trait]
pub trait Recorder: Send {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending>;

    /// Whether it wants screenshots, and enough of each page to judge it by later.
    fn is_trace(&self) -> bool {
        false
    }

    async fn store_screenshot(&mut self, _file: &str, _png: &[u8]) -> Result<(), Ending> {
        Ok(())
    }
}

/// Keeps a run's records for its result.
#[derive(Clone, Default)]
pub struct HeldRecords {
    records: Arc<Mutex<Vec<Value>>>,
    bytes: usize,
}

impl HeldRecords {
    const MOST_BYTES: usize = 32 << 20;

    pub fn take(&self) -> Vec<Value> {
        std::mem::take(&mut lock(&self.records))
    }
}

#[async_trait::async_trait]
impl Recorder for HeldRecords {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        let Event::Record { record } = &entry.event else { return Ok(()) };
        self.bytes += record.to_string().len();
        if self.bytes > Self::MOST_BYTES {
            let why = "cannot keep the records: they are too many for the result";
            return Err(Code::Interrupted.because(Message::with_fix(why, Fix::WriteRecordsToFile)));
        }
        lock(&self.records).push(record.clone());
        Ok(())
    }
}

/// Records into a folder.
pub struct TraceRecorder {
    writer: Arc<Mutex<TraceWriter>>,
    /// They are copied in with the first entry, so that the trace replays after they have changed or gone.
    uncopied_plugins: Vec<Arc<Plugin>>,
}

impl TraceRecorder {
    pub async fn new(folder: PathBuf, config: &SessionConfig) -> anyhow::Result<Self> {
        let writer = blocking(move || TraceWriter::new(&folder)).await?;
        let setups = config.policies.iter().chain(&config.goal);
        Ok(Self {
            writer: Arc::new(Mutex::new(writer)),
            uncopied_plugins: setups
                .flat_map(|setup| setup.delegates.values().chain([&setup.plugin]))
                .cloned()
                .collect(),
        })
    }

    async fn write(
        &self,
        work: impl FnOnce(&mut TraceWriter) -> io::Result<()> + Send + 'static,
    ) -> Result<(), Ending> {
        let writer = self.writer.clone();
        blocking(move || {
            let mut writer = lock(&writer);
            work(&mut writer).map_err(|error| {
                Code::Interrupted.because(format!("cannot write the trace in {}: {error}", writer.folder().display()))
            })
        })
        .await
    }
}

#[async_trait::async_trait]
impl Recorder for TraceRecorder {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        let plugins = std::mem::take(&mut self.uncopied_plugins);
        let entry = entry.clone();
        self.write(move |writer| {
            for plugin in plugins {
                writer.add_file(&plugin_file(&plugin.digest), &plugin.bytes)?;
            }
            writer.append(&entry)
        })
        .await
    }

    fn is_trace(&self) -> bool {
        true
    }

    async fn store_screenshot(&mut self, file: &str, png: &[u8]) -> Result<(), Ending> {
        let file = file.to_owned();
        let png = png.to_vec();
        self.write(move |writer| writer.add_file(&file, &png)).await
    }
}
