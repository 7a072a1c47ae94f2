//! One row's run, from its first line in the results to its last.

use super::spending::SharedSpending;
use super::{Batch, BatchWatcher, Results};
use crate::session::{HeldRecords, Recorder};
use crate::{Hooks, RunSpec};
use bucle_core::files::blocking;
use bucle_core::{Code, Ending, Entry, Event, Outcome, lock};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct RowRun {
    pub batch: Arc<Batch>,
    pub number: usize,
    pub results: Arc<Mutex<Results>>,
    pub spending: SharedSpending,
    pub watcher: Arc<dyn BatchWatcher>,
}

/// A row that is run again keeps its earlier trace.
fn unused(folder: &Path, name: &str) -> PathBuf {
    let later = (2..).map(|attempt| folder.join(format!("{name}-try-{attempt}")));
    std::iter::once(folder.join(name))
        .chain(later)
        .find(|path| !path.exists())
        .unwrap_or_default()
}

impl Batch {
    pub(super) fn run_for(&self, number: usize) -> RunSpec {
        let group = &self.rows[number - 1];
        let mut run = self.spec.run.clone();
        let with_names = |values: Vec<String>| {
            Vec::from_iter(self.spec.run.parameters.iter().cloned().chain(self.names.iter().cloned().zip(values)))
        };
        run.parameters = with_names(group.values());
        if group.0.len() > 1 {
            run.sheet.rows = group.0.iter().map(|row| with_names(row.values.clone())).collect();
        }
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
}

impl RowRun {
    /// Runs it again while its site says that it is busy. An error is one of the results file.
    pub async fn see_through(self) -> anyhow::Result<Outcome> {
        let mut reruns = 0;
        loop {
            let outcome = self.run_once().await?;
            let stopping = &self.batch.stopping;
            let is_over = match outcome.pause_before_rerun(reruns) {
                Some(pause) => stopping.run_until_cancelled(tokio::time::sleep(pause)).await.is_none(),
                None => true,
            };
            if is_over {
                return blocking(move || {
                    self.watcher.on_row(self.number, self.batch.rows[self.number - 1].line(), &outcome);
                    Ok(outcome)
                })
                .await;
            }
            reruns += 1;
        }
    }

    async fn run_once(&self) -> anyhow::Result<Outcome> {
        let Self { batch, number, results, .. } = self.clone();
        let run = blocking(move || {
            lock(&results).begin(number, &batch.rows[number - 1])?;
            anyhow::Ok(batch.run_for(number))
        });
        let run = run.await?;
        let batch = self.batch.clone();
        let records = HeldRecords::default();
        let mut hooks = Hooks::new(batch.spec.wording);
        hooks.recorders = vec![Box::new(self.clone()), Box::new(records.clone()), Box::new(self.spending.clone())];
        hooks.recorders.extend(self.watcher.recorder(number));
        hooks.approver = self.watcher.approver(number);
        hooks.spares = Some(batch.spares.clone());
        hooks.login_relay = Some(batch.login.for_row(batch.rows[number - 1].values()));
        let (browsers, source, limits) = (batch.browsers.clone(), batch.source.clone(), run.limits(None));
        hooks.browser = Some(Box::pin(async move { browsers.get((), &source, &limits).await }));
        let interruption = async {
            batch.cancelling.cancelled().await;
            Code::Cancelled.because("the batch was told to stop")
        };
        let outcome = batch.runtime.run_goal(run, hooks, interruption).await;
        let results = self.results.clone();
        blocking(move || {
            lock(&results)
                .end(number, &batch.rows[number - 1], &outcome, records.take())
                .map(|()| outcome)
        })
        .await
    }
}

#[async_trait::async_trait]
impl Recorder for RowRun {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        let Event::Writing = entry.event else { return Ok(()) };
        let Self { batch, number, results, .. } = self.clone();
        let noted = blocking(move || lock(&results).note_writing(number, &batch.rows[number - 1])).await;
        noted.map_err(|error| Code::Interrupted.because(error))
    }
}
