//! `bucle record`

mod next_command;

use super::support::output::{self, note, say};
use super::support::teacher::{LessonLines, TerminalTeacher};
use super::support::{access_flags::AccessFlags, browser_flags::BrowserFlags, limits::LimitFlags};
use super::support::{approval::Terminal, flags::key_and_value, stop_signal, wording::as_flag};
use super::{Exit, batch, run};
use anyhow::{Context, ensure};
use bucle_core::files::blocking;
use bucle_core::{Code, Ending, Entry, Event, Outcome, lock};
use bucle_runtime::batch::{Batch, BatchSpec, BatchWatcher, Retry, column_names};
use bucle_runtime::session::{Approver, Recorder};
use bucle_runtime::{Hooks, PluginSpec, RunSpec, Runtime};
use next_command::Needs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

const GOAL: &str = "task";

#[derive(clap::Args)]
pub struct Args {
    /// The page to start on
    #[arg(long, value_name = "URL")]
    url: String,
    /// The file to save the recipe to
    #[arg(long, value_name = "RECIPE.json")]
    recipe: PathBuf,
    /// A sheet whose first row you enter; its columns are the parameters
    #[arg(long, value_name = "FILE")]
    rows: Option<PathBuf>,
    /// Notes that row as done, so that a batch leaves it out [default: the sheet's name, with .results.jsonl]
    #[arg(long, value_name = "FILE.jsonl", requires = "rows")]
    results: Option<PathBuf>,
    /// Makes one job of the rows that share a value in this column
    #[arg(long, value_name = "COLUMN", requires = "rows")]
    group_by: Option<String>,
    /// A value that you enter, and that will differ next time; repeatable
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = key_and_value)]
    parameters: Vec<(String, String)>,
    /// Sets one of task's settings, such as an instruction that names the columns to use; repeatable
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_and_value)]
    settings: Vec<(String, String)>,
    /// Saves what you did as a permit too
    #[arg(long, value_name = "FILE")]
    save_permit: Option<PathBuf>,
    /// Records the run in a folder, for `replay` and `report`
    #[arg(long, value_name = "DIR")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    browser: BrowserFlags,
    #[command(flatten)]
    access: AccessFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

pub async fn run(args: Args) -> Exit {
    let is_taken = args.recipe.metadata().is_ok_and(|file| file.len() > 0);
    ensure!(!is_taken, "{} exists; name another file, or delete it to record the job anew", args.recipe.display());
    let recipe = args.recipe.clone();
    let sheet = args.rows.clone().map(|rows| {
        let results = args.results.clone().unwrap_or_else(|| rows.with_extension("results.jsonl"));
        (rows, results)
    });
    let group_by = args.group_by.clone();
    let needs = Needs::default();
    let runtime = Runtime::new()?;
    let flags = as_run(args).await?;
    let outcome = match &sheet {
        Some((rows, results)) => {
            let mut spec = batch::spec_of(&batch::Args::new(rows.clone(), results.clone(), flags)).await?;
            spec.group_by = group_by;
            with_teacher(&mut spec.run);
            record_row(&runtime, spec, results.clone(), &needs).await?
        }
        None => record_run(&runtime, run::read_spec(&flags).await?, &needs).await?,
    };
    if !outcome.recipe.as_ref().is_some_and(|recipe| recipe.saved) {
        output::print_summary(&outcome)?;
        note("No recipe was saved.");
        return Ok(outcome.code.exit_status().max(1));
    }
    let explanation = runtime.explain_recipe(&PluginSpec::named(GOAL), &recipe).await?;
    say(format!("\n{}\n", explanation.text.trim_end()))?;
    if outcome.code != Code::Done {
        output::print_summary(&outcome)?;
    }
    let what = if sheet.is_some() { "the other rows" } else { "it again" };
    let command = needs.command(std::env::args().skip(1), sheet.as_ref().map(|(_, results)| &**results));
    say(format!("Saved the recipe to {}. This runs {what}:\n\n  {command}", recipe.display()))?;
    Ok(outcome.code.exit_status())
}

/// Without an instruction, the parameters are only listed.
async fn as_run(args: Args) -> anyhow::Result<run::Args> {
    let Args { url, recipe, rows, parameters, mut settings, save_permit, trace, browser, mut access, limits, .. } =
        args;
    if settings.iter().all(|(key, _)| key != run::INSTRUCTION) {
        let mut names = Vec::from_iter(parameters.iter().map(|(name, _)| name.clone()));
        if let Some(rows) = rows {
            names.extend(blocking(move || column_names(&rows)).await?);
        }
        let listed = Vec::from_iter(names.iter().map(|name| format!("{{{{{name}}}}}"))).join(", ");
        settings.push((run::INSTRUCTION.into(), if names.is_empty() { "-".into() } else { listed }));
    }
    // A sign-in can lead anywhere, and it is the person who leads.
    if access.allow.is_empty() && !access.strict_network {
        access.allow.push("*".into());
    }
    let mut flags = run::Args { settings, parameters, trace, browser, access, limits, ..run::Args::default() };
    (flags.goal, flags.url, flags.recipe) = (Some(GOAL.into()), Some(url), Some(recipe));
    (flags.headed, flags.permits.save_permit) = (true, save_permit);
    Ok(flags)
}

fn with_teacher(spec: &mut RunSpec) {
    spec.model = None;
    spec.browser.is_for_person = true;
    spec.browser.teacher = Some(Arc::new(TerminalTeacher { is_recording: true }));
}

async fn record_run(runtime: &Runtime, mut spec: RunSpec, needs: &Needs) -> anyhow::Result<Outcome> {
    with_teacher(&mut spec);
    let stopped = stop_signal()?;
    let mut hooks = Hooks::new(as_flag);
    hooks.recorders = vec![Box::new(Watcher::of(needs))];
    let interruption = async {
        stopped.await;
        Code::Cancelled.because("the recording was told to stop")
    };
    Ok(runtime.run_goal(spec, hooks, interruption).await)
}

/// The first row that has not been entered is a row of the batch, with its line in the results.
async fn record_row(runtime: &Runtime, spec: BatchSpec, results: PathBuf, needs: &Needs) -> anyhow::Result<Outcome> {
    let retry = Retry { unwritten: true, rows: Vec::new() };
    let batch = Arc::new(Batch::prepare(runtime.clone(), BatchSpec { retry, ..spec }).await?.0);
    let (opened, due) = batch.open_results(results.clone()).await?;
    let row = due
        .first()
        .with_context(|| format!("{} says that no row is left to enter", results.display()))?;
    let (stopped, cancelling) = (stop_signal()?, batch.cancelling.clone());
    tokio::spawn(async move {
        stopped.await;
        cancelling.cancel();
    });
    let watcher = Arc::new(Watcher::of(needs));
    batch.run(&Arc::new(Mutex::new(opened)), vec![*row], watcher.clone()).await?;
    lock(&watcher.outcome).take().context("the row did not run")
}

struct Watcher {
    lines: LessonLines,
    needs: Needs,
    outcome: Mutex<Option<Outcome>>,
}

impl Watcher {
    fn of(needs: &Needs) -> Self {
        Self { lines: LessonLines::default(), needs: needs.clone(), outcome: Mutex::default() }
    }
}

#[async_trait::async_trait]
impl Recorder for Watcher {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        self.needs.note(&entry.event);
        if let Event::Log { text, .. } = &entry.event {
            text.lines().filter(|line| line.starts_with("warning: ")).for_each(note);
        }
        self.lines.lines_for(&entry.event).iter().for_each(note);
        Ok(())
    }
}

impl BatchWatcher for Watcher {
    fn on_row(&self, _: usize, _: usize, outcome: &Outcome) {
        *lock(&self.outcome) = Some(outcome.clone());
    }

    fn approver(&self, _: usize) -> Option<Box<dyn Approver>> {
        Terminal::if_present()
    }

    fn recorder(&self, _: usize) -> Option<Box<dyn Recorder>> {
        Some(Box::new(Self::of(&self.needs)))
    }
}
