//! Reads a trace, which may come from anyone. It is read a step at a time, however long it is.

use super::journal::{JOURNAL, JournalReader};
use anyhow::{Context, bail, ensure};
use bucle_core::{Entry, Event, Header, Outcome, sha256};
use serde::Deserialize;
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
    pub version: u64,
    pub header: Header,
    /// None if the run was killed, or the journal truncated.
    pub outcome: Option<Outcome>,
    pub last_step: u32,
    pub duration_ms: u64,
}

/// The little that the first pass needs of an entry.
#[derive(Deserialize)]
struct EntryOutline {
    at_ms: u64,
    step: u32,
    outcome: Option<Outcome>,
}

impl Trace {
    /// Checks the whole journal's sums, and finds its ending.
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        Self::survey(folder).with_context(|| format!("cannot use the trace in {}", folder.display()))
    }

    fn survey(folder: &Path) -> anyhow::Result<Self> {
        let mut journal = JournalReader::new(open_inside(folder, JOURNAL)?)?;
        let Some(Event::Start(header)) = journal.next_entry()?.map(|entry| entry.event) else {
            bail!("its journal is truncated before the run's start")
        };
        let mut trace = Self {
            folder: folder.into(),
            version: journal.version,
            header: *header,
            outcome: None,
            last_step: 0,
            duration_ms: 0,
        };
        while let Some(entry) = journal.next_as::<EntryOutline>()? {
            trace.duration_ms = entry.at_ms;
            trace.last_step = entry.step;
            trace.outcome = entry.outcome.or(trace.outcome);
        }
        Ok(trace)
    }

    /// Begins with step 0, the opening of the start page.
    pub fn steps(&self) -> anyhow::Result<Steps> {
        let mut journal = JournalReader::new(open_inside(&self.folder, JOURNAL)?)?;
        Ok(Steps { opening: journal.next_entry()?, journal })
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

#[derive(Default)]
pub struct RecordedStep {
    pub number: u32,
    pub duration_ms: u64,
    pub events: Vec<Event>,
}

pub struct Steps {
    journal: JournalReader,
    /// The first entry of the step that comes next.
    opening: Option<Entry>,
}

impl Steps {
    pub fn next_step(&mut self) -> anyhow::Result<Option<RecordedStep>> {
        let Some(opening) = self.opening.take() else { return Ok(None) };
        let mut step = RecordedStep { number: opening.step, duration_ms: 0, events: vec![opening.event] };
        while let Some(entry) = self.journal.next_entry()? {
            step.duration_ms = entry.at_ms.saturating_sub(opening.at_ms);
            if matches!(entry.event, Event::Step) {
                self.opening = Some(entry);
                break;
            }
            step.events.push(entry.event);
        }
        Ok(Some(step))
    }
}
