//! What a run leaves behind: records, trace, report and screenshots.

use super::extract::{Names, OwnRun};
use super::{ApiResult, Shared, problem::Problem};
use crate::domain::Event;
use crate::server::store::RunRow;
use crate::server::{Costly, Server};
use crate::trace::{JOURNAL, JournalReader, Trace, open_inside, plugin_file, write_report};
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, mpsc};

/// A client that takes nothing for this long is cut off.
const PATIENCE: Duration = Duration::from_secs(60);

struct ToClient(mpsc::Sender<io::Result<Bytes>>);

impl Write for ToClient {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sending = self.0.send_timeout(Ok(Bytes::copy_from_slice(bytes)), PATIENCE);
        tokio::runtime::Handle::current()
            .block_on(sending)
            .map(|()| bytes.len())
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Sends what `write` writes, as it comes. An error breaks the response off, so it cannot pass for complete.
fn streamed(
    kind: &'static str,
    turn: OwnedSemaphorePermit,
    write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()> + Send + 'static,
) -> Response {
    let (sender, mut chunks) = mpsc::channel(4);
    tokio::task::spawn_blocking(move || {
        let mut client = BufWriter::with_capacity(64 << 10, ToClient(sender.clone()));
        let _turn = turn;
        if let Err(error) = write(&mut client).and_then(|()| Ok(client.flush()?)) {
            let _ =
                tokio::runtime::Handle::current().block_on(sender.send_timeout(Err(io::Error::other(error)), PATIENCE));
        }
    });
    let body = Body::from_stream(futures_util::stream::poll_fn(move |context| chunks.poll_recv(context)));
    ([(header::CONTENT_TYPE, kind)], body).into_response()
}

impl Server {
    /// None for a run that never began.
    async fn trace_folder(&self, run: &RunRow) -> ApiResult<Option<PathBuf>> {
        if run.is_expired {
            return Err(Problem::new(StatusCode::GONE, "the run's trace and records have expired"));
        }
        let folder = self.store.run_folder(&run.id);
        let has_begun = tokio::fs::try_exists(folder.join(JOURNAL)).await.unwrap_or(false);
        Ok(has_begun.then_some(folder))
    }
}

/// The records that the goal has emitted so far, as JSON Lines.
#[utoipa::path(get, path = "/v1/runs/{id}/records", params(("id" = String, Path)),
    responses((status = 200, description = "The records", content_type = "application/x-ndjson")))]
pub async fn get_records(State(server): Shared, OwnRun(tenant, run): OwnRun) -> ApiResult<Response> {
    let folder = server.trace_folder(&run).await?;
    Ok(streamed("application/x-ndjson", server.take_turn(&tenant, Costly::Download).await?, move |out| {
        let Some(folder) = folder else { return Ok(()) };
        let mut journal = JournalReader::new(open_inside(&folder, JOURNAL)?)?;
        while let Some(entry) = journal.next_entry()? {
            if let Event::Record { record } = entry.event {
                writeln!(out, "{record}")?;
            }
        }
        Ok(())
    }))
}

fn write_tar(server: &Server, folder: &Path, out: &mut dyn Write) -> anyhow::Result<()> {
    let mut files = std::collections::BTreeMap::from([(JOURNAL.to_owned(), folder.join(JOURNAL))]);
    if let Some(Event::Start(header)) =
        JournalReader::new(open_inside(folder, JOURNAL)?)?.next_entry()?.map(|entry| entry.event)
    {
        let digests = header.policies.iter().chain([&header.goal]).map(|used| &used.digest);
        files.extend(
            digests
                .map(|digest| (plugin_file(digest), server.store.plugin_path(digest)))
                .filter(|(_, path)| path.is_file()),
        );
    }
    let screenshots = folder.join("screenshots").read_dir().into_iter().flatten().flatten();
    let screenshots = screenshots.map(|file| (format!("screenshots/{}", file.file_name().display()), file.path()));
    files.extend(screenshots.filter(|(name, _)| name.ends_with(".png")));
    let mut archive = tar::Builder::new(out);
    for (name, path) in files {
        let file = File::open(path)?;
        let mut header = tar::Header::new_gnu();
        let metadata = file.metadata()?;
        header.set_metadata_in_mode(&metadata, tar::HeaderMode::Deterministic);
        // The journal of a run in progress is still growing.
        archive.append_data(&mut header, name, file.take(metadata.len()))?;
    }
    Ok(archive.finish()?)
}

/// The run's trace as a tar file, for `bucle replay` and `bucle report`.
#[utoipa::path(get, path = "/v1/runs/{id}/trace", params(("id" = String, Path)),
    responses((status = 200, description = "The trace", content_type = "application/x-tar")))]
pub async fn get_trace(State(server): Shared, OwnRun(tenant, run): OwnRun) -> ApiResult<Response> {
    let folder = server
        .trace_folder(&run)
        .await?
        .ok_or_else(|| Problem::not_found("trace: the run has not begun"))?;
    let turn = server.take_turn(&tenant, Costly::Download).await?;
    Ok(streamed("application/x-tar", turn, move |out| write_tar(&server, &folder, out)))
}

/// The run's report, as one HTML file.
#[utoipa::path(get, path = "/v1/runs/{id}/report", params(("id" = String, Path)),
    responses((status = 200, description = "The report", content_type = "text/html")))]
pub async fn get_report(State(server): Shared, OwnRun(tenant, run): OwnRun) -> ApiResult<Response> {
    let folder = server
        .trace_folder(&run)
        .await?
        .ok_or_else(|| Problem::not_found("report: the run has not begun"))?;
    let turn = server.take_turn(&tenant, Costly::Download).await?;
    let report = streamed("text/html; charset=utf-8", turn, move |out| write_report(&Trace::open(&folder)?, out));
    Ok(([(header::CONTENT_SECURITY_POLICY, "sandbox")], report).into_response())
}

/// A screenshot, by the name in its event.
#[utoipa::path(get, path = "/v1/runs/{id}/screenshots/{file}", params(("id" = String, Path), ("file" = String, Path)),
    responses((status = 200, description = "The screenshot", content_type = "image/png")))]
pub async fn get_screenshot(State(server): Shared, OwnRun(_, run): OwnRun, names: Names) -> ApiResult<Response> {
    let missing = || Problem::not_found("screenshot");
    let file = names.get("file");
    let is_name = file
        .strip_suffix(".png")
        .is_some_and(|hash| hash.bytes().all(|digit| digit.is_ascii_hexdigit()));
    let folder = server.trace_folder(&run).await?.filter(|_| is_name).ok_or_else(missing)?;
    let png = tokio::fs::read(folder.join("screenshots").join(file)).await.map_err(|_| missing())?;
    Ok(([(header::CONTENT_TYPE, "image/png")], png).into_response())
}
