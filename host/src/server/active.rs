//! A run that has left the queue: its journal, and what the journal says of it so far.

use super::job::TenantId;
use crate::domain::Entry;
use crate::domain::{Answer, Code, Ending, Escalation, Event, Outcome, Usage, lock, sha256};
use crate::files::{blocking, write_new};
use crate::trace::{JOURNAL, JournalWriter};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

pub fn unrecordable(error: impl std::fmt::Display) -> Ending {
    tracing::error!("cannot record a run: {error:#}");
    Code::Interrupted.because(format!("the server cannot record the run: {error}"))
}

#[derive(Default)]
pub struct RunProgress {
    journal: Option<JournalWriter>,
    pub steps: u32,
    pub usage: Usage,
    url: Option<String>,
    at_ms: u64,
    pub escalation: Option<Escalation>,
    pub decision: Option<bool>,
    pub screenshot_bytes: u64,
    /// Once this is set, the journal takes no more.
    pub outcome: Option<Outcome>,
    /// Names the one worker that may report on the run.
    #[cfg_attr(not(feature = "temporal"), expect(dead_code))]
    pub attempt: Option<String>,
}

impl RunProgress {
    fn follow(&mut self, entry: &Entry) {
        self.steps = entry.step;
        self.at_ms = entry.at_ms;
        match &entry.event {
            Event::Reply { reply, .. } => self.usage.add(&reply.usage),
            Event::Answer { answer: Answer::Overview(page), .. } => self.url = Some(page.url.clone()),
            Event::Escalation { summary, origin, why, number } => {
                let action = summary.clone();
                let origin = origin.clone();
                let why = why.clone();
                self.escalation = Some(Escalation { step: entry.step, number: *number, action, origin, why });
                self.decision = None;
            }
            Event::Approval { .. } => self.escalation = None,
            Event::End { outcome } => self.outcome = Some(outcome.clone()),
            _ => {}
        }
    }

    /// The first entry is recorded before any page is opened.
    pub fn entries(&self) -> u64 {
        self.journal.as_ref().map_or(0, |journal| journal.entries)
    }

    pub fn bytes(&self) -> u64 {
        self.screenshot_bytes + self.journal.as_ref().map_or(0, |journal| journal.length)
    }
}

pub struct ActiveRun {
    pub id: String,
    pub tenant: TenantId,
    pub folder: PathBuf,
    progress: Mutex<RunProgress>,
    pub changed: Notify,
    pub cancelled: CancellationToken,
    /// Its final state is in the store.
    pub finished: CancellationToken,
}

impl ActiveRun {
    /// Picks up whatever an earlier server left in the folder.
    pub fn open(id: String, tenant: TenantId, folder: PathBuf, attempt: Option<String>) -> Self {
        let mut progress = RunProgress { attempt, ..RunProgress::default() };
        if folder.join(JOURNAL).metadata().is_ok_and(|journal| journal.len() > 0) {
            match JournalWriter::resume(&folder, |entry| progress.follow(&entry)) {
                Ok(journal) => progress.journal = Some(journal),
                Err(error) => {
                    progress.outcome =
                        Some(Code::Interrupted.because(format!("the run's trace is damaged: {error}")).into())
                }
            }
            let screenshots = folder.join("screenshots").read_dir().into_iter().flatten().flatten();
            progress.screenshot_bytes =
                screenshots.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
        }
        let cancelled = CancellationToken::new();
        let finished = CancellationToken::new();
        Self { id, tenant, folder, progress: Mutex::new(progress), changed: Notify::new(), cancelled, finished }
    }

    pub fn progress(&self) -> MutexGuard<'_, RunProgress> {
        lock(&self.progress)
    }

    pub fn append(&self, progress: &mut RunProgress, entry: &Entry) -> std::io::Result<()> {
        let journal = match &mut progress.journal {
            Some(journal) => journal,
            None => {
                std::fs::create_dir_all(&self.folder)?;
                // A crash or a full disk can leave an empty one.
                let _ = std::fs::remove_file(self.folder.join(JOURNAL));
                progress.journal.insert(JournalWriter::create(&self.folder)?)
            }
        };
        journal.append(entry)?;
        progress.follow(entry);
        self.changed.notify_waiters();
        Ok(())
    }

    pub async fn store_screenshot(self: &Arc<Self>, png: Vec<u8>) -> Result<(), Ending> {
        let run = self.clone();
        blocking(move || {
            let path = run.folder.join(format!("screenshots/{}.png", sha256(&png)));
            if !path.exists() {
                write_new(&path, &png).map_err(unrecordable)?;
                run.progress().screenshot_bytes += png.len() as u64;
            }
            Ok(())
        })
        .await
    }

    /// The outcome of a run whose performer cannot give one.
    pub fn lost(&self, code: Code, why: &str) -> Outcome {
        let progress = self.progress();
        Outcome {
            steps: progress.steps,
            usage: progress.usage,
            final_url: progress.url.clone(),
            ..code.because(why).into()
        }
    }

    /// Settles the outcome: the first one stands. Returns it, and what it spent beyond the journal's replies.
    pub fn seal(&self, outcome: Outcome) -> (Outcome, Usage) {
        let progress = &mut *self.progress();
        if let Some(earlier) = &progress.outcome {
            return (earlier.clone(), Usage::default());
        }
        if progress.entries() > 0 {
            let end = Entry {
                at_ms: progress.at_ms,
                step: progress.steps,
                is_withheld: false,
                event: Event::End { outcome: outcome.clone() },
            };
            // With a full disk the trace stays without its ending, and still opens.
            let _ = self
                .append(progress, &end)
                .and_then(|()| progress.journal.as_ref().map_or(Ok(()), JournalWriter::sync));
        }
        progress.escalation = None;
        progress.outcome = Some(outcome.clone());
        let unrecorded = outcome.usage.beyond(&progress.usage);
        (outcome, unrecorded)
    }

    /// Waits for the tenant's answer to the open escalation.
    pub async fn decision(&self) -> bool {
        loop {
            let changed = self.changed.notified();
            if let Some(approved) = self.progress().decision {
                return approved;
            }
            changed.await;
        }
    }
}
