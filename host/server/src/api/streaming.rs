//! Answers that are sent while they are written.

use super::ApiResult;
use crate::store::Tenant;
use crate::{CostlyWork, Server};
use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use object_store::GetResult;
use std::io::{self, BufWriter, Write};
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::sync::mpsc;

/// A client that takes nothing for this long is cut off.
const PATIENCE: Duration = Duration::from_secs(60);

struct ToClient(mpsc::Sender<io::Result<Bytes>>);

impl Write for ToClient {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sending = self.0.send_timeout(Ok(Bytes::copy_from_slice(bytes)), PATIENCE);
        Handle::current()
            .block_on(sending)
            .map(|()| bytes.len())
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Server {
    /// Sends what `write` writes, as it comes. An error breaks the response off, so it cannot pass for complete.
    pub(super) async fn stream(
        &self,
        tenant: &Tenant,
        kind: &'static str,
        write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()> + Send + 'static,
    ) -> ApiResult<Response> {
        let turn = self.take_turn(tenant, CostlyWork::Download).await?;
        let (sender, mut chunks) = mpsc::channel(4);
        tokio::task::spawn_blocking(move || {
            let mut client = BufWriter::with_capacity(64 << 10, ToClient(sender.clone()));
            let _turn = turn;
            if let Err(error) = write(&mut client).and_then(|()| Ok(client.flush()?)) {
                let _ = Handle::current().block_on(sender.send_timeout(Err(io::Error::other(error)), PATIENCE));
            }
        });
        let body = Body::from_stream(futures_util::stream::poll_fn(move |context| chunks.poll_recv(context)));
        Ok(([(header::CONTENT_TYPE, kind)], body).into_response())
    }

    /// A page or a tenant chose its content, so no browser may show it.
    pub(super) async fn stream_file(&self, tenant: &Tenant, file: GetResult) -> ApiResult<Response> {
        let copy = move |out: &mut dyn Write| {
            let mut chunks = file.into_stream();
            while let Some(chunk) = Handle::current().block_on(chunks.try_next())? {
                out.write_all(&chunk)?;
            }
            Ok(())
        };
        let content = self.stream(tenant, "application/octet-stream", copy);
        Ok(([(header::CONTENT_DISPOSITION, "attachment")], content.await?).into_response())
    }
}
