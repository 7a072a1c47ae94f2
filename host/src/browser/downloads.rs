//! Downloads: capped, safely named, and reported.

use crate::domain::Size;
use crate::guard::Masker;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const MAX_FILES: usize = 1000;

struct Download {
    name: String,
    bytes: u64,
    /// It may finish before the browser hears of that, so its file is removed only at its end.
    is_stopped: bool,
}

pub struct Downloads {
    /// None where files cannot be kept: on a remote browser, or without a folder.
    folder: Option<PathBuf>,
    most: Size,
    masker: Masker,
    active: HashMap<String, Download>,
    begun: usize,
    kept_bytes: u64,
}

/// A page chooses the name, so it may hold paths, control characters or a leading dot.
fn safe_name(suggested: &str) -> String {
    let plain = |letter: char| if letter.is_alphanumeric() || " .-_()".contains(letter) { letter } else { '_' };
    let name: String = suggested.chars().map(plain).collect();
    let name = name[name.ceil_char_boundary(name.len().saturating_sub(150))..].trim_matches(['.', ' ', '-', '_']);
    if name.is_empty() { "download".into() } else { name.into() }
}

/// Moves a finished file to its name, or to a numbered one: nothing is overwritten.
fn keep(file: &Path, name: &str) -> std::io::Result<String> {
    for copy in 1..=MAX_FILES {
        let name = if copy == 1 { name.to_owned() } else { format!("{copy}-{name}") };
        match std::fs::File::create_new(file.with_file_name(&name)) {
            Ok(_) => return std::fs::rename(file, file.with_file_name(&name)).map(|()| name),
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
    }
    Err(std::io::ErrorKind::AlreadyExists.into())
}

impl Downloads {
    pub fn new(folder: Option<PathBuf>, most: Size, masker: Masker) -> Self {
        Self { folder, most, masker, active: HashMap::new(), begun: 0, kept_bytes: 0 }
    }

    /// The parameters of `Browser.setDownloadBehavior`. Files arrive under names of the browser's choosing.
    pub fn behaviour(&self) -> Value {
        match &self.folder {
            Some(folder) => {
                json!({"behavior": "allowAndName", "downloadPath": folder.to_string_lossy(), "eventsEnabled": true})
            }
            None => json!({"behavior": "deny", "eventsEnabled": true}),
        }
    }

    pub fn is_busy(&self) -> bool {
        !self.active.is_empty()
    }

    /// Both handlers return a note for the history, if there is something to tell.
    pub fn on_begin(&mut self, event: &Value, cancel: impl FnOnce()) -> Option<String> {
        let name = safe_name(&self.masker.mask(event["suggestedFilename"].as_str()?));
        self.begun += 1;
        if self.folder.is_none() || self.begun > MAX_FILES {
            cancel();
            return Some(format!("the page offered the file {name:?}, but this run cannot keep it"));
        }
        self.active.insert(event["guid"].as_str()?.into(), Download { name, bytes: 0, is_stopped: false });
        None
    }

    pub fn on_progress(&mut self, event: &Value, cancel: impl FnOnce()) -> Option<String> {
        let guid = event["guid"].as_str()?;
        let reported = ["receivedBytes", "totalBytes"].map(|field| event[field].as_f64().unwrap_or(0.0) as u64);
        self.active.get_mut(guid)?.bytes = reported[0].max(reported[1]).min(self.most.0 + 1);
        let running = self.active.values().filter(|download| !download.is_stopped);
        let is_too_much = self.kept_bytes + running.map(|download| download.bytes).sum::<u64>() > self.most.0;
        if is_too_much && !std::mem::replace(&mut self.active.get_mut(guid)?.is_stopped, true) {
            cancel();
        }
        if event["state"] == "inProgress" {
            return None;
        }
        let (Download { name, bytes, is_stopped }, file) =
            (self.active.remove(guid)?, self.folder.as_ref()?.join(guid));
        if is_stopped {
            let _ = [file.with_extension("crdownload"), file].map(std::fs::remove_file);
            return Some(format!(
                "the download of {name:?} was stopped at {}; --max-download-size raises that",
                self.most
            ));
        }
        Some(match (event["state"] == "completed").then(|| keep(&file, &name)) {
            Some(Ok(name)) => {
                self.kept_bytes += bytes;
                format!("downloaded {name:?} ({bytes} bytes)")
            }
            Some(Err(error)) => format!("the download of {name:?} could not be kept: {error}"),
            None => format!("the download of {name:?} failed"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_outruns_its_cancellation_is_removed() {
        let (folder, mut cancelled) = (tempfile::tempdir().unwrap(), 0);
        let mut downloads = Downloads::new(Some(folder.path().into()), Size(10), Masker::default());
        let event = |state: &str| json!({"guid": "g", "suggestedFilename": "a", "totalBytes": 11, "state": state});
        downloads.on_begin(&event(""), || cancelled += 1);
        downloads.on_progress(&event("inProgress"), || cancelled += 1);
        std::fs::write(folder.path().join("g"), [0; 11]).unwrap();
        let note = downloads.on_progress(&event("completed"), || cancelled += 1).unwrap();
        assert!(note.contains("--max-download-size") && cancelled == 1 && !downloads.is_busy());
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn a_name_cannot_leave_the_folder_or_hide() {
        let names = ["../../.bashrc", "a\\b\x1b.txt", "..", "informe ñ.pdf"].map(safe_name);
        assert_eq!(names, ["bashrc", "a_b_.txt", "download", "informe ñ.pdf"]);
    }
}
