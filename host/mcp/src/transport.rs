//! Serves the protocol over standard input and output, or over streamable HTTP.

use super::config::ServerConfig;
use super::dispatcher::Dispatcher;
use super::handler::ClientHandler;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use bucle_core::sha256;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use std::{sync::Arc, time::Duration};
use tokio::net::TcpListener;

pub const HTTP_PATH: &str = "/mcp";
/// A person may leave their agent alone for a long time, and expects it to be signed in afterwards.
const SILENCE_BEFORE_GOODBYE: Duration = Duration::from_secs(24 * 60 * 60);

/// Until the client closes its end.
pub async fn serve_stdio(config: ServerConfig, stopped: impl Future<Output = ()>) -> anyhow::Result<()> {
    let dispatcher = Dispatcher::open(config);
    let serving = async {
        match ClientHandler::new(dispatcher.clone(), false).serve(rmcp::transport::stdio()).await {
            Ok(service) => Ok(service.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(anyhow::anyhow!("the client did not begin as MCP asks: {error}")),
        }
    };
    let served = tokio::select! {
        served = serving => served,
        () = stopped => Ok(()),
    };
    dispatcher.close().await;
    served
}

pub async fn serve_http(
    config: ServerConfig,
    listener: TcpListener,
    token: &str,
    stopped: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let dispatcher = Dispatcher::open(config);
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(SILENCE_BEFORE_GOODBYE);
    let hosts = ["localhost".into(), listener.local_addr()?.ip().to_string()];
    // No origin is listed, so no web page gets in.
    let config = StreamableHttpServerConfig::default()
        .with_allowed_hosts(hosts)
        .enforce_origin_validation();
    let for_clients = dispatcher.clone();
    let new_handler = move || Ok(ClientHandler::new(for_clients.clone(), true));
    let service = StreamableHttpService::new(new_handler, Arc::new(sessions), config);
    // Comparing digests takes the same time however much of a guess is right.
    let expected = sha256(token.as_bytes());
    let answer = async move |request: Request| {
        let given = request
            .headers()
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        if !given.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && sha256(token.as_bytes()) == expected
        }) {
            let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
            return (StatusCode::UNAUTHORIZED, challenge, "send the server's token as `Authorization: Bearer`")
                .into_response();
        }
        service.handle(request).await.into_response()
    };
    let router = axum::Router::new().route(HTTP_PATH, axum::routing::any(answer));
    let served = tokio::select! {
        served = axum::serve(listener, router).into_future() => served,
        () = stopped => Ok(()),
    };
    dispatcher.close().await;
    Ok(served?)
}
