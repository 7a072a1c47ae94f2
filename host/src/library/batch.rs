//! One run for each row of a file.

use super::hooks::Callbacks;
use super::{Run, Runtime, as_method, error_of};
use bucle_core::{Error, Outcome, Usage, Wrote, lock};
use bucle_runtime::batch::{BatchBudget, BatchSpec, BatchWatcher, DEFAULT_MAX_FAILURES, Retry, RowState, RowStatus};
use bucle_runtime::session::{Approver, Recorder};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

type OnRow = dyn Fn(usize, &Outcome) + Send + Sync;

/// Describes a batch. The columns of its file fill `{{name}}` in the run's URL and settings.
#[derive(Clone)]
pub struct Batch {
    run: Run,
    rows: PathBuf,
    results: PathBuf,
    jobs: usize,
    group_by: Option<String>,
    retry: Retry,
    max_failures: u64,
    on_row: Option<Arc<OnRow>>,
}

impl Batch {
    /// `rows` is CSV, TSV, JSON Lines or xlsx. The same batch with the same `results` resumes, and runs no row twice.
    pub fn new(run: Run, rows: impl Into<PathBuf>, results: impl Into<PathBuf>) -> Self {
        let (rows, results) = (rows.into(), results.into());
        let retry = Retry::default();
        Self { run, rows, results, jobs: 1, group_by: None, retry, max_failures: DEFAULT_MAX_FAILURES, on_row: None }
    }

    /// Sets how many rows run at a time.
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs: jobs.max(1), ..self }
    }

    /// Makes one run of the rows that share a value in this column.
    pub fn group_by(self, column: impl Into<String>) -> Self {
        Self { group_by: Some(column.into()), ..self }
    }

    /// Also runs the rows again that are not done and wrote nothing.
    pub fn retry(mut self) -> Self {
        self.retry.unwritten = true;
        self
    }

    /// Also runs these rows again, whatever they wrote, unless they are done.
    pub fn retry_rows(mut self, numbers: impl IntoIterator<Item = usize>) -> Self {
        self.retry.rows.extend(numbers);
        self
    }

    /// Stops when this many rows in succession are not done. The default is 5.
    pub fn max_failures(self, most: u64) -> Self {
        Self { max_failures: most.max(1), ..self }
    }

    /// Hears of each row that ends, with its number from 1.
    pub fn on_row(self, listen: impl Fn(usize, &Outcome) + Send + Sync + 'static) -> Self {
        Self { on_row: Some(Arc::new(listen)), ..self }
    }
}

/// Where a batch stands, earlier tries included. Rows count from 1.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct BatchOutcome {
    /// The rows that are done.
    pub done: Vec<usize>,
    /// Those that stopped, failed or were interrupted.
    pub not_done: Vec<usize>,
    /// Those of `not_done` that may have been saved all the same.
    pub in_doubt: Vec<usize>,
    /// Those that have not begun.
    pub not_run: Vec<usize>,
    /// What all rows spent on the model.
    pub usage: Usage,
}

struct Watcher {
    callbacks: Callbacks,
    on_row: Option<Arc<OnRow>>,
}

impl BatchWatcher for Watcher {
    fn on_row(&self, number: usize, _line: usize, outcome: &Outcome) {
        self.on_row.iter().for_each(|listen| listen(number, outcome));
    }

    fn approver(&self, _: usize) -> Option<Box<dyn Approver>> {
        Some(Box::new(self.callbacks.clone()))
    }

    fn recorder(&self, _: usize) -> Option<Box<dyn Recorder>> {
        Some(Box::new(self.callbacks.clone()))
    }
}

impl Runtime {
    /// Runs the rows that are due. An error means that the rows, the run or the results file cannot be used.
    pub async fn run_batch(&self, batch: Batch) -> Result<BatchOutcome, Error> {
        let Batch { run: Run { spec, callbacks, mistake }, rows, results, jobs, group_by, retry, max_failures, on_row } =
            batch;
        if let Some(mistake) = mistake {
            return Err(error_of(mistake));
        }
        let budget = BatchBudget::default();
        let spec = BatchSpec {
            run: spec,
            rows,
            jobs,
            group_by,
            retry,
            max_failures,
            budget,
            timeout: None,
            wording: as_method,
        };
        let (mut batch, _) = bucle_runtime::batch::Batch::prepare(self.0.clone(), spec).await.map_err(error_of)?;
        batch.stopping = callbacks.canceller.token();
        batch.cancelling = callbacks.canceller.token();
        let batch = Arc::new(batch);
        let (results, due) = batch.open_results(results).await.map_err(error_of)?;
        let results = Arc::new(Mutex::new(results));
        batch
            .run(&results, due, Arc::new(Watcher { callbacks, on_row }))
            .await
            .map_err(error_of)?;

        let results = lock(&results);
        let rows_where = |holds: fn(Option<RowState>) -> bool| {
            (1..=batch.row_count()).filter(|number| holds(results.state_of(*number))).collect()
        };
        Ok(BatchOutcome {
            done: rows_where(|state| state.is_some_and(|it| it.status == RowStatus::Done)),
            not_done: rows_where(|state| state.is_some_and(|it| it.status != RowStatus::Done)),
            in_doubt: rows_where(|state| state.is_some_and(|it| it.status != RowStatus::Done && it.wrote != Wrote::No)),
            not_run: rows_where(|state| state.is_none()),
            usage: results.usage,
        })
    }
}
