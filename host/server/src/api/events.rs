//! Live events. They are read from the run's journal, so a client can pick up anywhere, after a restart too.

use super::extract::{OwnRun, QueryOf};
use super::{ApiResult, Shared, problem::Problem};
use crate::job::TenantId;
use crate::{CostlyWork, Server};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use bucle_runtime::trace::{JOURNAL, JournalReader};
use futures_util::{StreamExt, stream};
use serde_json::json;
use std::{convert::Infallible, path::PathBuf, sync::Arc, time::Duration};

const BATCH: usize = 20;
/// How many of those a client gets that only asks for what there is.
const BATCHES_PER_POLL: usize = 100;
/// Above any journal's line, so that resuming after the ending repeats nothing.
const END_ID: u64 = 1 << 53;

struct Tail {
    journal: PathBuf,
    reader: Option<JournalReader>,
    /// How many entries have been read, and how many the client had before.
    read: u64,
    known: u64,
    /// Whether to wait for more once the journal is used up.
    follows: bool,
}

impl Tail {
    fn read_more(&mut self) -> Vec<sse::Event> {
        if self.reader.is_none() {
            self.reader = std::fs::File::open(&self.journal).ok().and_then(|file| JournalReader::new(file).ok());
        }
        while self.read < self.known
            && let Some(Ok(true)) = self.reader.as_mut().map(JournalReader::skip_entry)
        {
            self.read += 1;
        }
        let mut events = Vec::new();
        while events.len() < BATCH
            && let Some(Ok(Some(entry))) = self.reader.as_mut().map(JournalReader::next_entry)
        {
            self.read += 1;
            if let Some(mut told) = entry.public().filter(|_| self.read > self.known) {
                told.data["step"] = told.step.into();
                events.push(
                    sse::Event::default()
                        .id(self.read.to_string())
                        .event(told.kind)
                        .data(told.data.to_string()),
                );
            }
        }
        events
    }
}

/// The next events, and the tail to go on with unless these are the last.
async fn next_batch(
    server: &Server,
    tenant: TenantId,
    id: &str,
    mut tail: Tail,
) -> Option<(Vec<sse::Event>, Option<Tail>)> {
    loop {
        let active = server.active(id);
        let owned_id = id.to_owned();
        let changed = active.as_ref().map(|run| run.changed.notified());
        // Looked up before the journal is read, so that no entry can fall between the two.
        let outcome = match active {
            Some(_) => None,
            None => server.store.call(move |db| db.run(tenant, &owned_id)).await.ok()??.outcome,
        };
        let events;
        (events, tail) = tokio::task::spawn_blocking(move || (tail.read_more(), tail)).await.ok()?;
        match (outcome, changed) {
            _ if !events.is_empty() => return Some((events, Some(tail))),
            (Some(outcome), _) => {
                let end = sse::Event::default().id(END_ID.to_string()).event("end").data(json!(outcome).to_string());
                return Some((vec![end], None));
            }
            _ if !tail.follows => return None,
            (None, Some(changed)) => {
                let _ = tokio::time::timeout(Duration::from_secs(1), changed).await;
            }
            (None, None) => tokio::time::sleep(Duration::from_millis(250)).await,
        }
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
    let tail = Tail { journal: server.store.run_folder(&run.id).join(JOURNAL), reader: None, read: 0, known, follows };
    let shared = Arc::new((server, run.id, turn));
    let batches = stream::unfold(Some(tail), move |tail| {
        let shared = shared.clone();
        async move { next_batch(&shared.0, tenant.id, &shared.1, tail?).await }
    });
    let events = batches.take(if follows { usize::MAX } else { BATCHES_PER_POLL }).flat_map(stream::iter);
    Ok(Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response())
}
