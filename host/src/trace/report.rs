//! A trace as one HTML file. The template escapes every value, and the page may run no script and load nothing.

use super::Trace;
use crate::domain::{Answer, Event, Rect, Usage};
use crate::text::clip;
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Serialize;
use serde_json::{Value, json};
use std::path::Path;

const RECORDS_SHOWN: usize = 5;
/// Beyond this, screenshots are left out, so that the report can still be built and opened.
const MAX_PICTURE_BYTES: usize = 200 << 20;

#[derive(Default, Serialize)]
struct Step {
    number: usize,
    url: String,
    action: String,
    reason: String,
    pictures: Vec<Picture>,
    exchanges: Vec<Exchange>,
    verdicts: Vec<Value>,
    approval: Option<&'static str>,
    logs: Vec<String>,
    records: Vec<String>,
    record_count: usize,
    failure: Option<String>,
    notes: Vec<String>,
    /// It was sent to the browser, and nothing more is known.
    in_doubt: bool,
    time: String,
    spending: String,
}

#[derive(Serialize)]
struct Picture {
    base64: Option<String>,
    problem: Option<String>,
    #[serde(skip)]
    area: Rect,
    /// The target's left, top, width and height, in percent.
    outline: Option<[f64; 4]>,
}

#[derive(Default, Serialize)]
struct Exchange {
    prompt: String,
    reply: Option<String>,
    rejection: Option<String>,
}

fn duration(ms: u64) -> String {
    if ms < 1000 { format!("{ms} ms") } else { format!("{:.1} s", ms as f64 / 1000.0) }
}

fn spending(usage: &Usage) -> String {
    let cost = usage.cost_usd.map(|cost| format!(" · ${cost:.4}")).unwrap_or_default();
    if usage.model_calls == 0 { "no model call".into() } else { format!("{} tokens{cost}", usage.tokens()) }
}

fn outline(target: Rect, area: Rect) -> Option<[f64; 4]> {
    let shown = target.intersection(&area)?.shifted(-area.x, -area.y);
    let fractions = [shown.x / area.width, shown.y / area.height, shown.width / area.width, shown.height / area.height];
    Some(fractions.map(|fraction| (fraction * 10_000.0).round() / 100.0))
}

fn step(trace: &Trace, number: usize, picture_bytes: &mut usize) -> Step {
    let (mut step, mut usage) = (Step { number, ..Step::default() }, Usage::default());
    for event in trace.events(number as u32) {
        match (event, step.exchanges.last_mut()) {
            (Event::Answer { answer: Answer::Overview(page), .. }, _) => step.url = clip(&page.url, 300),
            (Event::Screenshot { shot, file, .. }, _) => {
                let png = if *picture_bytes < MAX_PICTURE_BYTES {
                    trace.file(file)
                } else {
                    Err(anyhow::anyhow!("the report is full"))
                };
                *picture_bytes += png.as_ref().map_or(0, Vec::len);
                let (base64, problem) =
                    (png.as_ref().ok().map(|png| STANDARD.encode(png)), png.err().map(|error| error.to_string()));
                step.pictures.push(Picture { base64, problem, area: shot.area, outline: None });
            }
            (Event::Prompt { prompt }, _) => {
                step.exchanges.push(Exchange { prompt: prompt.transcript(), ..Exchange::default() })
            }
            (Event::Reply { reply, .. }, Some(exchange)) => {
                exchange.reply = Some(clip(&reply.text, 50_000));
                usage.add(&reply.usage);
            }
            (Event::Rejection { why }, Some(exchange)) => exchange.rejection = Some(why.clone()),
            (Event::Log { text, .. }, _) => step.logs.push(text.clone()),
            (Event::Record { record }, _) => {
                step.record_count += 1;
                step.records.extend((step.record_count <= RECORDS_SHOWN).then(|| clip(&record.to_string(), 1000)));
            }
            (Event::Proposal { action, summary }, _) => {
                (step.action, step.reason) = (summary.clone(), action.reason.clone());
                for picture in &mut step.pictures {
                    picture.outline = action.subject().and_then(|target| outline(target.bounds, picture.area));
                }
            }
            (Event::Verdict { policy, monitor, verdict, .. }, _) => {
                step.verdicts.push(
                    json!({"policy": policy, "monitor": monitor, "rank": verdict.rank(), "text": verdict.to_string()}),
                );
            }
            (Event::Approval { approved }, _) => {
                step.approval = Some(if *approved { "approved" } else { "not approved" })
            }
            (Event::Intent, _) => step.in_doubt = true,
            (Event::Effect { effect, .. }, _) => {
                step.failure = effect.failure.as_ref().map(|failure| format!("{}: {}", failure.code, failure.message));
                (step.notes, step.in_doubt) = (effect.notes.clone(), false);
            }
            _ => {}
        }
    }
    let start_of = |step: usize| {
        trace.steps.get(step).and_then(|entries| entries.first()).map_or(trace.duration_ms, |entry| entry.at_ms)
    };
    Step { time: duration(start_of(number + 1).saturating_sub(start_of(number))), spending: spending(&usage), ..step }
}

pub fn report(folder: &Path) -> anyhow::Result<String> {
    let trace = Trace::open(folder, |event| {
        !matches!(event, Event::Answer { answer: Answer::Elements(_) | Answer::Text(_), .. })
    })?;
    let mut picture_bytes = 0;
    let steps: Vec<_> = (1..trace.steps.len()).map(|number| step(&trace, number, &mut picture_bytes)).collect();
    let pretty = |value: &Value| serde_json::to_string_pretty(value).unwrap_or_default();
    let outcome = trace.outcome.as_ref();
    let context = json!({
        "header": trace.header,
        "settings": Some(&trace.header.goal.settings).filter(|it| !it.is_empty()).map(|it| pretty(&it.clone().into())),
        "outcome": outcome,
        "output": outcome.filter(|outcome| !outcome.output.is_null()).map(|outcome| pretty(&outcome.output)),
        "spending": outcome.map(|outcome| spending(&outcome.usage)),
        "time": duration(trace.duration_ms),
        "steps": steps,
    });
    // The name's ending switches escaping on.
    Ok(minijinja::Environment::new().render_named_str(
        "report.html",
        include_str!("report.html"),
        minijinja::value::Serde(&context),
    )?)
}
