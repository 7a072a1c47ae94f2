//! Live events. They are read from the run's journal, so a client can pick up anywhere, after a restart too.

use super::extract::{OwnRun, QueryOf};
use super::{ApiResult, Shared, problem::Problem};
use crate::store::{Listener, Topic};
use crate::{CostlyWork, Server};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use bucle_core::Entry;
use futures_util::{StreamExt, stream};
use serde_json::json;
use std::{convert::Infallible, sync::Arc};

const BATCH: u32 = 50;
/// How many of those a client gets that only asks for what there is.
const BATCHES_PER_POLL: usize = 40;
/// Above any journal's line, so that resuming after the ending repeats nothing.
const END_ID: u64 = 1 << 53;

struct Tail {
    run: i64,
    /// The number of the last entry that the client has had.
    known: u64,
    /// Set if it is to wait for more.
    news: Option<Listener>,
}

fn as_event(number: u64, entry: &Entry) -> Option<sse::Event> {
    let mut told = entry.public()?;
    told.data["step"] = told.step.into();
    Some(sse::Event::default().id(number.to_string()).event(told.kind).data(told.data.to_string()))
}

/// The next events, and the tail to go on with unless these are the last.
async fn next_batch(server: &Server, mut tail: Tail) -> Option<(Vec<sse::Event>, Option<Tail>)> {
    loop {
        let Tail { run, known, .. } = tail;
        // The outcome is looked up first, so that no entry can fall between the two.
        let reading = server
            .store
            .read(move |db| Ok((db.outcome_of(run)?, db.public_entries(run, known, BATCH)?)));
        if let Ok((outcome, entries)) = reading.await {
            if let Some((known, _)) = entries.last() {
                let events = entries.iter().filter_map(|(number, entry)| as_event(*number, entry)).collect();
                return Some((events, Some(Tail { known: *known, ..tail })));
            }
            if let Some(outcome) = outcome? {
                let end = sse::Event::default().id(END_ID.to_string()).event("end").data(json!(outcome).to_string());
                return Some((vec![end], None));
            }
        }
        tail.news.as_mut()?.wait().await;
    }
}

/// A client reads the stream event by event, or as one text.
#[derive(serde::Serialize, utoipa::ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it is only a schema")]
enum EventStream {
    Event {
        id: String,
        /// An open set, such as `page`, `proposal`, `effect` or `end`.
        event: String,
        /// A JSON object.
        data: String,
    },
    Text(String),
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventsQuery {
    /// With false, the answer holds up to 2,000 of the events that there are, and ends. That holds no connection.
    follow: Option<bool>,
}

/// Follows a run as server-sent events, from its start or from after `Last-Event-ID`. The last one is `end`.
#[utoipa::path(get, path = "/v1/runs/{id}/events", params(("id" = String, Path), ("Last-Event-ID" = Option<u64>, Header), EventsQuery),
    responses((status = 200, description = "The events", content_type = "text/event-stream", body = EventStream),
        (status = 204, description = "The client has had the last event")))]
pub async fn follow_events(
    State(server): Shared,
    OwnRun(tenant, run): OwnRun,
    QueryOf(query): QueryOf<EventsQuery>,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let known = headers.get("last-event-id").map_or(Some(0), |id| id.to_str().ok()?.parse().ok());
    let known = known.ok_or_else(|| Problem::invalid("Last-Event-ID must be the id of an event"))?;
    // This is what keeps a browser's EventSource from coming back for ever.
    if known >= END_ID {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let follows = query.follow.unwrap_or(true);
    let turn = server.take_turn(&tenant, CostlyWork::Stream).await?;
    let tail = Tail { run: run.seq, known, news: follows.then(|| server.store.listen(Topic::Journal(run.id))) };
    let shared = Arc::new((server, turn));
    let batches = stream::unfold(Some(tail), move |tail| {
        let shared = shared.clone();
        async move { next_batch(&shared.0, tail?).await }
    });
    let events = batches.take(if follows { usize::MAX } else { BATCHES_PER_POLL }).flat_map(stream::iter);
    Ok(Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response())
}
