//! The journal's lines. Each carries a sum over itself and those before it, so that an edit shows.

use anyhow::{Context, bail, ensure};
use bucle_core::Entry;
use bucle_core::files::private_file;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

pub const JOURNAL: &str = "journal.jsonl";
const FORMAT: &str = "bucle-trace";
pub const TRACE_VERSION: u64 = 3;
const MAX_LINE: u64 = 512 << 20;
const SUM_OPENING: &str = r#"{"sum":""#;
const SUM_LENGTH: usize = 16;

/// `rest` is the line after the sum and its comma.
fn next_sum(previous: &str, rest: &[u8]) -> String {
    hex::encode(&Sha256::new().chain_update(previous).chain_update(rest).finalize()[..SUM_LENGTH / 2])
}

pub struct JournalWriter {
    file: File,
    sum: String,
    /// Bytes of whole lines in the file.
    pub length: u64,
    pub entries: u64,
}

impl JournalWriter {
    pub fn create(folder: &Path) -> io::Result<Self> {
        Self::of_version(folder, TRACE_VERSION)
    }

    /// For entries that were recorded in that version.
    pub fn of_version(folder: &Path, version: u64) -> io::Result<Self> {
        let mut file = private_file().read(true).append(true).create_new(true).open(folder.join(JOURNAL))?;
        // Held while the run lasts, which tells its trace from one that was left behind. Not every disk has locks.
        let _ = bucle_os::try_lock(&file);
        let header = format!("{}\n", json!({"format": FORMAT, "version": version}));
        file.write_all(header.as_bytes())?;
        Ok(Self { file, sum: String::new(), length: header.len() as u64, entries: 0 })
    }

    /// The line is with the operating system when this returns, so it outlasts a killed process.
    pub fn append(&mut self, entry: &Entry) -> io::Result<()> {
        self.append_json(&serde_json::to_vec(entry)?)
    }

    /// `body` is an entry as a JSON object, on one line.
    pub fn append_json(&mut self, body: &[u8]) -> io::Result<()> {
        let sum = next_sum(&self.sum, &body[1..]);
        let line = [SUM_OPENING.as_bytes(), sum.as_bytes(), b"\",", &body[1..], b"\n"].concat();
        if let Err(error) = self.file.write_all(&line) {
            // A full disk takes part of a line, and a later line must not follow that part.
            let _ = bucle_os::truncate(&self.file, self.length);
            return Err(error);
        }
        self.sum = sum;
        self.length += line.len() as u64;
        self.entries += 1;
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}

pub struct JournalReader {
    pub version: u64,
    lines: BufReader<File>,
    sum: String,
    line: u64,
}

impl JournalReader {
    pub fn new(file: File) -> anyhow::Result<Self> {
        let mut reader = Self { version: 0, lines: BufReader::new(file), sum: String::new(), line: 0 };
        let header = reader.next_line()?.and_then(|line| serde_json::from_slice::<Value>(&line).ok());
        let header = header.filter(|header| header["format"] == FORMAT);
        match header.context("its journal does not begin like a Bucle trace; it may be truncated")?["version"].as_u64()
        {
            Some(version @ 1..=TRACE_VERSION) => Ok(Self { version, ..reader }),
            Some(newer) if newer > TRACE_VERSION => {
                bail!("it has format version {newer}, and this Bucle reads up to {TRACE_VERSION}; upgrade Bucle")
            }
            _ => bail!("its format version is not valid"),
        }
    }

    /// A last line without its end was being written when the run was killed, and does not count.
    fn next_line(&mut self) -> anyhow::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        let length = (&mut self.lines).take(MAX_LINE).read_until(b'\n', &mut line)? as u64;
        ensure!(length < MAX_LINE, "line {} of its journal is too long", self.line + 1);
        if line.pop() != Some(b'\n') {
            self.lines.seek_relative(-(length as i64))?;
            return Ok(None);
        }
        self.line += 1;
        // Git on Windows changes line endings.
        line.pop_if(|last| *last == b'\r');
        Ok(Some(line))
    }

    /// None at the end. It can be called again once the journal has grown.
    pub fn next_entry(&mut self) -> anyhow::Result<Option<Entry>> {
        self.next_as()
    }

    /// The next entry, or as much of it as `T` holds.
    pub fn next_as<T: DeserializeOwned>(&mut self) -> anyhow::Result<Option<T>> {
        let Some(line) = self.next_checked()? else { return Ok(None) };
        serde_json::from_slice(&line).map(Some).with_context(|| {
            format!("line {} of its journal is not understood; a newer Bucle may have written it", self.line)
        })
    }

    /// The next entry as it was written, without its sum.
    pub fn next_json(&mut self) -> anyhow::Result<Option<String>> {
        let Some(line) = self.next_checked()? else { return Ok(None) };
        Ok(Some(format!("{{{}", str::from_utf8(&line[SUM_OPENING.len() + SUM_LENGTH + 2..])?)))
    }

    fn next_checked(&mut self) -> anyhow::Result<Option<Vec<u8>>> {
        let Some(line) = self.next_line()? else { return Ok(None) };
        let stated = line
            .strip_prefix(SUM_OPENING.as_bytes())
            .and_then(|line| line.split_at_checked(SUM_LENGTH));
        let sum = stated.and_then(|(stated, rest)| {
            Some(next_sum(&self.sum, rest.strip_prefix(b"\",")?)).filter(|sum| sum.as_bytes() == stated)
        });
        self.sum = sum.with_context(|| {
            format!("line {} of its journal has been edited or damaged; record the trace again", self.line)
        })?;
        Ok(Some(line))
    }
}
