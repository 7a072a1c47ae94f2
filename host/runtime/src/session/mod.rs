//! One run in progress. A driver looks at the page and proposes actions; everything else happens here, so no driver
//! can go round the policies, the guards, the history or the trace.

mod access;
mod backends;
mod boundary;
mod client;
mod config;
mod goal;
mod history;
mod job_memory;
mod lesson;
mod live;
mod log;
mod outcome;
mod parts;
mod policies;
mod recorder;
mod relay;
mod requests;
mod resolve;
mod store;

pub use backends::{BrowserBackend, CloseReason, CloseReport, DecisionBackend, PastRequest, PastTraffic};
pub use config::{PluginSetup, Rules, SessionConfig};
pub use goal::drive_goal;
pub use job_memory::{JobMemory, JobMemoryGuard, LocalJobMemory};
pub use lesson::PermitLesson;
pub use live::{Approver, LiveBrowser, LiveDecisions, LiveSetup};
pub use recorder::{HeldRecords, Recorder, TraceRecorder};
pub use relay::LoginRelay;
pub use store::{CHANGED_MEANWHILE, DocumentStore, LoginFile, RecipeFile, recipe_digest};

use access::DriverAccess;
use boundary::Boundary;
use bucle_browser::{HeldRequest, WriteAheadRequest};
use bucle_core::{Action, Code, Effect, Ending, Event, Failure, FailureCode, Outcome, OutflowKind, RecipeUse, Verb};
use bucle_guard::SharedLedger;
use log::{EventLog, LogFilter};
use parts::SessionParts;
use policies::PolicyEngine;
use requests::RequestQueue;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::sync::mpsc;

const LAST_RECEIPTS_TIME: Duration = Duration::from_secs(2);

/// What a session acts in.
pub struct Backends {
    pub backend: Box<dyn BrowserBackend>,
    pub decisions: Box<dyn DecisionBackend>,
    /// Where the browser's requests arrive, if policies judge them.
    pub requests: Option<mpsc::Receiver<HeldRequest>>,
    /// None in a replay.
    pub write_ahead: Option<WriteAheadRequest>,
    /// None in a replay.
    pub ledger: Option<SharedLedger>,
    /// Set if the run is to make a permit.
    pub permit: Option<PermitLesson>,
}

/// Any method's error is the run's ending, success included. Pass it to [`Session::finish`].
pub struct Session {
    parts: Arc<SessionParts>,
    engine: Arc<PolicyEngine>,
    access: Arc<DriverAccess>,
    requests: RequestQueue,
    remembered_steps: AtomicU32,
}

impl Session {
    pub fn new(config: SessionConfig, backends: Backends, recorders: Vec<Box<dyn Recorder>>) -> Self {
        let Backends { backend, decisions, requests: arrivals, write_ahead, ledger, permit } = backends;
        let config = Arc::new(config);
        let log = Arc::new(EventLog::new(config.masker.clone(), recorders));
        let boundary = Boundary::new(config.clone(), log.clone(), backend);
        let parts = Arc::new(SessionParts { config, log, boundary, decisions, ledger });
        let engine = Arc::new(PolicyEngine::new(parts.clone(), permit));
        if parts.config.judges(OutflowKind::Log) {
            parts.log.screen.get_or_init(|| Arc::downgrade(&engine) as Weak<dyn LogFilter>);
        }
        let mut requests = RequestQueue::default();
        if let Some(arrivals) = arrivals {
            requests.open(engine.clone(), arrivals);
        }
        if let Some(request) = write_ahead {
            requests.store_write_ahead(parts.log.clone(), request);
        }
        let access = Arc::new(DriverAccess::new(parts.clone(), engine.clone()));
        Self { parts, engine, access, requests, remembered_steps: AtomicU32::new(0) }
    }

    pub fn config(&self) -> &SessionConfig {
        &self.parts.config
    }

    /// Records the run's start, and opens its first page.
    pub async fn start(&self) -> Result<Effect, Ending> {
        self.parts.log.record(Event::Start(Box::new(self.config().header()))).await?;
        self.judge_past_requests(false).await?;
        self.parts.boundary.open_start_page().await
    }

    /// From here on, questions are answered from a new look at the page.
    pub async fn begin_step(&self) -> Result<(), Ending> {
        let paused = self.requests.pause().await;
        self.requests.check()?;
        self.parts.boundary.forget_page(self.parts.log.step() + 1).await?;
        self.engine.begin_step();
        self.parts.log.begin_step().await?;
        self.engine.report_ended_writes().await?;
        drop(paused);
        self.judge_past_requests(true).await
    }

    /// Takes an action past the policies and the guards, performs it if they let it, and tells what came of it.
    pub async fn propose(&self, proposed: Action) -> Result<Effect, Ending> {
        let boundary = &self.parts.boundary;
        let guessed = self
            .config()
            .guesses
            .guessed_by(&proposed)
            .filter(|_| !proposed.is_shown)
            .map(str::to_owned);
        let action = resolve::resolve(proposed, boundary).await?;
        boundary.record_proposal(&action).await?;
        boundary.apply(&action.claims).await;
        if let Some(name) = guessed {
            return Err(Code::Halted.because(format!("{GUESSED} {name}, which the goal was never given")));
        }
        let started = Instant::now();
        let verdict = match self.undeclared(&action) {
            Some(refusal) => Ok(Err(refusal)),
            None => self.engine.judge_action(&action).await,
        };
        self.judge_past_requests(false).await?;
        self.requests.check()?;
        let effect = match verdict {
            Ok(Ok(())) => self.carry_out(&action).await?,
            Ok(Err(refusal)) => self.told_of_refusal(&action, refusal),
            Err(finished) if finished.code == Code::Done => self.end_as_done(finished).await?,
            Err(ending) => return Err(ending),
        };
        if effect.failure.is_none() {
            self.count_if_remembered(&action);
        }
        boundary.conclude(&action, effect, started.elapsed()).await
    }

    fn undeclared(&self, action: &Action) -> Option<Failure> {
        let manifest = &self.config().goal.as_ref()?.plugin.manifest;
        let ability = match action.verb {
            Verb::Upload { .. } if !manifest.uploads => "uploads",
            _ if action.claims.download_name.is_some() && !manifest.downloads => "downloads",
            _ => return None,
        };
        Some(Failure::new(FailureCode::Refused, format!("{} does not declare `{ability}`", manifest.name)))
    }

    /// For an action that the policies have allowed.
    async fn carry_out(&self, action: &Action) -> Result<Effect, Ending> {
        let boundary = &self.parts.boundary;
        match &action.verb {
            Verb::Done { output, verified } => {
                let done = Ending { output: Box::new(output.clone()), verified: *verified, ..Code::Done.because("") };
                self.end_as_done(done).await.inspect_err(|_| self.count_if_remembered(action))
            }
            Verb::GiveUp { why, code } => Err(code.unwrap_or(Code::GaveUp).because(why.as_str())),
            Verb::Skip { why } => Ok(Failure::new(FailureCode::NoAction, why.as_str()).into()),
            Verb::HandOver { teach: true, .. } if self.config().provided.has_teacher => boundary.perform(action).await,
            Verb::HandOver { teach: true, .. } => {
                Ok(Failure::new(FailureCode::Refused, "nobody is there to show the job").into())
            }
            Verb::HandOver { why, .. } => match self.engine.hand_over(why).await? {
                Ok(()) => boundary.perform(action).await,
                Err(refusal) => Ok(self.told_of_refusal(action, refusal)),
            },
            // No request shows such a write, so there is nothing to hold but the action.
            _ if action.claims.is_write && self.config().provided.is_rehearsal => {
                Err(Code::Rehearsed.because(format!("the job would now {action}, which saves it")))
            }
            _ => boundary.perform(action).await,
        }
    }

    /// Returns only if the driver is sent back. One that insists on a job that failed keeps its answer.
    async fn end_as_done(&self, done: Ending) -> Result<Effect, Ending> {
        match self.parts.boundary.finish_work().await {
            Ok(objection) => objection.ok_or(done),
            Err(stop) => Err(Ending { output: done.output, ..stop }),
        }
    }

    /// A policy may quote the action. Masking the goal's own words would tell it that they are a secret.
    fn told_of_refusal(&self, action: &Action, refusal: Failure) -> Effect {
        let is_own_word = !self.config().masker.find(&serde_json::json!(action.verb).to_string()).is_empty();
        if is_own_word { refusal.into() } else { self.parts.boundary.masked(refusal.into()) }
    }

    fn count_if_remembered(&self, action: &Action) {
        self.remembered_steps.fetch_add(action.is_remembered.into(), Ordering::Relaxed);
    }

    async fn judge_past_requests(&self, until_proposal: bool) -> Result<(), Ending> {
        for past in self.parts.decisions.take_past_requests(until_proposal) {
            match past {
                // What came of the verdict is in the recorded effect.
                PastTraffic::Request(request) => drop(self.engine.judge_numbered(request).await?),
                PastTraffic::Receipt(write) => self.engine.report_ended(write).await?,
            }
        }
        Ok(())
    }

    /// Resolves when a verdict on a request ends the run, which can be at any time.
    pub async fn halted(&self) -> Ending {
        self.requests.ended().await
    }

    /// Lets go of the browser, and records the ending.
    pub async fn finish(mut self, mut ending: Ending) -> Outcome {
        self.requests.close().await;
        // Other runs of the job may count on what this one has not spent.
        let _ = tokio::time::timeout(LAST_RECEIPTS_TIME, self.engine.report_ended_writes()).await;
        // A goal that is told of a held write may give up before the rehearsal's end reaches it.
        if let Err(halt) = self.requests.check()
            && (ending.code == Code::Done || halt.code == Code::Rehearsed)
        {
            ending = halt;
        }
        let closing = self.parts.boundary.close(ending.code, self.access.changed_recipe()).await;
        let by_model = ending.code == Code::Done && self.access.has_asked_model();
        let recipe = RecipeUse::new(self.remembered_steps.into_inner(), closing.has_saved_recipe, by_model);
        let mut outcome = Outcome::from(ending.worded(self.parts.config.wording)).after_steps(self.parts.log.step());
        outcome.final_url = closing.final_url;
        outcome.usage = self.parts.decisions.usage();
        outcome.wrote = closing.wrote.unwrap_or(outcome.wrote);
        outcome.writes = closing.writes;
        outcome.retry_after = closing.retry_after;
        outcome.downloads = closing.downloads;
        outcome.network_guard = closing.network_guard;
        outcome.refused = self.engine.refused();
        outcome.recipe = self.parts.config.provided.recipe.is_some().then_some(recipe);
        for (kind, why) in closing.unsaved {
            outcome.note_unsaved(kind, why);
        }
        if !closing.login_gaps.is_empty() {
            outcome.remark(format!(
                "the saved login lacks {}",
                bucle_core::text::clip(&closing.login_gaps.join("; "), 1000)
            ));
        }
        if let Some(lesson) = self.engine.take_lesson().filter(|_| outcome.code == Code::Done) {
            lesson.save(&self.parts.writes(), &mut outcome).await;
        }
        outcome::record(&self.parts, outcome).await
    }
}

/// How the message of a run that was halted for a guess at a secret begins.
pub const GUESSED: &str = "the action spells out the secret";
