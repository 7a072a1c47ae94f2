//! Reads a trace, which may come from anyone.

use super::journal::{JOURNAL, JournalReader};
use crate::domain::{Event, Header, Outcome, sha256};
use crate::run::Entry;
use anyhow::{Context, bail, ensure};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

const MAX_FILE: u64 = 1 << 30;

/// Opens a plain file that really lies in the folder, wherever links may point.
pub fn open_inside(folder: &Path, name: &str) -> anyhow::Result<File> {
    let path = folder.join(name).canonicalize().with_context(|| format!("{name} is missing"))?;
    ensure!(
        path.starts_with(folder.canonicalize()?) && path.is_file(),
        "{name} is not a file inside the trace's folder"
    );
    Ok(File::open(path)?)
}

pub struct Trace {
    folder: PathBuf,
    pub header: Header,
    /// The entries of each step. Step 0 is the start.
    pub steps: Vec<Vec<Entry>>,
    /// None if the run was killed, or the journal truncated.
    pub outcome: Option<Outcome>,
    pub duration_ms: u64,
}

impl Trace {
    /// `keep` chooses the events to hold in memory.
    pub fn open(folder: &Path, keep: fn(&Event) -> bool) -> anyhow::Result<Self> {
        let read = || {
            let mut journal = JournalReader::new(open_inside(folder, JOURNAL)?)?;
            let Some(Event::Start(header)) = journal.next_entry()?.map(|entry| entry.event) else {
                bail!("its journal is truncated before the run's start")
            };
            let mut trace =
                Self { folder: folder.into(), header: *header, steps: vec![Vec::new()], outcome: None, duration_ms: 0 };
            while let Some(entry) = journal.next_entry()? {
                trace.duration_ms = entry.at_ms;
                match &entry.event {
                    Event::End { outcome } => trace.outcome = Some(outcome.clone()),
                    Event::Step => trace.steps.push(vec![entry]),
                    event if keep(event) => {
                        trace.steps.last_mut().into_iter().for_each(|step| step.push(entry.clone()))
                    }
                    _ => {}
                }
            }
            Ok(trace)
        };
        read().with_context(|| format!("cannot use the trace in {}", folder.display()))
    }

    pub fn events(&self, step: u32) -> impl Iterator<Item = &Event> {
        self.steps.get(step as usize).into_iter().flatten().map(|entry| &entry.event)
    }

    pub fn last_step(&self) -> u32 {
        self.steps.len() as u32 - 1
    }

    /// A screenshot or plugin. Its name is its hash, which it must still have.
    pub fn file(&self, name: &str) -> anyhow::Result<Vec<u8>> {
        let hash = name.strip_prefix("screenshots/").and_then(|name| name.strip_suffix(".png"));
        let hash = hash.or_else(|| name.strip_prefix("plugins/")?.strip_suffix(".wasm"));
        let hash = hash.filter(|hash| hash.len() == 64 && hash.bytes().all(|digit| digit.is_ascii_hexdigit()));
        let hash = hash.context("the journal names a file that cannot be part of a trace")?;
        let mut bytes = Vec::new();
        open_inside(&self.folder, name)?.take(MAX_FILE).read_to_end(&mut bytes)?;
        ensure!(sha256(&bytes) == hash, "{name} has been edited or damaged");
        Ok(bytes)
    }
}
