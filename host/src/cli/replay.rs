//! `bucle replay`

use super::Exit;
use super::support::flags::{PolicyFlags, key_and_value, typed_settings};
use super::support::junit::{self, TestFault, TestResult};
use super::support::output::{self, json_line, say};
use super::support::projects;
use super::support::wording::as_flag;
use anyhow::{Context, ensure};
use bucle_core::files::blocking;
use bucle_core::text::one_line;
use bucle_core::{Code, Limits, Outcome};
use bucle_runtime::Runtime;
use bucle_runtime::catalog::Catalog;
use bucle_runtime::replay::{Changes, Replayed, replay};
use bucle_runtime::trace::JOURNAL;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or a folder of traces
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Replays with this goal instead of the recorded one
    #[arg(long, value_name = "GOAL")]
    goal: Option<String>,
    /// Changes one of the goal's settings; repeatable
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_and_value)]
    settings: Vec<(String, String)>,
    /// Writes a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Prints the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policies: PolicyFlags,
}

type Case = (String, Replayed, Duration);

pub async fn run(args: Args) -> Exit {
    let cases = match replay_all(&args).await {
        Ok(cases) => cases,
        Err(error) => {
            return Ok(output::finish(&Code::Invalid.because(error).worded(as_flag).into(), Vec::new(), args.json));
        }
    };
    if let Some(path) = &args.junit {
        junit::write(path, "replay", &Vec::from_iter(cases.iter().map(as_test))).await?;
    }
    blocking(move || match &cases[..] {
        [(_, only, _)] if is_trace(&args.folder) => print_one(only, args.json),
        _ => print_suite(&cases, args.json),
    })
    .await
}

fn as_test((name, replayed, time): &Case) -> TestResult {
    let fault = if replayed.outcome.code == Code::Diverged { TestFault::Failure } else { TestFault::Error };
    TestResult {
        name: name.clone(),
        time: *time,
        fault: (!replayed.matches).then(|| fault(replayed.outcome.message.clone())),
    }
}

fn is_trace(folder: &Path) -> bool {
    folder.join(JOURNAL).symlink_metadata().is_ok()
}

/// Links are not followed, so the search ends.
fn find_traces(folder: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    // A folder of plugins and screenshots that has lost its journal must fail, not be passed over.
    if is_trace(folder) || folder.join("plugins").is_dir() && folder.join("screenshots").is_dir() {
        found.push(folder.into());
        return Ok(());
    }
    let inner = std::fs::read_dir(folder)?
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    inner.map(|entry| entry.path()).try_for_each(|inner| find_traces(&inner, found))
}

async fn replay_all(args: &Args) -> anyhow::Result<Vec<Case>> {
    let top = args.folder.clone();
    let searching = blocking(move || {
        let mut folders = Vec::new();
        find_traces(&top, &mut folders).map(|()| folders)
    });
    let mut folders = searching.await.with_context(|| format!("cannot read {}", args.folder.display()))?;
    ensure!(!folders.is_empty(), "{} holds no trace; record one with `bucle run --trace`", args.folder.display());
    folders.sort();

    let runtime = Runtime::new()?;
    let limits = Limits::default();
    let trusted_keys = &args.policies.trust.keys;
    let policies = runtime.load_policies(&args.policies.specs().await?, trusted_keys, &limits).await?;
    let mut changes = Changes { goal: None, settings: typed_settings(&args.settings), policies };
    if let Some(goal) = &args.goal {
        let catalog = Catalog::new(&runtime.sandbox, trusted_keys).await?;
        changes.goal = Some(catalog.load(&projects::built(goal).await?, &limits).await?);
    }
    let mut cases = Vec::new();
    for folder in folders {
        let started = Instant::now();
        let replayed = replay(&runtime, &folder, &changes, as_flag).await;
        cases.push((folder.display().to_string(), replayed, started.elapsed()));
    }
    Ok(cases)
}

fn print_opinions(replayed: &Replayed) -> anyhow::Result<()> {
    for opinion in &replayed.verdicts {
        let line =
            format!("step {}, {}: {} would say {}", opinion.step, opinion.action, opinion.policy, opinion.verdict);
        say(one_line(&line, 1000))?;
    }
    for warning in &replayed.warnings {
        say(format!("warning: {warning}"))?;
    }
    Ok(())
}

fn print_one(replayed: &Replayed, as_json: bool) -> Exit {
    if as_json {
        say(json_line(replayed))?;
    } else {
        print_opinions(replayed)?;
        output::print_summary(&replayed.outcome)?;
    }
    Ok(if replayed.matches { 0 } else { replayed.outcome.code.exit_status() })
}

fn print_suite(cases: &[Case], as_json: bool) -> Exit {
    let failed = cases.iter().filter(|(_, replayed, _)| !replayed.matches).count();
    let tally = format!("{} passed, {failed} failed", cases.len() - failed);
    let code = if failed == 0 { Code::Done } else { Code::Diverged };
    if as_json {
        let mut result = json!(Outcome::from(code.because(tally)));
        result["traces"] = cases
            .iter()
            .map(|(name, replayed, _)| json!({"trace": name, "result": replayed}))
            .collect();
        say(json_line(&result))?;
        return Ok(code.exit_status());
    }
    for (name, replayed, _) in cases {
        if replayed.matches {
            say(format!("ok      {name}"))?;
        } else {
            say(format!("FAILED  {name}: {}", replayed.outcome.message))?;
        }
        print_opinions(replayed)?;
    }
    say(tally)?;
    Ok(code.exit_status())
}
