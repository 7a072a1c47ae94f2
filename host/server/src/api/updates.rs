//! Tells a client when to read again. It is a WebSocket because a browser lets all its tabs share six other connections.

use super::sockets::{SEND_TIME, Socket};
use super::{ApiResult, Shared};
use crate::store::{Listener, Tenant, Topic};
use axum::extract::{Request, State};
use axum::response::Response;
use futures_util::{SinkExt, StreamExt};
use std::time::Duration;
use tokio::time::{sleep, timeout};

/// Changes within this time are told as one.
const PAUSE: Duration = Duration::from_millis(300);
const HEARTBEAT: Duration = Duration::from_secs(10);
/// A client has nothing to say.
const MAX_MESSAGE: usize = 1 << 10;

async fn tell(mut socket: Socket, mut changes: Listener) -> anyhow::Result<()> {
    loop {
        let word = tokio::select! {
            () = changes.signal() => "changed",
            () = sleep(HEARTBEAT) => "alive",
            heard = socket.next() => match heard.transpose()? {
                Some(_) => "alive",
                None => return Ok(()),
            },
        };
        timeout(SEND_TIME, socket.send(word.into())).await??;
        sleep(PAUSE).await;
    }
}

pub async fn follow_updates(State(server): Shared, tenant: Tenant, request: Request) -> ApiResult<Response> {
    let changes = server.store.listen(Topic::Tenant(tenant.id));
    server.open_socket(&tenant, request, MAX_MESSAGE, |socket| tell(socket, changes)).await
}
