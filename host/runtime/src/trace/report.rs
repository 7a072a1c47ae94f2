//! A trace as one HTML file. The templates escape every value, and the page may run no script and load nothing.

use super::{RecordedStep, Trace};
use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::text::clip;
use bucle_core::{Action, Answer, Event, Rect, Usage, Verdict};
use minijinja::{Environment, value::Serde};
use serde::Serialize;
use serde_json::{Value, json};
use std::io::Write;

const RECORDS_SHOWN: usize = 5;
const VERDICTS_SHOWN: usize = 100;
/// Beyond this, screenshots are left out, so that a browser can still open the report.
const MAX_PICTURE_BYTES: usize = 200 << 20;

/// What the report shows of one step.
#[derive(Default, Serialize)]
struct Card {
    number: u32,
    url: String,
    action: String,
    reason: String,
    pictures: Vec<Figure>,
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

#[derive(Default, Serialize)]
struct Figure {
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

/// A trace's screenshots, for as long as the report has room for them.
struct Screenshots<'a> {
    trace: &'a Trace,
    bytes_shown: usize,
}

impl Screenshots<'_> {
    fn figure(&mut self, file: &str, area: Rect) -> Figure {
        let mut figure = Figure { area, ..Figure::default() };
        if self.bytes_shown >= MAX_PICTURE_BYTES {
            figure.problem = Some("the report is full".into());
            return figure;
        }
        match self.trace.file(file) {
            Ok(png) => {
                self.bytes_shown += png.len();
                figure.base64 = Some(STANDARD.encode(png));
            }
            Err(error) => figure.problem = Some(error.to_string()),
        }
        figure
    }
}

impl Card {
    fn of(step: RecordedStep, album: &mut Screenshots) -> Self {
        let mut card = Self { number: step.number, time: duration(step.duration_ms), ..Self::default() };
        let mut usage = Usage::default();
        for event in step.events {
            if let Event::Reply { reply, .. } = &event {
                usage.add(&reply.usage);
            }
            card.add(event, album);
        }
        card.spending = spending(&usage);
        card
    }

    fn add(&mut self, event: Event, album: &mut Screenshots) {
        match (event, self.exchanges.last_mut()) {
            (Event::Answer { answer: Answer::Overview(page), .. }, _) if self.url.is_empty() => {
                self.url = clip(&page.url, 300)
            }
            (Event::Screenshot { shot, file, .. }, _) => self.pictures.push(album.figure(&file, shot.area)),
            (Event::Prompt { prompt, .. }, _) => {
                self.exchanges.push(Exchange { prompt: prompt.transcript(), ..Exchange::default() });
            }
            (Event::Reply { reply, .. }, Some(exchange)) => exchange.reply = Some(clip(&reply.transcript(), 50_000)),
            (Event::Rejection { why }, Some(exchange)) => exchange.rejection = Some(why),
            (Event::Log { text, .. }, _) => self.logs.push(text),
            (Event::Record { record }, _) => {
                self.record_count += 1;
                if self.record_count <= RECORDS_SHOWN {
                    self.records.push(clip(&record.to_string(), 1000));
                }
            }
            (Event::Proposal { action, summary }, _) => self.add_proposal(action, summary),
            (Event::Verdict { verdict: Verdict::Allow, topic: Some(_), .. }, _) => {}
            (Event::Verdict { policy, monitor, verdict, topic, .. }, _) if self.verdicts.len() < VERDICTS_SHOWN => {
                let text = topic.map_or_else(|| verdict.to_string(), |topic| format!("{} · {verdict}", topic.summary));
                self.verdicts
                    .push(json!({"policy": policy, "monitor": monitor, "rank": verdict.rank(), "text": text}));
            }
            (Event::Approval { timed_out: true, .. }, _) => self.approval = Some("not approved in time"),
            (Event::Approval { approved, .. }, _) => {
                self.approval = Some(if approved { "approved" } else { "not approved" });
            }
            (Event::Intent, _) => self.in_doubt = true,
            (Event::Effect { effect, .. }, _) => {
                self.failure = effect.failure.map(|failure| format!("{}: {}", failure.code, failure.message));
                self.notes = effect.notes.into_iter().map(|note| note.message.text).collect();
                self.in_doubt = false;
            }
            _ => {}
        }
    }

    fn add_proposal(&mut self, action: Action, summary: String) {
        for picture in &mut self.pictures {
            picture.outline = action.subject().and_then(|target| outline(target.bounds, picture.area));
        }
        self.action = summary;
        self.reason = action.reason;
    }
}

fn summary_of(trace: &Trace) -> Value {
    let pretty = |value: &Value| serde_json::to_string_pretty(value).unwrap_or_default();
    let settings = Some(&trace.header.goal.settings).filter(|settings| !settings.is_empty());
    let outcome = trace.outcome.as_ref();
    json!({
        "header": trace.header,
        "settings": settings.map(|settings| pretty(&settings.clone().into())),
        "outcome": outcome,
        "output": outcome.filter(|outcome| !outcome.output.is_null()).map(|outcome| pretty(&outcome.output)),
        "spending": outcome.map(|outcome| spending(&outcome.usage)),
        "time": duration(trace.duration_ms),
        "step_count": trace.last_step,
    })
}

pub fn write_report(trace: &Trace, out: &mut dyn Write) -> anyhow::Result<()> {
    // The names' endings switch escaping on.
    let mut templates = Environment::new();
    templates.add_template("top.html", include_str!("report_top.html"))?;
    templates.add_template("step.html", include_str!("report_step.html"))?;
    writeln!(out, "{}", templates.get_template("top.html")?.render(Serde(summary_of(trace)))?)?;

    let mut album = Screenshots { trace, bytes_shown: 0 };
    let mut steps = trace.steps()?;
    while let Some(step) = steps.next_step()? {
        let card = Card::of(step, &mut album);
        // The start page has a card only if a policy objected to something that it sent.
        if card.number > 0 || !card.verdicts.is_empty() {
            let context = json!({"step": card});
            writeln!(out, "{}", templates.get_template("step.html")?.render(Serde(context))?)?;
        }
    }
    Ok(writeln!(out, "</ol>\n</html>")?)
}
