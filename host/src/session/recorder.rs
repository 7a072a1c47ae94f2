//! Those who hear of everything in a run.

use super::Plan;
use crate::domain::{Code, Ending, Entry, lock};
use crate::files::blocking;
use crate::sandbox::Plugin;
use crate::trace::{TraceWriter, plugin_file};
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

/// Records into a folder.
pub struct TraceRecorder {
    writer: Arc<Mutex<TraceWriter>>,
    /// They are copied in with the first entry, so that the trace replays after they have changed or gone.
    uncopied_plugins: Vec<Arc<Plugin>>,
}

impl TraceRecorder {
    pub async fn new(folder: PathBuf, plan: &Plan) -> anyhow::Result<Self> {
        let writer = blocking(move || TraceWriter::new(&folder)).await?;
        let setups = plan.policies.iter().chain([&plan.goal]);
        Ok(Self {
            writer: Arc::new(Mutex::new(writer)),
            uncopied_plugins: setups.map(|setup| setup.plugin.clone()).collect(),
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
