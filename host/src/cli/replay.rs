//! `bucle replay`

use super::Exit;
use super::support::flags::{PolicyFlags, key_and_value};
use super::support::output::{self, json_line, say};
use crate::catalog;
use crate::domain::{Code, Limits, Outcome};
use crate::sandbox::{Sandbox, default_cache_folder};
use crate::text::one_line;
use crate::trace::{self, Changes, JOURNAL, Replayed};
use anyhow::{Context, ensure};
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
        Err(error) => return Ok(output::finish(&Code::Invalid.because(error).into(), None, args.json)),
    };
    if let Some(path) = &args.junit {
        std::fs::write(path, trace::junit(&cases)).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(match &cases[..] {
        [(_, only, _)] if is_trace(&args.folder) => print_one(only, args.json),
        _ => print_suite(&cases, args.json),
    })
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
    let inner = std::fs::read_dir(folder)?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    inner.map(|entry| entry.path()).try_for_each(|inner| find_traces(&inner, found))
}

async fn replay_all(args: &Args) -> anyhow::Result<Vec<Case>> {
    let mut folders = Vec::new();
    find_traces(&args.folder, &mut folders).with_context(|| format!("cannot read {}", args.folder.display()))?;
    ensure!(!folders.is_empty(), "{} holds no trace; record one with `bucle run --trace`", args.folder.display());
    folders.sort();
    let (sandbox, limits) = (Sandbox::new(default_cache_folder())?, Limits::default());
    let policies = args.policies.load(Vec::new(), &sandbox, &limits).await?;
    let mut changes = Changes { goal: None, settings: args.settings.clone(), policies };
    if let Some(goal) = &args.goal {
        changes.goal = Some(catalog::load(&sandbox, goal, &limits).await?);
    }
    let mut cases = Vec::new();
    for folder in folders {
        let started = Instant::now();
        cases.push((folder.display().to_string(), trace::replay(&folder, &sandbox, &changes).await, started.elapsed()));
    }
    Ok(cases)
}

fn print_opinions(replayed: &Replayed) {
    for it in &replayed.verdicts {
        say(one_line(&format!("step {}, {}: {} would say {}", it.step, it.action, it.policy, it.verdict), 1000));
    }
}

fn print_one(replayed: &Replayed, as_json: bool) -> u8 {
    if as_json {
        say(json_line(replayed));
    } else {
        print_opinions(replayed);
        output::finish(&replayed.outcome, None, false);
    }
    if replayed.matches { 0 } else { replayed.outcome.code.exit_status() }
}

fn print_suite(cases: &[Case], as_json: bool) -> u8 {
    let failed = cases.iter().filter(|(_, replayed, _)| !replayed.matches).count();
    let tally = format!("{} passed, {failed} failed", cases.len() - failed);
    let outcome = Outcome::from(if failed == 0 { Code::Done } else { Code::Diverged }.because(&tally));
    if as_json {
        let mut result = json!(outcome);
        result["traces"] = cases.iter().map(|(name, replayed, _)| json!({"trace": name, "result": replayed})).collect();
        say(json_line(&result));
        return outcome.code.exit_status();
    }
    for (name, replayed, _) in cases {
        say(if replayed.matches {
            format!("ok      {name}")
        } else {
            format!("FAILED  {name}: {}", replayed.outcome.message)
        });
        print_opinions(replayed);
    }
    say(tally);
    outcome.code.exit_status()
}
