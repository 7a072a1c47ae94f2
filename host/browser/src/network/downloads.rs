//! Downloads: capped, safely named, and reported.

use bucle_core::{Download, Limit, Masker, Message, Size};
use chromiumoxide::cdp::browser_protocol::browser::{
    DownloadProgressState, EventDownloadProgress, EventDownloadWillBegin, SetDownloadBehaviorBehavior,
    SetDownloadBehaviorParams,
};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use tokio::time::Instant;

const MAX_FILES: usize = 1000;

/// A file that the browser writes under a name of its own.
pub struct Transfer {
    file: PathBuf,
    name: String,
    bytes: u64,
    state: DownloadProgressState,
    /// It may finish before the browser hears of that, so its file is removed only at its end.
    stopped_at: Option<Size>,
    /// What the policies have said; none while they are asked.
    verdict: Option<Result<(), Message>>,
    received_bytes: u64,
    last_received: Instant,
}

pub struct Downloads {
    /// Without one, files are not kept.
    folder: Option<PathBuf>,
    most: Size,
    masker: Masker,
    active: HashMap<String, Transfer>,
    ended: Vec<Transfer>,
    begun: usize,
    kept_bytes: u64,
    /// What the goal wants the next one to be called.
    pub next_name: Option<String>,
    /// Those that have been put away.
    pub kept: Vec<Download>,
    /// Where they came from.
    pub origins: BTreeSet<String>,
}

/// A page chooses the name, so it may hold paths, control characters or a leading dot.
fn safe_name(suggested: &str) -> String {
    let plain = |letter: char| if letter.is_alphanumeric() || " .-_()".contains(letter) { letter } else { '_' };
    let name: String = suggested.chars().map(plain).collect();
    let name = name[name.ceil_char_boundary(name.len().saturating_sub(150))..].trim_matches(['.', ' ', '-', '_']);
    match name {
        "" => "download".into(),
        _ if bucle_os::System::THIS.is_file_name(name) => name.into(),
        _ => format!("_{name}"),
    }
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

impl Transfer {
    /// Gives the file its name, or removes it and says why. It waits for the disk.
    pub fn put_away(self) -> Result<Download, Message> {
        let Self { file, name, bytes, state, stopped_at, verdict, .. } = self;
        if state == DownloadProgressState::Completed && stopped_at.is_none() && verdict == Some(Ok(())) {
            let name =
                keep(&file, &name).map_err(|error| format!("the download of {name:?} could not be kept: {error}"))?;
            let path = file.with_file_name(&name).display().to_string();
            return Ok(Download::new(name, path, bytes));
        }
        for remnant in [file.with_extension("crdownload"), file] {
            let _ = std::fs::remove_file(remnant);
        }
        verdict.unwrap_or(Ok(()))?;
        Err(match stopped_at {
            Some(most) => {
                Message::at_limit(format!("the download of {name:?} was stopped at {most}"), Limit::MaxDownloadSize)
            }
            None => format!("the download of {name:?} failed").into(),
        })
    }
}

impl Downloads {
    pub fn new(folder: Option<PathBuf>, most: Size, masker: Masker) -> Self {
        Self {
            folder,
            most,
            masker,
            active: HashMap::new(),
            ended: Vec::new(),
            begun: 0,
            kept_bytes: 0,
            next_name: None,
            kept: Vec::new(),
            origins: BTreeSet::new(),
        }
    }

    /// A remote browser keeps none, and the host reads them from it.
    pub fn behaviour(&self, is_local: bool) -> SetDownloadBehaviorParams {
        let folder = self.folder.as_ref().filter(|_| is_local);
        SetDownloadBehaviorParams {
            behavior: match folder {
                Some(_) => SetDownloadBehaviorBehavior::AllowAndName,
                None => SetDownloadBehaviorBehavior::Deny,
            },
            download_path: folder.map(|folder| folder.to_string_lossy().into()),
            events_enabled: Some(true),
            browser_context_id: None,
        }
    }

    pub fn is_busy(&self) -> bool {
        !self.active.is_empty()
    }

    /// The names of those that are still arriving.
    pub fn in_progress(&self) -> Vec<String> {
        self.active.values().map(|transfer| transfer.name.clone()).collect()
    }

    /// When one of those last received a byte.
    pub fn last_received(&self) -> Option<Instant> {
        self.active.values().map(|transfer| transfer.last_received).max()
    }

    /// Counts all that are still arriving as failed, and returns their ids for cancelling them.
    pub fn abandon(&mut self) -> Vec<String> {
        let (ids, transfers): (_, Vec<_>) = self.active.drain().unzip();
        self.ended.extend(transfers);
        ids
    }

    /// Returns its name. An error says why the download has to be cancelled. It is kept only after [`Self::on_verdict`].
    pub fn on_begin(&mut self, event: &EventDownloadWillBegin) -> Result<String, Message> {
        let wanted = self.next_name.take();
        let name = safe_name(&self.masker.mask(wanted.as_ref().unwrap_or(&event.suggested_filename)));
        self.begun += 1;
        let Some(folder) = self.folder.as_ref().filter(|_| self.begun <= MAX_FILES) else {
            return Err(format!("the page offered the file {name:?}, but this run cannot keep it").into());
        };
        self.origins
            .extend(url::Url::parse(&event.url).map(|url| url.origin().ascii_serialization()));
        let state = DownloadProgressState::InProgress;
        let transfer = Transfer {
            // A remote browser may send anything as the id.
            file: folder.join(safe_name(&event.guid)),
            name: name.clone(),
            verdict: None,
            bytes: 0,
            state,
            stopped_at: None,
            received_bytes: 0,
            last_received: Instant::now(),
        };
        self.active.insert(event.guid.clone(), transfer);
        Ok(name)
    }

    pub fn on_verdict(&mut self, guid: &str, verdict: Result<(), Message>) {
        let Some(mut transfer) = self.active.remove(guid) else { return };
        transfer.verdict = Some(verdict);
        self.put_back(guid, transfer);
    }

    /// It has ended once both the browser and the policies are through with it.
    fn put_back(&mut self, guid: &str, transfer: Transfer) {
        if transfer.state == DownloadProgressState::InProgress || transfer.verdict.is_none() {
            self.active.insert(guid.into(), transfer);
            return;
        }
        if transfer.state == DownloadProgressState::Completed && transfer.stopped_at.is_none() {
            self.kept_bytes += transfer.bytes;
        }
        self.ended.push(transfer);
    }

    /// Returns whether the download has to be cancelled now.
    pub fn on_progress(&mut self, event: &EventDownloadProgress) -> bool {
        let Some(mut transfer) = self.active.remove(&event.guid) else { return false };
        transfer.bytes = (event.received_bytes.max(event.total_bytes) as u64).min(self.most.0 + 1);
        transfer.state = event.state.clone();
        if event.received_bytes as u64 > transfer.received_bytes {
            transfer.received_bytes = event.received_bytes as u64;
            transfer.last_received = Instant::now();
        }
        let others = self.active.values().filter(|other| other.stopped_at.is_none());
        let total = self.kept_bytes + transfer.bytes + others.map(|other| other.bytes).sum::<u64>();
        let must_stop = total > self.most.0 && transfer.stopped_at.replace(self.most).is_none();
        self.put_back(&event.guid, transfer);
        must_stop
    }

    /// Where one that is still arriving belongs.
    pub fn file_of(&self, guid: &str) -> Option<PathBuf> {
        self.active.get(guid).map(|transfer| transfer.file.clone())
    }

    pub fn path_of(&self, name: &str) -> Option<PathBuf> {
        self.kept
            .iter()
            .find(|file| file.name == name.trim())
            .and(self.folder.as_ref())
            .map(|folder| folder.join(name.trim()))
    }

    pub fn take_ended(&mut self) -> Vec<Transfer> {
        std::mem::take(&mut self.ended)
    }

    /// At a run's end, so that no partial file is left behind.
    pub fn take_all(&mut self) -> Vec<Transfer> {
        self.abandon();
        self.take_ended()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{from_value, json};

    #[test]
    fn a_file_that_outruns_its_cancellation_is_removed() {
        let folder = tempfile::tempdir().unwrap();
        let mut downloads = Downloads::new(Some(folder.path().into()), Size(10), Masker::default());
        let begun = json!({"guid": "g", "suggestedFilename": "a", "frameId": "f", "url": ""});
        let progress = |state| from_value(json!({"guid": "g", "totalBytes": 11, "receivedBytes": 0, "state": state}));
        downloads.on_begin(&from_value(begun).unwrap()).unwrap();
        downloads.on_verdict("g", Ok(()));
        assert!(downloads.on_progress(&progress("inProgress").unwrap()));
        std::fs::write(folder.path().join("g"), [0; 11]).unwrap();
        assert!(!downloads.on_progress(&progress("completed").unwrap()));
        assert!(!downloads.is_busy());
        let note = downloads.take_ended().remove(0).put_away().unwrap_err();
        assert_eq!(note.fix, Some(bucle_core::Fix::RaiseLimit(Limit::MaxDownloadSize)));
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn a_name_cannot_leave_the_folder_or_hide() {
        let names = ["../../.bashrc", "a\\b\x1b.txt", "..", "informe ñ.pdf"].map(safe_name);
        assert_eq!(names, ["bashrc", "a_b_.txt", "download", "informe ñ.pdf"]);
    }
}
