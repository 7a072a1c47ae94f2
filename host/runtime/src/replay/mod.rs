//! Runs the real plugins against a journal, and names the first place where they depart from it.

mod comparer;
mod cursor;
mod decisions;
mod legacy;
mod likeness;
mod recorded;

use crate::session::{Backends, PluginSetup, Session, drive_goal};
use crate::trace::plugin_file;
use crate::{Author, PluginSpec, RunSpec, Runtime, Setting};
use anyhow::{Context, ensure};
use bucle_core::files::blocking;
use bucle_core::text::clip;
use bucle_core::{Code, Ending, LimitOverrides, Limits, Outcome, OutflowKind, PluginUse, Verdict, Wording, lock};
use bucle_sandbox::Plugin;
use comparer::{Comparer, ShadowVerdict};
use cursor::{RAN_OUT, TraceCursor, differs};
use decisions::RecordedDecisions;
use likeness::is_alike;
use recorded::RecordedBrowser;
use serde::Serialize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{path::Path, sync::Arc};

/// What to do differently from the recorded run.
#[derive(Default)]
pub struct Changes {
    pub goal: Option<Arc<Plugin>>,
    pub settings: Vec<(String, Setting)>,
    /// One with the name of a recorded policy takes its place. The others only give their opinion.
    pub policies: Vec<PluginSetup>,
}

#[derive(Serialize)]
pub struct Replayed {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// Whether the plugins did what the trace records.
    pub matches: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub verdicts: Vec<ShadowVerdict>,
    /// What the trace did not let a policy judge.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

pub async fn replay(runtime: &Runtime, folder: &Path, changes: &Changes, wording: Wording) -> Replayed {
    try_replay(runtime, folder, changes, wording).await.unwrap_or_else(|error| Replayed {
        outcome: Code::Invalid.because(error).worded(wording).into(),
        matches: false,
        verdicts: Vec::new(),
        warnings: Vec::new(),
    })
}

async fn try_replay(runtime: &Runtime, folder: &Path, changes: &Changes, wording: Wording) -> anyhow::Result<Replayed> {
    let cursor = TraceCursor::open(folder.into()).await?;
    let spec = spec_of(runtime, &cursor, changes).await?;
    let comparer = Comparer::new(cursor.clone());
    let opinions = comparer.opinions.clone();
    let header = &cursor.trace.header;
    let is_replaced = |used: &PluginUse| changes.policies.iter().any(|policy| policy.name() == used.name);
    let replaced = (1..).zip(&header.policies).filter(|(_, used)| is_replaced(used)).map(|(slot, _)| slot);
    let has_met_redaction = Arc::<AtomicBool>::default();
    let backends = Backends {
        backend: Box::new(RecordedBrowser::new(cursor.clone())),
        decisions: Box::new(RecordedDecisions::new(cursor.clone(), replaced.collect(), has_met_redaction.clone())),
        requests: None,
        write_ahead: None,
        ledger: None,
        permit: None,
    };
    let mut config = runtime.load_plugins(&spec, wording).await?;
    config.provided = header.provided.clone();
    config.provided.start_url = header.url.clone();
    config.seed = header.seed.clone();
    legacy::apply_rules(&mut config, &cursor.trace);
    let session = Session::new(config, backends, vec![Box::new(comparer)]);
    let replayed = drive_goal(session, std::future::pending()).await;
    let verdicts = std::mem::take(&mut *lock(&opinions));
    let without_requests = policies_without_requests(&cursor, changes);
    let mut warnings: Vec<_> = without_requests.iter().map(|policy| lack_of_requests(policy)).collect();
    if has_met_redaction.load(Ordering::Relaxed) {
        let partly_blind = changes.policies.iter().filter(|policy| judges_requests(policy));
        let lack = "judged requests without the values that the page put in, which a trace does not keep";
        warnings.extend(partly_blind.map(|policy| format!("{} {lack}", policy.name())));
    }
    let compared = compare_endings(cursor.trace.outcome.as_ref(), replayed).and_then(|outcome| {
        let Some(why) = unchecked(&verdicts, &without_requests) else { return Ok(outcome) };
        Err(Box::new(Outcome::from(Code::Diverged.because(why)).after_steps(outcome.steps)))
    });
    let matches = compared.is_ok();
    Ok(Replayed { outcome: compared.unwrap_or_else(|mismatch| *mismatch), matches, verdicts, warnings })
}

fn judges_requests(policy: &PluginSetup) -> bool {
    policy.plugin.manifest.outflows.contains(&OutflowKind::Request)
}

fn policies_without_requests<'a>(cursor: &TraceCursor, changes: &'a Changes) -> Vec<&'a PluginSetup> {
    let lacks_them = |policy: &&PluginSetup| judges_requests(policy) && !cursor.trace.header.has_requests;
    changes.policies.iter().filter(lacks_them).collect()
}

fn lack_of_requests(policy: &PluginSetup) -> String {
    format!("{0} judges requests, and the trace holds none; record it with {0} as a monitor", policy.name())
}

/// Why a replay that matches has still not checked what it was asked to.
fn unchecked(opinions: &[ShadowVerdict], without_requests: &[&PluginSetup]) -> Option<String> {
    let unanswered = opinions.iter().find_map(|opinion| match &opinion.verdict {
        Verdict::Unanswerable { why } => Some(format!("{} could not judge from this trace: {why}", opinion.policy)),
        _ => None,
    });
    let judged_nothing = without_requests.iter().find(|policy| policy.plugin.manifest.actions.is_empty());
    unanswered.or(judged_nothing.map(|policy| lack_of_requests(policy)))
}

/// The recorded outcome if the replay came to the same, or else one that tells the difference.
fn compare_endings(recorded: Option<&Outcome>, replayed: Outcome) -> Result<Outcome, Box<Outcome>> {
    if matches!(replayed.code, Code::Diverged | Code::Invalid) {
        return Err(replayed.into());
    }
    let steps = replayed.steps;
    let mismatch = |ending: Ending| Box::new(Outcome::from(ending).after_steps(steps));
    let Some(recorded) = recorded else {
        let why = format!(
            "the trace is truncated in step {steps}: its run was killed, or the file cut; it matches up to there"
        );
        return Err(mismatch(Code::Interrupted.because(why)));
    };
    let is_same =
        replayed.code == recorded.code && is_alike(&recorded.output, &replayed.output) && steps == recorded.steps;
    if is_same || replayed.code == RAN_OUT {
        return Ok(recorded.clone());
    }
    let spelt_out = |outcome: &Outcome| format!("{} {} {}", outcome.code, outcome.output, outcome.message);
    Err(mismatch(differs(steps, "the ending", &spelt_out(recorded), &spelt_out(&replayed))))
}

async fn spec_of(runtime: &Runtime, cursor: &Arc<TraceCursor>, changes: &Changes) -> anyhow::Result<RunSpec> {
    let header = &cursor.trace.header;
    ensure!(!header.goal.is_client(), "an MCP client drove this run, so it has no goal to replay; it can be reported");
    let goal = match &changes.goal {
        Some(goal) => goal.clone(),
        None => recorded_plugin(runtime, cursor, &header.goal.name, &header.goal.digest).await?,
    };
    let mut settings = header.goal.settings.clone();
    // Another goal altogether has no use for these settings.
    if goal.manifest.name != header.goal.name {
        settings.retain(|key, _| goal.manifest.settings["properties"].get(key).is_some());
    }
    let mut spec = RunSpec::new(PluginSpec::loaded(goal, settings, false), Author::SharedFile.gives(&header.url));
    spec.goal.settings.extend(changes.settings.clone());
    for (name, digest) in &header.goal.delegates {
        spec.goal
            .delegates
            .insert(name.clone(), recorded_plugin(runtime, cursor, name, digest).await?);
    }

    for used in &header.policies {
        let mut settings = used.settings.clone();
        let plugin = match changes.policies.iter().find(|policy| policy.name() == used.name) {
            Some(successor) => {
                settings.extend(successor.settings.clone());
                successor.plugin.clone()
            }
            None => recorded_plugin(runtime, cursor, &used.name, &used.digest).await?,
        };
        spec.policies
            .list
            .push(PluginSpec { imposed: used.imposed, ..PluginSpec::loaded(plugin, settings, used.monitor) });
    }
    for policy in &changes.policies {
        if header.policies.iter().all(|used| used.name != policy.name()) {
            spec.policies
                .list
                .push(PluginSpec::loaded(policy.plugin.clone(), policy.settings.clone(), true));
        }
    }

    let mut limits = header.limits.clone();
    // The journal says where the run's time ran out.
    limits.timeout.0 = limits.timeout.0.max(Limits::default().timeout.0);
    spec.limits = LimitOverrides::from(&limits);
    Ok(spec)
}

async fn recorded_plugin(
    runtime: &Runtime,
    cursor: &Arc<TraceCursor>,
    name: &str,
    digest: &str,
) -> anyhow::Result<Arc<Plugin>> {
    let file = plugin_file(digest);
    let holder = cursor.clone();
    let loading = async {
        let bytes = blocking(move || holder.trace.file(&file)).await?;
        runtime.sandbox.load_strangers(bytes.into(), &cursor.trace.header.limits).await
    };
    loading
        .await
        .with_context(|| format!("cannot use the trace's copy of {}", clip(name, 64)))
}
