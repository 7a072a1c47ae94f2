//! Turns a tenant's request into a WebSocket.

use super::{ApiResult, problem::Problem};
use crate::connections::ClientConnection;
use crate::store::Tenant;
use crate::{CostlyWork, Server};
use axum::{body::Body, extract::Request, http::StatusCode, response::Response};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use std::time::Duration;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

/// A client that takes no message for this long is cut off.
pub const SEND_TIME: Duration = Duration::from_secs(10);

pub type Socket = WebSocketStream<TokioIo<Upgraded>>;

impl Server {
    /// It counts among the tenant's streams, and closes when the token is revoked.
    pub(super) async fn open_socket<Talk: Future<Output = anyhow::Result<()>> + Send>(
        &self,
        tenant: &Tenant,
        mut request: Request,
        max_message: usize,
        talk: impl FnOnce(Socket) -> Talk + Send + 'static,
    ) -> ApiResult<Response> {
        let refusal = |_| Problem::new(StatusCode::UPGRADE_REQUIRED, "open this address as a WebSocket");
        let response = create_response_with_body(&request, Body::empty).map_err(refusal)?;
        let turn = self.take_turn(tenant, CostlyWork::Stream).await?;
        let connection = request.extensions().get::<ClientConnection>().cloned().unwrap_or_default();
        let upgrade = hyper::upgrade::on(&mut request);
        let limits = WebSocketConfig::default()
            .max_message_size(Some(max_message))
            .max_frame_size(Some(max_message));
        let talking = async move {
            let _turn = turn;
            let stream = TokioIo::new(tokio::time::timeout(SEND_TIME, upgrade).await??);
            talk(WebSocketStream::from_raw_socket(stream, Role::Server, Some(limits)).await).await
        };
        connection.go_on_with(talking).await;
        Ok(response)
    }
}
