//! `bucle batch`

use super::support::output::{self, json_line, note, say};
use super::support::{approval::Terminal, briefing, record_file::RecordFile, stop_signal, wording::as_flag};
use super::{Exit, run};
use anyhow::ensure;
use bucle_core::files::blocking;
use bucle_core::text::one_line;
use bucle_core::{Code, Count, Dollars, Ending, Escalation, Outcome, Span, lock};
use bucle_runtime::Runtime;
use bucle_runtime::batch::{
    Batch, BatchBudget, BatchSpec, BatchWatcher, DEFAULT_MAX_FAILURES, EarlyStop, Results, RowStatus,
};
use bucle_runtime::session::Approver;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

const ROWS_NAMED: usize = 20;

#[derive(clap::Args)]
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
    /// Runs the rows again that stopped, failed or were interrupted
    #[arg(long)]
    retry: bool,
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
    let (results, due) = batch.open_results(args.results.clone()).await?;
    let results = Arc::new(Mutex::new(results));
    briefing::announce(&plan);
    note(format!("rows    {} to run, of {}", due.len(), batch.row_count()));

    let progress = Arc::new(RowProgress::new(due.len()));
    tokio::spawn(stop_on_signals(batch.clone(), stop_signal()?));
    let ran = batch.run(&results, due, progress.clone()).await;
    progress.0.finish_and_clear();
    let rows = batch.row_count();
    let as_json = args.run.json;
    blocking(move || {
        let results = lock(&results);
        let written = out
            .map_or(Ok(()), |mut out| results.for_each_record(|record| out.add(record)).and_then(|()| out.complete()));
        print_summary(&results, rows, ran.and_then(|stop| written.map(|()| stop)), as_json)
    })
    .await
}

async fn spec_of(args: &Args) -> anyhow::Result<BatchSpec> {
    let run = run::read_spec(&args.run).await?;
    let whole = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    let files: Vec<_> = [&args.rows, &args.results]
        .into_iter()
        .chain(&args.run.out)
        .chain(&run.files.recipe)
        .collect();
    for (index, file) in files.iter().enumerate() {
        let is_own = files[..index].iter().all(|other| whole(other) != whole(file));
        ensure!(
            is_own,
            "{} is named twice; the rows, results, records and recipe each need a file of their own",
            file.display()
        );
    }
    Ok(BatchSpec {
        run,
        rows: args.rows.clone(),
        jobs: args.jobs.into(),
        retries: args.retry,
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

struct RowProgress(ProgressBar);

impl RowProgress {
    fn new(rows: usize) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {pos} of {len} rows, {eta} left");
        Self(ProgressBar::new(rows as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    }
}

impl BatchWatcher for RowProgress {
    fn on_row(&self, number: usize, line: usize, outcome: &Outcome) {
        let recipe = outcome.recipe.as_ref().map(|recipe| match recipe.saved {
            true => "; the recipe was saved",
            false if outcome.code == Code::Done && outcome.usage.model_calls > 0 => {
                "; it took the model, and saved no recipe"
            }
            false => "",
        });
        let recipe = recipe.unwrap_or_default();
        // On a terminal, the bar stands for the rows that simply worked.
        if self.0.is_hidden() || outcome.code != Code::Done || !recipe.is_empty() {
            let why = if outcome.message.is_empty() { String::new() } else { format!(": {}", outcome.message) };
            let told = one_line(&format!("row {number} (line {line}) {}{why}{recipe}", outcome.status), 1000);
            self.0.suspend(|| note(told));
        }
        self.0.inc(1);
    }

    fn approver(&self) -> Option<Box<dyn Approver>> {
        Some(Box::new(BehindBar { terminal: Terminal::if_present()?, bar: self.0.clone() }))
    }
}

/// Hides the bar while a person is asked.
struct BehindBar {
    terminal: Box<dyn Approver>,
    bar: ProgressBar,
}

#[async_trait::async_trait]
impl Approver for BehindBar {
    async fn approve(&mut self, escalation: &Escalation) -> Result<bool, Ending> {
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
        let answer = self.terminal.approve(escalation).await;
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
        answer
    }
}

fn print_summary(results: &Results, rows: usize, ran: anyhow::Result<Option<EarlyStop>>, as_json: bool) -> Exit {
    let with = |wanted| {
        results
            .statuses()
            .filter(|(number, status)| *status == wanted && *number <= rows)
            .map(|(number, _)| number)
            .collect()
    };
    let groups: [(&str, Vec<usize>); 4] = [
        ("done", with(RowStatus::Done)),
        ("stopped", with(RowStatus::Stopped)),
        ("failed", with(RowStatus::Failed)),
        ("interrupted", with(RowStatus::Interrupted)),
    ];
    let done = groups[0].1.len();
    let not_run = rows - groups.iter().map(|(_, numbers)| numbers.len()).sum::<usize>();
    let (code, cause) = match ran {
        Err(fault) => (Code::Interrupted, format!("{fault:#}")),
        Ok(Some(EarlyStop::Failures(count))) => {
            (Code::Stuck, format!("{count} rows in a row did not end as done; --max-failures raises that"))
        }
        Ok(Some(EarlyStop::Budget(why))) => (Code::Budget, why),
        Ok(Some(EarlyStop::Timeout(time))) => (Code::Timeout, format!("the batch took its {time}")),
        Ok(Some(EarlyStop::Asked)) => (Code::Cancelled, "the batch was told to stop".into()),
        Ok(None) if done == rows => (Code::Done, String::new()),
        Ok(None) => (Code::GaveUp, "not every row is done".into()),
    };
    if as_json {
        let mut counts = json!({"all": rows, "not_run": not_run});
        for (status, numbers) in &groups {
            counts[status] = numbers.len().into();
        }
        say(json_line(
            &json!({"status": code.status(), "code": code, "message": cause, "rows": counts, "usage": results.usage}),
        ))?;
        return Ok(code.exit_status());
    }
    say(format!("{done} of {rows} rows done, with {} model calls", results.usage.model_calls))?;
    for (status, numbers) in groups[1..].iter().filter(|(_, numbers)| !numbers.is_empty()) {
        let named: Vec<_> = numbers.iter().take(ROWS_NAMED).map(ToString::to_string).collect();
        let more = if numbers.len() > ROWS_NAMED { ", …" } else { "" };
        say(format!("{} {status}: {}{more}", numbers.len(), named.join(", ")))?;
    }
    if not_run > 0 || code == Code::Interrupted {
        say(format!("{not_run} not run: {cause}. The same command goes on"))?;
    }
    if done + not_run < rows {
        say("--retry runs the others again. Look first: a row that is not done may still have had its effect")?;
    }
    Ok(code.exit_status())
}
