//! A run that has left the queue: its journal, and what the journal says of it so far.

use super::job::TenantId;
use super::job_memory::MemoryHold;
use super::store::PlaceInBatch;
use bucle_core::files::{blocking, write_new};
use bucle_core::{Answer, Code, Ending, Entry, Escalation, Event, Limits, Outcome, Usage, Wrote, lock, sha256};
use bucle_runtime::trace::{JOURNAL, JournalWriter};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

/// Folders beside a run's journal.
pub const SCREENSHOTS: &str = "screenshots";
pub const DOWNLOADS: &str = "downloads";

/// An action or outflow that a run waits on.
#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct OpenApproval {
    /// The run's id.
    pub id: String,
    /// Name it and `number` in the answer, so that a late one approves nothing else.
    step: u32,
    number: u32,
    action: String,
    origin: String,
    /// The policy's reason.
    why: String,
    /// With no answer by then, it is denied.
    pub seconds_left: u64,
    #[serde(skip)]
    pub deadline: SystemTime,
    /// Only in the list of approvals.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<WaitingRun>,
}

impl OpenApproval {
    pub fn of(self, run: WaitingRun) -> Self {
        Self { run: Some(run), ..self }
    }
}

/// What tells a run from others that wait for the same action. Long texts are cut.
#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct WaitingRun {
    /// Its tenant's name.
    pub tenant: String,
    pub goal: String,
    pub url: String,
    pub instruction: Option<String>,
    pub parameters: BTreeMap<String, String>,
    pub batch: Option<PlaceInBatch>,
}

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
    may_have_written: bool,
    at_ms: u64,
    pub escalation: Option<Escalation>,
    pub decision: Option<bool>,
    limits: Limits,
    /// When the server got the last entry, and when the open escalation is given up.
    last_heard: Option<SystemTime>,
    approval_deadline: Option<SystemTime>,
    file_bytes: u64,
    /// Once this is set, the journal takes no more.
    pub outcome: Option<Outcome>,
    /// Names the one worker that may report on the run.
    pub attempt: Option<String>,
    pub memory_hold: Option<MemoryHold>,
}

impl RunProgress {
    fn follow(&mut self, entry: &Entry) {
        self.steps = entry.step;
        self.at_ms = entry.at_ms;
        match &entry.event {
            Event::Start(header) => {
                self.limits = header.limits.clone();
                // A run that an earlier release began has not said when it wrote.
                self.may_have_written = !header.has_receipts;
            }
            Event::Reply { reply, .. } => self.usage.add(&reply.usage),
            Event::Answer { answer: Answer::Overview(page), .. } => self.url = Some(page.url.clone()),
            Event::Escalation { summary, origin, why, number, for_operator } => {
                let action = summary.clone();
                let origin = origin.clone();
                let why = why.clone();
                self.escalation = Some(Escalation::new(entry.step, *number, action, origin, why, *for_operator));
                self.decision = None;
                let run_time_left = self.limits.timeout.0.saturating_sub(Duration::from_millis(entry.at_ms));
                let patience = self.limits.approval_timeout.0.min(run_time_left);
                self.approval_deadline = self.last_heard.map(|asked_at| asked_at + patience);
            }
            Event::Writing => self.may_have_written = true,
            Event::Approval { .. } => self.escalation = None,
            Event::End { outcome } => self.outcome = Some(outcome.clone()),
            _ => {}
        }
    }

    /// The first entry is recorded before any page is opened.
    pub fn entries(&self) -> u64 {
        self.journal.as_ref().map_or(0, |journal| journal.entries)
    }

    /// When the run began and when it was last heard of, by the server's clock.
    pub fn period(&self) -> (SystemTime, SystemTime) {
        let last_heard = self.last_heard.unwrap_or_else(SystemTime::now);
        (last_heard.checked_sub(Duration::from_millis(self.at_ms)).unwrap_or(last_heard), last_heard)
    }

    pub fn bytes(&self) -> u64 {
        self.file_bytes + self.journal.as_ref().map_or(0, |journal| journal.length)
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
        if let Some(journal) = folder.join(JOURNAL).metadata().ok().filter(|journal| journal.len() > 0) {
            progress.last_heard = journal.modified().ok();
            match JournalWriter::resume(&folder, |entry| progress.follow(&entry)) {
                Ok(journal) => progress.journal = Some(journal),
                Err(error) => {
                    let mut outcome =
                        Outcome::from(Code::Interrupted.because(format!("the run's trace is damaged: {error}")));
                    outcome.wrote = Wrote::Maybe;
                    progress.outcome = Some(outcome);
                }
            }
            let files = [SCREENSHOTS, DOWNLOADS].map(|inner| folder.join(inner).read_dir());
            let files = files.into_iter().flatten().flatten().flatten();
            progress.file_bytes = files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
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
        if matches!(entry.event, Event::Writing) {
            journal.sync()?;
        }
        progress.last_heard = Some(SystemTime::now());
        progress.follow(entry);
        self.changed.notify_waiters();
        Ok(())
    }

    pub async fn store_screenshot(self: &Arc<Self>, png: Vec<u8>) -> Result<(), Ending> {
        self.store_file(format!("{SCREENSHOTS}/{}.png", sha256(&png)), png).await
    }

    /// A file that is sent again counts once.
    pub async fn store_file(self: &Arc<Self>, name: String, content: Vec<u8>) -> Result<(), Ending> {
        let run = self.clone();
        blocking(move || {
            let path = run.folder.join(name);
            if !path.exists() {
                write_new(&path, &content).map_err(unrecordable)?;
                run.progress().file_bytes += content.len() as u64;
            }
            Ok(())
        })
        .await
    }

    /// The outcome of a run whose performer cannot give one.
    pub fn lost(&self, code: Code, why: &str) -> Outcome {
        let progress = self.progress();
        let mut outcome = Outcome::from(code.because(why));
        outcome.steps = progress.steps;
        outcome.usage = progress.usage;
        outcome.final_url = progress.url.clone();
        outcome
    }

    /// Settles the outcome: the first one stands. Returns it, and what it spent beyond the journal's replies.
    pub fn seal(&self, mut outcome: Outcome) -> (Outcome, Usage) {
        let progress = &mut *self.progress();
        progress.memory_hold = None;
        if let Some(earlier) = &progress.outcome {
            return (earlier.clone(), Usage::default());
        }
        // Its own ending is not in the journal, so this one may come from someone who has not seen its receipts.
        if progress.may_have_written && outcome.writes.is_empty() {
            outcome.wrote = outcome.wrote.max(Wrote::Maybe);
        }
        if progress.entries() > 0 {
            let since_last = progress.last_heard.and_then(|then| then.elapsed().ok()).unwrap_or_default();
            let end = Entry {
                at_ms: progress.at_ms + since_last.as_millis() as u64,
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

    /// What waits for the operator, or else for the tenant.
    pub fn open_approval(&self, for_operator: bool) -> Option<OpenApproval> {
        let progress = self.progress();
        let open = progress
            .escalation
            .clone()
            .filter(|open| progress.decision.is_none() && open.for_operator == for_operator);
        let Escalation { step, number, action, origin, why, .. } = open?;
        let deadline = progress.approval_deadline?;
        let seconds_left = deadline.duration_since(SystemTime::now()).unwrap_or_default().as_secs();
        Some(OpenApproval { id: self.id.clone(), step, number, action, origin, why, seconds_left, deadline, run: None })
    }

    /// Waits for the answer to the open escalation.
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
