//! A run's journal as spans. They hold names, kinds, counts and times, and nothing that a page or a model wrote.

use crate::store::{Claim, Store};
use bucle_core::{Entry, Event, ModelApi, Outcome, Status, Usage};
use opentelemetry::trace::{self, Span, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::trace::SdkTracer;
use std::time::{Duration, SystemTime};

/// A span that is known only when it is over.
struct Activity {
    name: String,
    ms: f64,
    attributes: Vec<KeyValue>,
    has_failed: bool,
}

fn tokens(usage: &Usage) -> [KeyValue; 2] {
    [
        KeyValue::new("gen_ai.usage.input_tokens", usage.input_tokens as i64),
        KeyValue::new("gen_ai.usage.output_tokens", usage.output_tokens as i64),
    ]
}

/// What later entries are about.
#[derive(Default)]
struct Subjects {
    model: String,
    provider: &'static str,
    action_kind: String,
    escalated_at_ms: u64,
}

impl Subjects {
    fn activity_ended_by(&mut self, entry: &Entry) -> Option<Activity> {
        let activity =
            |name: &str, ms: f64| Activity { name: name.into(), ms, attributes: Vec::new(), has_failed: false };
        match &entry.event {
            Event::Start(header) => {
                self.model = header.provided.model.clone().unwrap_or_default();
                // The conventions name a provider by the API that is spoken to it.
                self.provider = match header.provided.model_api {
                    ModelApi::Anthropic => "anthropic",
                    ModelApi::Gemini => "gcp.gemini",
                    _ => "openai",
                };
            }
            Event::Proposal { action, .. } => self.action_kind = action.verb.kind(),
            Event::Escalation { .. } => self.escalated_at_ms = entry.at_ms,
            // Most answers come from a reading that has been taken already.
            Event::Answer { ms, .. } if *ms >= 1.0 => return Some(activity("observe", *ms)),
            Event::Screenshot { ms, .. } => return Some(activity("screenshot", *ms)),
            Event::Reply { reply, ms, .. } => {
                let mut attributes = Vec::from(tokens(&reply.usage));
                attributes.push(KeyValue::new("gen_ai.operation.name", "chat"));
                attributes.push(KeyValue::new("gen_ai.provider.name", self.provider));
                attributes.push(KeyValue::new("gen_ai.request.model", self.model.clone()));
                return Some(Activity { attributes, ..activity(&format!("chat {}", self.model), *ms) });
            }
            Event::Approval { approved, .. } => {
                let waited = entry.at_ms.saturating_sub(self.escalated_at_ms) as f64;
                let attributes = vec![KeyValue::new("bucle.approved", *approved)];
                return Some(Activity { attributes, ..activity("approval", waited) });
            }
            Event::Effect { effect, ms } => {
                let name = if entry.step == 0 { "open".into() } else { format!("act {}", self.action_kind) };
                let failure = effect
                    .failure
                    .as_ref()
                    .map(|failure| KeyValue::new("error.type", failure.code.to_string()));
                return Some(Activity {
                    has_failed: failure.is_some(),
                    attributes: Vec::from_iter(failure),
                    ..activity(&name, *ms)
                });
            }
            _ => {}
        }
        None
    }
}

pub fn emit(tracer: &SdkTracer, store: &Store, claim: &Claim, run: i64, outcome: &Outcome) {
    let ended = SystemTime::now();
    let length = store.read_blocking(|db| db.length_of_run(run)).unwrap_or_default();
    let began = ended.checked_sub(length).unwrap_or(ended);
    let begin = |name: String, at: SystemTime, attributes: Vec<KeyValue>, parent: &Context| {
        tracer
            .span_builder(name)
            .with_start_time(at)
            .with_attributes(attributes)
            .start_with_context(tracer, parent)
    };
    // Tokens are on the `chat` spans alone, so that a sum over spans counts each once.
    let attributes = vec![
        KeyValue::new("bucle.run.id", claim.id.clone()),
        KeyValue::new("bucle.run.code", outcome.code.to_string()),
        KeyValue::new("bucle.run.steps", i64::from(outcome.steps)),
        KeyValue::new("bucle.tenant.id", claim.tenant),
    ];
    let whole = Context::new().with_span(begin("run".into(), began, attributes, &Context::new()));

    let mut subjects = Subjects::default();
    let mut step: Option<Context> = None;
    // A trace that is deleted meanwhile has fewer spans.
    let _ = store.each_entry(run, None, |body| {
        let entry: Entry = serde_json::from_str(body)?;
        let at = began + Duration::from_millis(entry.at_ms);
        if let Event::Start(header) = &entry.event {
            whole.span().set_attribute(KeyValue::new("bucle.goal", header.goal.name.clone()));
        }
        if matches!(entry.event, Event::Step) {
            let number = vec![KeyValue::new("bucle.step", i64::from(entry.step))];
            let last = step.replace(whole.with_span(begin("step".into(), at, number, &whole)));
            last.inspect(|last| last.span().end_with_timestamp(at));
        }
        let Some(Activity { name, ms, attributes, has_failed }) = subjects.activity_ended_by(&entry) else {
            return Ok(());
        };
        let length = Duration::from_micros((ms.min(entry.at_ms as f64) * 1000.0) as u64);
        let mut span = begin(name, at - length, attributes, step.as_ref().unwrap_or(&whole));
        if has_failed {
            span.set_status(trace::Status::error(""));
        }
        span.end_with_timestamp(at);
        Ok(())
    });
    step.inspect(|last| last.span().end_with_timestamp(ended));
    if outcome.status != Status::Done {
        whole.span().set_status(trace::Status::error(outcome.code.to_string()));
    }
    whole.span().end_with_timestamp(ended);
}
