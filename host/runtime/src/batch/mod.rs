//! Runs one goal for each row of a file: in one browser, with a context per row, and never twice by itself.

mod job;
mod lost_tail;
mod results;
mod rows;
mod spending;

pub use results::{Results, RowStatus};
pub use rows::rows_in;
pub use spending::BatchBudget;

use crate::session::{Approver, HeldRecords, Recorder};
use crate::{Briefing, Hooks, RunSpec, Runtime};
use anyhow::ensure;
use bucle_browser::{BrowserSource, Browsers};
use bucle_core::files::blocking;
use bucle_core::{Code, Outcome, Span, Usage, Wording, lock};
use job::JobIdentity;
use rows::{Row, read_rows};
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
    /// Runs those rows again that did not end as done.
    pub retries: bool,
    pub max_failures: u64,
    pub budget: BatchBudget,
    pub timeout: Option<Span>,
    pub wording: Wording,
}

/// How a front end follows a batch, and steps in.
pub trait BatchWatcher: Send + Sync {
    fn on_row(&self, number: usize, line: usize, outcome: &Outcome);
    fn approver(&self) -> Option<Box<dyn Approver>>;

    /// Hears of every event of a row's run.
    fn recorder(&self) -> Option<Box<dyn Recorder>> {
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
    rows: Vec<Row>,
    source: BrowserSource,
    browsers: Arc<Browsers<()>>,
    /// No further row begins.
    pub stopping: CancellationToken,
    /// Those in progress are cancelled too.
    pub cancelling: CancellationToken,
}

impl Batch {
    /// Finds whatever is wrong with the rows or the run, before any page opens.
    pub async fn prepare(runtime: Runtime, mut spec: BatchSpec) -> anyhow::Result<(Self, Briefing)> {
        let names = Vec::from_iter(spec.run.parameter_names());
        ensure!(
            !names.is_empty(),
            "neither the URL nor a setting takes a value from the rows; write a column as {{{{name}}}}"
        );
        ensure!(
            spec.jobs == 1 || !spec.run.browser.use_default_context,
            "rows cannot share the default context; run one at a time"
        );
        let (path, wanted) = (spec.rows.clone(), names.clone());
        let rows = blocking(move || read_rows(&path, &wanted)).await?;
        runtime.pin(&mut spec.run).await?;
        // As a limit of each row, it also refuses an endpoint that reports no cost.
        spec.run.limits.max_cost = spec.run.limits.max_cost.or(spec.budget.max_cost);
        let source = spec.run.browser.source()?;
        let stopping = CancellationToken::new();
        let cancelling = CancellationToken::new();
        let batch = Self { runtime, spec, names, rows, source, browsers: Arc::default(), stopping, cancelling };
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

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// Also returns the numbers of the rows that are left to run.
    pub async fn open_results(self: &Arc<Self>, path: PathBuf) -> anyhow::Result<(Results, Vec<usize>)> {
        let batch = self.clone();
        blocking(move || {
            let mut results = Results::open(&path, JobIdentity::of(&batch.spec.run))?;
            let due = results.resume(&batch.rows, batch.spec.retries, batch.spec.jobs)?;
            Ok((results, due))
        })
        .await
    }

    fn run_for(&self, number: usize) -> RunSpec {
        let mut run = self.spec.run.clone();
        run.parameters
            .extend(self.names.iter().cloned().zip(self.rows[number - 1].values.clone()));
        let own = format!("row-{number}");
        let traces = run.files.trace.take();
        run.files.trace = traces.as_ref().map(|folder| unused(folder, &own));
        let is_with_trace = |folder: &Path| traces.as_ref().is_some_and(|traces| folder == traces.join("downloads"));
        run.files.downloads = run.files.downloads.map(|folder| match &run.files.trace {
            Some(trace) if is_with_trace(&folder) => trace.join("downloads"),
            _ => folder.join(own),
        });
        run
    }

    fn lacks_recipe(&self) -> bool {
        self.spec
            .run
            .files
            .recipe
            .as_ref()
            .is_some_and(|path| !path.metadata().is_ok_and(|file| file.len() > 0))
    }

    /// An error is one of the results file, without which no row may begin.
    pub async fn run(
        self: &Arc<Self>,
        results: &Arc<Mutex<Results>>,
        due: Vec<usize>,
        watcher: Arc<dyn BatchWatcher>,
    ) -> anyhow::Result<Option<EarlyStop>> {
        let began = Instant::now();
        let spent: Usage = lock(results).usage;
        let spending = SharedSpending::new(self.spec.budget, spent);
        let mut due = VecDeque::from(due);
        let mut running = JoinSet::new();
        let mut stop = None;
        let mut fault = None;
        let mut failures = 0;
        let mut lessons = 0;
        loop {
            let is_late = self.spec.timeout.filter(|timeout| began.elapsed() >= timeout.0);
            stop = stop
                .or(is_late.map(EarlyStop::Timeout))
                .or(self.stopping.is_cancelled().then_some(EarlyStop::Asked));
            let jobs = if lessons < MOST_LESSONS && self.lacks_recipe() { 1 } else { self.spec.jobs };
            while running.len() < jobs
                && stop.is_none()
                && fault.is_none()
                && let Some(number) = due.pop_front()
            {
                running.spawn(self.clone().run_row(number, results.clone(), spending.clone(), watcher.clone()));
            }
            let Some(ended) = running.join_next().await else { break };
            match ended.map_err(anyhow::Error::from).flatten() {
                Ok(Code::Done) => {
                    failures = 0;
                    lessons += 1;
                }
                Ok(code) => {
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
        fault.map_or(Ok(stop.filter(|_| !due.is_empty())), Err)
    }

    async fn run_row(
        self: Arc<Self>,
        number: usize,
        results: Arc<Mutex<Results>>,
        spending: SharedSpending,
        watcher: Arc<dyn BatchWatcher>,
    ) -> anyhow::Result<Code> {
        let (batch, to_begin) = (self.clone(), results.clone());
        let run = blocking(move || {
            lock(&to_begin).begin(number, &batch.rows[number - 1])?;
            anyhow::Ok(batch.run_for(number))
        });
        let run = run.await?;
        let records = HeldRecords::default();
        let mut hooks = Hooks::new(self.spec.wording);
        hooks.recorders = vec![Box::new(records.clone()), Box::new(spending)];
        hooks.recorders.extend(watcher.recorder());
        hooks.approver = watcher.approver();
        let (browsers, source, limits) = (self.browsers.clone(), self.source.clone(), run.limits(None));
        hooks.browser = Some(Box::pin(async move { browsers.get((), &source, &limits).await }));
        let interruption = async {
            self.cancelling.cancelled().await;
            Code::Cancelled.because("the batch was told to stop")
        };
        let outcome = self.runtime.run_goal(run, hooks, interruption).await;
        blocking(move || {
            let row = &self.rows[number - 1];
            lock(&results).end(number, row, &outcome, records.take())?;
            watcher.on_row(number, row.line, &outcome);
            Ok(outcome.code)
        })
        .await
    }
}

/// A row that is run again keeps its earlier trace.
fn unused(folder: &Path, name: &str) -> PathBuf {
    let later = (2..).map(|attempt| folder.join(format!("{name}-try-{attempt}")));
    std::iter::once(folder.join(name))
        .chain(later)
        .find(|path| !path.exists())
        .unwrap_or_default()
}
