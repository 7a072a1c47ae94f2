//! The viewer's end of a run's live view: frames go out, and input comes in.

use super::extract::OwnRun;
use super::sockets::{SEND_TIME, Socket};
use super::{ApiResult, Shared, problem::Problem};
use crate::Server;
use crate::job::TenantId;
use crate::store::{Topic, WATCH_TIME};
use crate::vault::binding_for;
use anyhow::Context;
use axum::extract::{Request, State};
use axum::response::Response;
use bucle_browser::PersonInput;
use bucle_core::text::clip;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use std::{sync::Arc, time::Duration};
use tokio::time::{Instant, sleep, timeout};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, frame::coding::CloseCode};

const MAX_MESSAGE: usize = 64 << 10;
/// Input is stored in bundles, so that a flood of it costs the other tenants little.
const INPUTS_AT_ONCE: usize = 16;
const INPUT_PAUSE: Duration = Duration::from_millis(20);

pub const NO_KEY: &str = "replicas show a browser live only with a key; ask the operator to set BUCLE_SECRETS_KEY";

struct Viewer {
    server: Arc<Server>,
    tenant: TenantId,
    run: String,
}

impl Viewer {
    async fn talk(self, socket: Socket) -> anyhow::Result<()> {
        let (mut sink, stream) = socket.split();
        let (code, reason) = tokio::select! {
            sent = self.send_frames(&mut sink) => sent.map(|()| (CloseCode::Normal, "the run has ended".into()))?,
            refusal = self.take_input(stream) => (CloseCode::Invalid, refusal?),
        };
        let farewell = Message::Close(Some(CloseFrame { code, reason: reason.into() }));
        Ok(timeout(SEND_TIME, sink.send(farewell)).await??)
    }

    /// Until the run has ended. A slow viewer skips frames.
    async fn send_frames(&self, sink: &mut SplitSink<Socket, Message>) -> anyhow::Result<()> {
        let (store, tenant) = (&self.server.store, self.tenant);
        let mut changes = store.listen(Topic::Frames(self.run.clone()));
        let (mut seen, mut noted_at) = (0, None::<Instant>);
        loop {
            // The first is repeated until a frame comes, since the run may still be queued.
            if seen == 0 || noted_at.is_none_or(|at| at.elapsed() > WATCH_TIME / 3) {
                let id = self.run.clone();
                let noting = store.transact(move |db| {
                    db.note_viewer(&id)?;
                    Ok(db.run(tenant, &id)?.is_none_or(|run| run.outcome.is_some()))
                });
                if noting.await? {
                    return Ok(());
                }
                noted_at = Some(Instant::now());
                timeout(SEND_TIME, sink.send(Message::Ping(Default::default()))).await??;
            }
            let id = self.run.clone();
            if let Some((number, sealed)) = store.read(move |db| db.latest_frame(&id, seen)).await? {
                let vault = self.server.live_vault().context(NO_KEY)?;
                let frame = vault.open(&sealed, &binding_for(tenant, "frame", &self.run)).context(NO_KEY)?;
                timeout(SEND_TIME, sink.send(frame.into())).await??;
                seen = number;
            }
            changes.wait().await;
        }
    }

    /// Returns what was wrong with a message.
    async fn take_input(&self, stream: SplitStream<Socket>) -> anyhow::Result<String> {
        let mut bundles = stream.ready_chunks(INPUTS_AT_ONCE);
        loop {
            let mut inputs = Vec::new();
            for message in bundles.next().await.context("the viewer has left")? {
                // After an error the stream ends, and what came before it still counts.
                let Ok(Message::Text(text)) = message else { continue };
                match serde_json::from_str::<PersonInput>(&text) {
                    Ok(input) => inputs.push(input),
                    // A reason holds 123 bytes.
                    Err(error) => return Ok(clip(&error.to_string().replace(|it: char| !it.is_ascii(), "?"), 110)),
                }
            }
            if !inputs.is_empty() {
                let binding = binding_for(self.tenant, "input", &self.run);
                let sealed = self
                    .server
                    .live_vault()
                    .context(NO_KEY)?
                    .seal(&serde_json::to_string(&inputs)?, &binding)?;
                let id = self.run.clone();
                self.server.store.transact(move |db| db.add_input(&id, &sealed)).await?;
            }
            sleep(INPUT_PAUSE).await;
        }
    }
}

pub async fn watch_run(State(server): Shared, OwnRun(tenant, run): OwnRun, request: Request) -> ApiResult<Response> {
    server.live_vault().ok_or_else(|| Problem::conflict(NO_KEY))?;
    let viewer = Viewer { server: server.clone(), tenant: tenant.id, run: run.id };
    server.open_socket(&tenant, request, MAX_MESSAGE, |socket| viewer.talk(socket)).await
}
