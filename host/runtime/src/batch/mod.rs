//! Runs one goal for each row of a file: in one browser, with a context per row, and never twice by itself.

mod groups;
mod job;
mod lost_tail;
mod results;
mod row_run;
mod rows;
pub mod sheet_out;
mod spending;

pub use results::{Results, Retry, RowState, RowStatus};
pub use rows::{column_names, is_called, rows_in};
pub use spending::BatchBudget;

use crate::session::{Approver, LocalJobMemory, LoginRelay, Recorder};
use crate::{Briefing, RunSpec, Runtime};
use anyhow::{Context, ensure};
use bucle_browser::{BrowserSource, Browsers};
use bucle_core::files::{blocking, replace_file};
use bucle_core::{Code, Outcome, Span, Usage, Wording, lock};
use groups::{Group, grouped};
use job::JobIdentity;
use row_run::RowRun;
use rows::read_rows;
use spending::SharedSpending;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub const DEFAULT_MAX_FAILURES: u64 = 5;
/// If this many rows end as done and leave no recipe, the others stop waiting for one.
const MOST_LESSONS: usize = 3;

pub struct BatchSpec {
    /// Every row's run, but for its parameters.
    pub run: RunSpec,
    pub rows: PathBuf,
    pub jobs: usize,
    /// Rows that share a value in this column are one run.
    pub group_by: Option<String>,
    pub retry: Retry,
    pub max_failures: u64,
    pub budget: BatchBudget,
    pub timeout: Option<Span>,
    pub wording: Wording,
}

/// How a front end follows a batch, and steps in.
pub trait BatchWatcher: Send + Sync {
    fn on_row(&self, number: usize, line: usize, outcome: &Outcome);
    fn approver(&self, number: usize) -> Option<Box<dyn Approver>>;

    /// Is told, before the rows that will follow a recipe, in which cases that takes a model.
    fn on_recipe(&self, _needs_model: &[String]) {}

    /// Hears of every event of a row's run.
    fn recorder(&self, _number: usize) -> Option<Box<dyn Recorder>> {
        None
    }
}

/// Why rows were left.
pub enum EarlyStop {
    Failures(u64),
    Budget(String),
    Timeout(Span),
    Asked,
}

pub struct Batch {
    runtime: Runtime,
    spec: BatchSpec,
    names: Vec<String>,
    rows: Vec<Group>,
    login: LoginRelay,
    job_memory: Arc<LocalJobMemory>,
    source: BrowserSource,
    spares: bucle_browser::SpareContexts,
    browsers: Arc<Browsers<()>>,
    /// No further row begins.
    pub stopping: CancellationToken,
    /// Those in progress are cancelled too.
    pub cancelling: CancellationToken,
}

/// Where a rehearsal keeps its results. They begin as those of the batch itself, which it leaves as they are.
pub fn rehearsal_results(results: &Path) -> PathBuf {
    results.with_extension("rehearsal.jsonl")
}

fn copy_for_rehearsal(results: &Path) -> anyhow::Result<PathBuf> {
    let copy = rehearsal_results(results);
    let content = if results.exists() { std::fs::read(results) } else { Ok(Vec::new()) };
    let copied = content.and_then(|content| replace_file(&copy, &content));
    copied.with_context(|| format!("cannot keep the rehearsal's results in {}", copy.display()))?;
    Ok(copy)
}

impl Batch {
    /// Finds whatever is wrong with the rows or the run, before any page opens.
    pub async fn prepare(runtime: Runtime, mut spec: BatchSpec) -> anyhow::Result<(Self, Briefing)> {
        let mut names = Vec::from_iter(spec.run.parameter_names());
        ensure!(
            !names.is_empty(),
            "neither the URL nor a setting takes a value from the rows; write a column as {{{{name}}}}"
        );
        ensure!(
            spec.jobs == 1 || !spec.run.browser.use_default_context,
            "rows cannot share the default context; run one at a time"
        );
        let key = spec.group_by.as_deref().map(|key| {
            let column = names.iter().position(|name| is_called(key, name)).unwrap_or(names.len());
            names.extend((column == names.len()).then(|| key.to_owned()));
            (column, key)
        });
        let (path, wanted) = (spec.rows.clone(), names.clone());
        let rows = grouped(blocking(move || read_rows(&path, &wanted)).await?, key)?;
        runtime.pin(&mut spec.run).await?;
        // As a limit of each row, it also refuses an endpoint that reports no cost.
        spec.run.limits.max_cost = spec.run.limits.max_cost.or(spec.budget.max_cost);
        let source = spec.run.browser.source()?;
        let stopping = CancellationToken::new();
        let cancelling = CancellationToken::new();
        let login = LoginRelay::default();
        let job_memory = Arc::new(LocalJobMemory::default());
        spec.run.job_memory = Some(job_memory.clone());
        let batch = Self {
            runtime,
            spec,
            names,
            rows,
            login,
            job_memory,
            source,
            browsers: Arc::default(),
            spares: Default::default(),
            stopping,
            cancelling,
        };
        let briefing = batch.check().await?;
        Ok((batch, briefing))
    }

    /// A fault that the first few rows all have lies with the batch, and not with them.
    async fn check(&self) -> anyhow::Result<Briefing> {
        let check = async |number| {
            let run = self.run_for(number);
            self.runtime.plan(&run, self.spec.wording).await?.dry_run(run.model.is_some()).await
        };
        let first = check(1).await;
        for number in (2..=self.rows.len()).take(MOST_LESSONS).filter(|_| first.is_err()) {
            if let Ok(briefing) = check(number).await {
                return Ok(briefing);
            }
        }
        Ok(first?)
    }

    pub fn is_rehearsal(&self) -> bool {
        self.spec.run.permits.is_rehearsal
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// Also returns the numbers of the rows that are left to run.
    pub async fn open_results(self: &Arc<Self>, path: PathBuf) -> anyhow::Result<(Results, Vec<usize>)> {
        let batch = self.clone();
        blocking(move || {
            let memory = path.with_added_extension("memory.json");
            let path = if batch.is_rehearsal() { copy_for_rehearsal(&path)? } else { path };
            let mut results = Results::open(&path, JobIdentity::of(&batch.spec.run))?;
            batch.load_job_memory(&memory, !path.metadata().is_ok_and(|file| file.len() > 0))?;
            let due = results.resume(&batch.rows, &batch.spec.retry, batch.spec.jobs)?;
            Ok((results, due))
        })
        .await
    }

    /// The policies count on where they left off, unless the results start anew.
    fn load_job_memory(&self, file: &Path, is_new: bool) -> anyhow::Result<()> {
        if is_new && self.is_rehearsal() {
            return Ok(());
        }
        if is_new && file.exists() {
            replace_file(file, b"{}").with_context(|| format!("cannot write {}", file.display()))?;
        }
        self.job_memory.load(file, !self.is_rehearsal())
    }

    pub fn write_sheet(&self, path: &Path, results: &Results) -> anyhow::Result<()> {
        sheet_out::write(path, &self.rows, results)
    }

    async fn tell_of_recipe(&self, watcher: &dyn BatchWatcher) {
        let Some(path) = self.spec.run.files.recipe.as_deref().filter(|_| !self.lacks_recipe()) else { return };
        if let Ok(explanation) = self.runtime.explain_recipe(&self.spec.run.goal, path).await {
            watcher.on_recipe(&explanation.needs_model);
        }
    }

    fn lacks_recipe(&self) -> bool {
        self.spec
            .run
            .files
            .recipe
            .as_ref()
            .is_some_and(|path| !path.metadata().is_ok_and(|file| file.len() > 0))
    }

    /// Returns the rows that were due and were left, if any. An error is one of the results file, without which no row
    /// may begin.
    pub async fn run(
        self: &Arc<Self>,
        results: &Arc<Mutex<Results>>,
        due: Vec<usize>,
        watcher: Arc<dyn BatchWatcher>,
    ) -> anyhow::Result<Option<(EarlyStop, Vec<usize>)>> {
        let began = Instant::now();
        let spent: Usage = lock(results).usage;
        let spending = SharedSpending::new(self.spec.budget, spent);
        let mut due = VecDeque::from(due);
        let mut running = JoinSet::new();
        let mut stop = None;
        let mut fault = None;
        let mut failures = 0;
        let mut lessons = 0;
        // The first row signs in for all.
        let mut is_signing_in = self.spec.run.secrets.iter().any(|secret| secret.purpose.is_typed());
        self.tell_of_recipe(&*watcher).await;
        loop {
            let is_late = self.spec.timeout.filter(|timeout| began.elapsed() >= timeout.0);
            stop = stop
                .or(is_late.map(EarlyStop::Timeout))
                .or(self.stopping.is_cancelled().then_some(EarlyStop::Asked));
            let jobs = if is_signing_in || lessons < MOST_LESSONS && self.lacks_recipe() { 1 } else { self.spec.jobs };
            while running.len() < jobs
                && stop.is_none()
                && fault.is_none()
                && let Some(number) = due.pop_front()
            {
                let (results, spending, watcher) = (results.clone(), spending.clone(), watcher.clone());
                running.spawn(RowRun { batch: self.clone(), number, results, spending, watcher }.see_through());
            }
            let Some(ended) = running.join_next().await else { break };
            is_signing_in = false;
            match ended.map_err(anyhow::Error::from).flatten() {
                Ok(Outcome { code: Code::Done, recipe, .. }) => {
                    failures = 0;
                    lessons += 1;
                    if recipe.is_some_and(|recipe| recipe.saved) {
                        self.tell_of_recipe(&*watcher).await;
                    }
                }
                Ok(Outcome { code: Code::Rehearsed, .. }) => failures = 0,
                Ok(Outcome { code, .. }) => {
                    failures += 1;
                    let is_spent = spending.exhausted().filter(|_| code == Code::Budget).map(EarlyStop::Budget);
                    stop = stop
                        .or(is_spent)
                        .or((failures >= self.spec.max_failures).then_some(EarlyStop::Failures(failures)));
                }
                Err(error) => fault = Some(error),
            }
        }
        let browsers = self.browsers.clone();
        blocking(move || browsers.close_idle(Duration::ZERO)).await;
        fault.map_or(Ok(stop.filter(|_| !due.is_empty()).map(|stop| (stop, due.into()))), Err)
    }
}
