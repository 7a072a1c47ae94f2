//! `bucle batch`

mod progress;
mod summary;

use super::support::events::Caller;
use super::support::output::{self, json_line, note, say};
use super::support::{approval::Terminal, teacher::TerminalTeacher};
use super::support::{briefing, record_file::RecordFile, stop_signal, wording::as_flag};
use super::{Exit, run};
use anyhow::{Context, ensure};
use bucle_core::files::{blocking, check_creatable};
use bucle_core::{Code, Count, Dollars, Span, lock};
use bucle_runtime::Runtime;
use bucle_runtime::batch::{Batch, BatchBudget, BatchSpec, DEFAULT_MAX_FAILURES, Retry, rehearsal_results};
use progress::RowProgress;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

#[derive(Default, clap::Args)]
#[group(id = "batch")]
pub struct Args {
    /// CSV, TSV, JSON Lines or xlsx, with a column for each {{NAME}} in the URL and the settings
    #[arg(long, value_name = "FILE")]
    rows: PathBuf,
    /// Gains a line as each row begins and ends; the same command goes on from what it holds
    #[arg(long, value_name = "FILE.jsonl")]
    results: PathBuf,
    /// How many rows run at a time
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: u8,
    /// Makes one run of the rows that share a value in this column, such as an order and its lines
    #[arg(long, value_name = "COLUMN")]
    group_by: Option<String>,
    /// Writes the sheet again with the columns status, wrote, message and output: xlsx if it ends so, else CSV
    #[arg(long, value_name = "FILE")]
    sheet_out: Option<PathBuf>,
    /// Also runs the rows again that are not done and wrote nothing
    #[arg(long)]
    retry: bool,
    /// Also runs these rows again, whatever they wrote, unless they are done
    #[arg(long, value_name = "N,N", value_delimiter = ',')]
    retry_rows: Vec<usize>,
    /// Stops the batch when this many rows in a row have not ended as done
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_FAILURES, value_parser = clap::value_parser!(u64).range(1..))]
    max_failures: u64,
    /// Spending on the model for all rows together, earlier tries included
    #[arg(long, value_name = "DOLLARS")]
    batch_max_cost: Option<Dollars>,
    /// Input and output tokens for all rows together
    #[arg(long, value_name = "N")]
    batch_max_total_tokens: Option<Count>,
    /// Model calls for all rows together
    #[arg(long, value_name = "N")]
    batch_max_model_calls: Option<Count>,
    /// The time after which no further row begins
    #[arg(long, value_name = "TIME")]
    batch_timeout: Option<Span>,
    #[command(flatten)]
    run: run::Args,
}

impl Args {
    pub fn new(rows: PathBuf, results: PathBuf, run: run::Args) -> Self {
        Self { rows, results, run, jobs: 1, max_failures: DEFAULT_MAX_FAILURES, ..Self::default() }
    }
}

pub async fn run(args: Args) -> Exit {
    match run_batch(&args).await {
        Err(error) if args.run.json && !error.is::<output::OutputLost>() => {
            Ok(output::finish(&Code::Invalid.because(error).worded(as_flag).into(), Vec::new(), true))
        }
        exit => exit,
    }
}

async fn run_batch(args: &Args) -> Exit {
    let (batch, plan) = Batch::prepare(Runtime::new()?, spec_of(args).await?).await?;
    let batch = Arc::new(batch);
    if args.run.dry_run {
        let lines = format!("{}\nrows    {}", briefing::lines(&plan, true).join("\n"), batch.row_count());
        say(if args.run.json { json_line(&json!({"first_run": plan, "rows": batch.row_count()})) } else { lines })?;
        return Ok(0);
    }
    let out = args.run.out.clone().map(RecordFile::new).transpose()?;
    if let Some(path) = &args.sheet_out {
        check_creatable(path).with_context(|| format!("cannot write the sheet {}", path.display()))?;
    }
    let (results, due) = batch.open_results(args.results.clone()).await?;
    let results = Arc::new(Mutex::new(results));
    briefing::announce(&plan);
    note(format!("rows    {} to run, of {}", due.len(), batch.row_count()));

    let caller = args.run.events.then(Caller::listen);
    if let Some(asked) = caller.as_ref().map(|caller| caller.cancelling.clone()) {
        let batch = batch.clone();
        tokio::spawn(async move {
            asked.cancelled().await;
            batch.stopping.cancel();
            batch.cancelling.cancel();
        });
    }
    let progress = Arc::new(RowProgress::new(due.len(), caller));
    tokio::spawn(stop_on_signals(batch.clone(), stop_signal()?));
    let ran = batch.run(&results, due.clone(), progress.clone()).await;
    progress.clear();
    let sheet_out = args.sheet_out.clone();
    let as_json = args.run.json;
    let rehearsal = batch.is_rehearsal().then(|| rehearsal_results(&args.results));
    blocking(move || {
        let results = lock(&results);
        let written = out
            .map_or(Ok(()), |mut out| results.for_each_record(|record| out.add(record)).and_then(|()| out.complete()));
        let written = written.and(sheet_out.map_or(Ok(()), |path| batch.write_sheet(&path, &results)));
        let ran = ran.and_then(|stop| written.map(|()| stop));
        match rehearsal {
            Some(file) => summary::print_rehearsal(&due, &progress.rehearsed(), &file, ran, as_json),
            None => summary::print(&results, batch.row_count(), ran, as_json),
        }
    })
    .await
}

pub async fn spec_of(args: &Args) -> anyhow::Result<BatchSpec> {
    let mut run = run::read_spec(&args.run).await?;
    let has_model = run.model.is_some() && !run.limits(None).rules_out_model();
    let can_learn = run.files.recipe.is_some() && !run.permits.is_rehearsal;
    if args.run.headed && !has_model && can_learn && !args.run.events && Terminal::if_present().is_some() {
        run.browser.teacher = Some(Arc::new(TerminalTeacher { is_recording: false }));
    }
    let whole = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    let files: Vec<_> = [&args.rows, &args.results]
        .into_iter()
        .chain(&args.run.out)
        .chain(&args.sheet_out)
        .chain(&run.files.recipe)
        .chain(&run.permits.file)
        .collect();
    for (index, file) in files.iter().enumerate() {
        let is_own = files[..index].iter().all(|other| whole(other) != whole(file));
        ensure!(
            is_own,
            "{} is named twice; the rows, results, records, new sheet, recipe and permit each need a file of their own",
            file.display()
        );
    }
    Ok(BatchSpec {
        run,
        rows: args.rows.clone(),
        jobs: args.jobs.into(),
        group_by: args.group_by.clone(),
        retry: Retry { unwritten: args.retry, rows: args.retry_rows.clone() },
        max_failures: args.max_failures,
        budget: BatchBudget {
            max_cost: args.batch_max_cost,
            max_total_tokens: args.batch_max_total_tokens,
            max_model_calls: args.batch_max_model_calls,
        },
        timeout: args.batch_timeout,
        wording: as_flag,
    })
}

/// A row that is cut off leaves doubt, so the first signal lets those in progress end.
async fn stop_on_signals(batch: Arc<Batch>, first: impl Future<Output = ()>) -> std::io::Result<()> {
    first.await;
    batch.stopping.cancel();
    let second = stop_signal()?;
    note("stopping once the rows in progress have ended; a second signal cuts them off");
    second.await;
    batch.cancelling.cancel();
    Ok(())
}
