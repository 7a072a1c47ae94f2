//! Carries CDP messages over a pipe or a WebSocket.

use super::cdp::Connection;
use bucle_core::{Limit, Message};
use bucle_os::{PipeReader, PipeWriter};
use futures_util::{SinkExt, StreamExt};
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio_tungstenite::{WebSocketStream, tungstenite::Error as SocketError, tungstenite::Message as Packet};

pub const MAX_MESSAGE: usize = 256 << 20;

fn too_large() -> Message {
    format!("the page is too large to read: the browser's account of it is over {} MiB", MAX_MESSAGE >> 20).into()
}

/// Runs both directions until one of them ends, and closes the connection with its reason.
async fn pump(connection: &Connection, reading: impl Future<Output = Message>, writing: impl Future<Output = Message>) {
    tokio::select! {
        why = reading => connection.close(why),
        why = writing => connection.close(why),
        () = connection.closing.cancelled() => {}
    }
}

pub fn over_pipe(from_browser: PipeReader, mut to_browser: PipeWriter) -> Connection {
    const GONE: &str = "the browser has exited";
    let (connection, mut queue) = Connection::new();
    let shared = connection.clone();
    tokio::spawn(async move {
        let mut reader = BufReader::with_capacity(64 << 10, from_browser);
        let reading = async {
            loop {
                let mut message = Vec::new();
                let _ = (&mut reader).take(MAX_MESSAGE as u64).read_until(0, &mut message).await;
                match message.split_last() {
                    Some((0, message)) => shared.receive(message),
                    _ if message.len() == MAX_MESSAGE => return too_large(),
                    _ => return GONE.into(),
                }
            }
        };
        let writing = async {
            while let Some(message) = queue.recv().await
                && to_browser.write_all((message + "\0").as_bytes()).await.is_ok()
            {}
            GONE.into()
        };
        pump(&shared, reading, writing).await;
    });
    connection
}

/// A socket that stays silent for `patience`, despite pings, counts as lost.
pub fn over_websocket<S>(socket: WebSocketStream<S>, patience: Duration) -> Connection
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let (connection, mut queue) = Connection::new();
    let shared = connection.clone();
    tokio::spawn(async move {
        let (mut sink, mut stream) = socket.split();
        let lost =
            |why: &dyn std::fmt::Display| Message::from(format!("the connection to the browser was lost: {why}"));
        let reading = async {
            loop {
                match tokio::time::timeout(patience, stream.next()).await {
                    Ok(Some(Ok(Packet::Text(text)))) => shared.receive(text.as_bytes()),
                    Ok(Some(Ok(Packet::Binary(bytes)))) => shared.receive(&bytes),
                    // A close frame's reason is left out, as it may quote the URL and its token.
                    Ok(Some(Ok(Packet::Close(_))) | None) => return lost(&"the other side closed it"),
                    Ok(Some(Ok(_))) => {}
                    Ok(Some(Err(SocketError::Capacity(_)))) => return too_large(),
                    Ok(Some(Err(error))) => return lost(&error),
                    Err(_) => return Message::at_limit(lost(&"it went silent"), Limit::BrowserTimeout),
                }
            }
        };
        let writing = async {
            loop {
                let sent = match tokio::time::timeout(patience / 3, queue.recv()).await {
                    Ok(Some(message)) => sink.send(Packet::text(message)).await,
                    // A command, since some relays answer a WebSocket ping themselves and some never do.
                    _ => sink.send(Packet::text(r#"{"id":0,"method":"Browser.getVersion"}"#)).await,
                };
                if let Err(error) = sent {
                    return lost(&error);
                }
            }
        };
        pump(&shared, reading, writing).await;
        let _ = tokio::time::timeout(Duration::from_secs(1), sink.close()).await;
    });
    connection
}
