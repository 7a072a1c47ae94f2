//! Puts a case's actions and outflows before a policy, in turn. An action that it allows is performed.

use super::file::{CaseFile, PolicyCheck, as_text};
use super::recorder::CaseRecorder;
use anyhow::{Context, bail, ensure};
use bucle_core::{
    Action, Code, Element, Ending, LONGEST_WAIT, Outflow, OutflowKind, PageRequest, Question, Verb, Verdict,
};
use bucle_runtime::session::Session;
use bucle_runtime::{Hooks, RunSpec, Runtime};
use serde_json::json;
use std::sync::Arc;
use url::Url;

/// How the verdict begins that the host gives in place of a policy that fails.
const FAILED: &str = "the policy ";

pub async fn differences(
    runtime: &Runtime,
    spec: RunSpec,
    hooks: Hooks,
    case: &CaseFile,
    recorder: &CaseRecorder,
) -> anyhow::Result<Vec<String>> {
    ensure!(case.expect.is_none() && !case.checks.is_empty(), "a policy's case lists [[checks]], and has no [expect]");
    let session = runtime.open(runtime.plan(&spec, hooks.wording).await?, hooks).await?;
    let checking = async {
        session.config().check_policies().await?;
        session.start().await?;
        let mut differences = Vec::new();
        for (number, check) in (1..).zip(&case.checks) {
            let difference = difference(&session, check, recorder)
                .await
                .unwrap_or_else(|error| Some(format!("{error:#}")));
            differences.extend(difference.map(|difference| format!("check {number}: {difference}")));
        }
        Ok::<_, Ending>(differences)
    };
    let checked = checking.await;
    session.finish(Code::Done.because("")).await;
    Ok(checked.map_err(|ending| ending.message)?)
}

async fn difference(session: &Session, check: &PolicyCheck, recorder: &CaseRecorder) -> anyhow::Result<Option<String>> {
    session.begin_step().await?;
    let outflow = outflow_of(session, check).await?;
    recorder.seen().verdicts.clear();
    let (subject, ended) = match (&check.action, &outflow) {
        (Some(kind), None) => {
            let action = action_of(session, kind, check).await?;
            (action.to_string(), session.propose(action).await.err())
        }
        (None, Some(outflow)) => (outflow.summary(), session.judge_outflow(outflow, check.status).await.err()),
        _ => bail!("give one of `action`, `request` and `outflow`"),
    };
    // These endings are verdicts, or what an allowed action does, so the next check can follow.
    if let Some(ending) = ended.filter(|ending| !matches!(ending.code, Code::Done | Code::GaveUp | Code::Halted)) {
        return Err(ending.into());
    }
    let wanted_topic = outflow.as_ref().map(Outflow::summary);
    let mut verdicts = std::mem::take(&mut recorder.seen().verdicts).into_iter();
    let said = verdicts.find(|(topic, _)| topic.as_ref().map(|topic| &topic.summary) == wanted_topic.as_ref());
    // A policy lets pass what it is not asked about.
    let verdict = said.map_or(Verdict::Allow, |(_, verdict)| verdict);

    let expected = json!(check.verdict);
    // A crash is denied too, and must not pass for the policy's own word.
    let says_failed =
        |how: &&str| matches!(&verdict, Verdict::Deny { why } if why.starts_with(&format!("{FAILED}{how}")));
    let has_failed = ["failed", "crashed", "went over"].iter().any(says_failed);
    let has_reason = match &check.reason {
        Some(words) => verdict.to_string().contains(words) && (!has_failed || words.starts_with(FAILED)),
        None => !has_failed,
    };
    if json!(verdict)["verdict"] == expected && has_reason {
        return Ok(None);
    }
    let reason = check.reason.as_ref().map(|words| format!(" with {words:?}")).unwrap_or_default();
    Ok(Some(format!("{subject}: expected {}{reason}, and got {verdict}", as_text(&expected))))
}

async fn outflow_of(session: &Session, check: &PolicyCheck) -> anyhow::Result<Option<Outflow>> {
    let content = check.content.as_ref().map(as_text).unwrap_or_default();
    let Some(line) = &check.request else {
        ensure!(check.outflow != Some(OutflowKind::Request), "give its method and URL, as in request = \"POST /a\"");
        return Ok(check.outflow.map(|kind| Outflow::Text(kind, content.into())));
    };
    let (method, address) = line.trim().split_once(' ').context("a `request` is a method and a URL")?;
    let url = Url::parse(&session.overview().await?.url)?.join(address.trim())?;
    Ok(Some(Outflow::Request(Arc::new(PageRequest {
        method: method.to_uppercase(),
        url: url.into(),
        resource_type: check.resource_type.clone().unwrap_or("fetch".into()),
        headers: check.headers.iter().map(|(name, value)| (name.to_lowercase(), value.clone())).collect(),
        body: content,
        is_body_whole: true,
        ..PageRequest::default()
    }))))
}

async fn action_of(session: &Session, kind: &str, check: &PolicyCheck) -> anyhow::Result<Action> {
    let mut fields = check.arguments.clone();
    fields.insert("kind".into(), kind.into());
    fields.entry("output").or_insert(json!(null));
    let verb: Verb = serde_json::from_value(fields.into()).context("the `action` or its `arguments` are wrong")?;
    let (_, taken) = verb.kind_and_arguments();
    if let Some((name, _)) = check
        .arguments
        .iter()
        .find(|(name, value)| !taken.contains_key(*name) && **value != false)
    {
        bail!("{kind} has no argument `{name}`");
    }
    let seconds = taken.get("seconds").and_then(|seconds| seconds.as_f64()).unwrap_or_default();
    ensure!((0.0..=LONGEST_WAIT).contains(&seconds), "`seconds` is 0 to {LONGEST_WAIT}");
    let target = element_called(session, check.target.as_deref(), kind).await?;
    let destination = element_called(session, check.onto.as_deref(), kind).await?;
    Ok(Action { target, destination, ..verb.into() })
}

async fn element_called(session: &Session, name: Option<&str>, kind: &str) -> anyhow::Result<Option<Arc<Element>>> {
    let Some(name) = name else { return Ok(None) };
    let mut found = session
        .answer(Question::Find { name: name.into(), kind: kind.into() })
        .await?
        .into_elements();
    ensure!(!found.is_empty(), "nothing on the page is called {name:?}");
    ensure!(found.len() == 1, "{} elements are called {name:?}", found.len());
    Ok(found.pop())
}
