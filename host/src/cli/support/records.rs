//! Where a goal's records go. Each is written as it comes, so a run that fails keeps those before.

use super::output::{json_line, say};
use super::record_file::RecordFile;
use bucle_core::files::blocking;
use bucle_core::{Code, Ending, Entry, Event, lock};
use bucle_runtime::session::Recorder;
use serde_json::Value;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub enum Records {
    File(Arc<Mutex<RecordFile>>),
    Printed,
}

impl Records {
    pub async fn to_file(path: PathBuf) -> anyhow::Result<Self> {
        let file = blocking(move || RecordFile::new(path)).await?;
        Ok(Self::File(Arc::new(Mutex::new(file))))
    }

    async fn add(&mut self, record: Value) -> anyhow::Result<()> {
        match self {
            Self::Printed => Ok(blocking(move || say(json_line(&record))).await?),
            Self::File(file) => {
                let file = file.clone();
                blocking(move || lock(&file).add(&record)).await
            }
        }
    }
}

#[async_trait::async_trait]
impl Recorder for Records {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        let written = match (&entry.event, &*self) {
            (Event::Record { record }, _) => self.add(record.clone()).await,
            (Event::End { outcome }, Self::File(file)) if outcome.code == Code::Done => {
                let file = file.clone();
                blocking(move || lock(&file).complete()).await
            }
            _ => Ok(()),
        };
        written.map_err(|error| Code::Interrupted.because(error.context("cannot keep the records")))
    }
}
