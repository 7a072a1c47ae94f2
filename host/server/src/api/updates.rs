//! Tells a client when to read again. It is a WebSocket because a browser lets all its tabs share six other connections.

use super::{ApiResult, Shared, problem::Problem};
use crate::CostlyWork;
use crate::connections::ClientConnection;
use crate::store::{Listener, Tenant, Topic};
use axum::body::Body;
use axum::extract::{Extension, Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use std::time::Duration;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

/// Changes within this time are told as one.
const PAUSE: Duration = Duration::from_millis(300);
const HEARTBEAT: Duration = Duration::from_secs(10);
/// A client has nothing to say.
const MAX_MESSAGE: usize = 1 << 10;

async fn tell(upgrade: OnUpgrade, mut changes: Listener) -> anyhow::Result<()> {
    let limits = WebSocketConfig::default()
        .max_message_size(Some(MAX_MESSAGE))
        .max_frame_size(Some(MAX_MESSAGE));
    let stream = TokioIo::new(timeout(HEARTBEAT, upgrade).await??);
    let mut socket = WebSocketStream::from_raw_socket(stream, Role::Server, Some(limits)).await;
    loop {
        let word = tokio::select! {
            () = changes.signal() => "changed",
            () = sleep(HEARTBEAT) => "alive",
            heard = socket.next() => match heard.transpose()? {
                Some(_) => "alive",
                None => return Ok(()),
            },
        };
        timeout(HEARTBEAT, socket.send(word.into())).await??;
        sleep(PAUSE).await;
    }
}

pub async fn follow_updates(
    State(server): Shared,
    tenant: Tenant,
    Extension(connection): Extension<ClientConnection>,
    mut request: Request,
) -> ApiResult<Response> {
    let refusal = |_| Problem::new(StatusCode::UPGRADE_REQUIRED, "open this address as a WebSocket");
    let response = create_response_with_body(&request, Body::empty).map_err(refusal)?;
    let turn = server.take_turn(&tenant, CostlyWork::Stream).await?;
    let telling = tell(hyper::upgrade::on(&mut request), server.store.listen(Topic::Tenant(tenant.id)));
    connection.go_on_with(async move { (telling.await, turn) }).await;
    Ok(response)
}
