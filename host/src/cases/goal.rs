//! Runs a goal, and compares its outcome with the case's.

use super::difference;
use super::file::CaseFile;
use super::recorder::CaseRecorder;
use anyhow::{Context, ensure};
use bucle_core::Download;
use bucle_runtime::{Hooks, RunSpec, Runtime};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

pub async fn differences(
    runtime: &Runtime,
    spec: RunSpec,
    hooks: Hooks,
    case: &CaseFile,
    recorder: &CaseRecorder,
) -> anyhow::Result<Vec<String>> {
    ensure!(case.checks.is_empty() && case.instruction.is_none(), "`checks` and `instruction` are for a policy");
    let expected = case.expect.as_ref().context("a goal's case says under [expect] how the run ends")?;
    let outcome = runtime.run_goal(spec, hooks, std::future::pending()).await;
    let code = expected.code.as_deref().unwrap_or("done");
    if outcome.code.to_string() != code {
        return Ok(vec![format!("expected to end as {code}, and ended as {}: {}", outcome.code, outcome.message)]);
    }
    let mut differences = Vec::new();
    if let Some(words) = expected.message.as_ref().filter(|words| !outcome.message.contains(*words)) {
        differences.push(format!("expected {words:?} in the message, which is {:?}", outcome.message));
    }
    if let Some(expected) = &expected.downloads {
        differences.extend(download_differences(expected, &outcome.downloads).await?);
    }
    let seen = recorder.seen();
    for (what, expected, got) in [
        ("output", &expected.output, outcome.output),
        ("records", &expected.records, json!(seen.records)),
        ("actions", &expected.actions, json!(seen.actions)),
    ] {
        differences.extend(expected.as_ref().and_then(|expected| difference::between(what, expected, &got)));
    }
    Ok(differences)
}

async fn download_differences(expected: &BTreeMap<String, String>, got: &[Download]) -> anyhow::Result<Vec<String>> {
    let names = BTreeSet::from_iter(got.iter().map(|file| &file.name));
    let mut differences =
        Vec::from_iter(difference::between("downloads", &json!(BTreeSet::from_iter(expected.keys())), &json!(names)));
    for (file, words) in got.iter().filter_map(|file| Some((file, expected.get(&file.name)?))) {
        if !String::from_utf8_lossy(&tokio::fs::read(&file.path).await?).contains(words) {
            differences.push(format!("expected {words:?} in the download {}", file.name));
        }
    }
    Ok(differences)
}
