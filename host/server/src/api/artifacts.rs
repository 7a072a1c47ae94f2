//! What a run leaves behind: records, downloads, trace, report and screenshots.

use super::document::Binary;
use super::extract::{Names, OwnRun, QueryOf};
use super::{ApiResult, Shared, problem::Problem};
use crate::Server;
use crate::store::{RunRow, Store, download_path, screenshot_path};
use crate::workspace::Workspace;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use bucle_core::files::csv_rows::{BYTE_ORDER_MARK, add_columns, header_row, needs_byte_order_mark, record_row};
use bucle_runtime::trace::{JOURNAL, Trace, write_report};
use serde::Deserialize;
use std::io::Write;
use std::path::Path;

fn unexpired(run: RunRow) -> ApiResult<RunRow> {
    let gone = || Problem::new(StatusCode::GONE, "the run's trace, records and downloads have expired");
    Some(run).filter(|run| !run.is_expired).ok_or_else(gone)
}

impl Server {
    /// Sends what `write` makes of the run's trace, which lies in a folder meanwhile.
    async fn stream_trace(
        &self,
        OwnRun(tenant, run): OwnRun,
        kind: &'static str,
        with_plugins: bool,
        write: fn(&Path, &mut dyn Write) -> anyhow::Result<()>,
    ) -> ApiResult<Response> {
        let (run, store, parent) = (unexpired(run)?, self.store.clone(), self.runner.work_folder.clone());
        run.trace_version.ok_or_else(|| Problem::not_found("trace: the run has not begun"))?;
        let unpack = move |out: &mut dyn Write| {
            let workspace = Workspace::new(&parent)?;
            store.unpack_trace(&run, workspace.path(), with_plugins)?;
            write(workspace.path(), out)
        };
        self.stream(&tenant, kind, unpack).await
    }
}

#[derive(Clone, Copy, Default, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum RecordFormat {
    #[default]
    Jsonl,
    Json,
    Csv,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RecordsQuery {
    /// JSON Lines by default.
    #[param(inline)]
    format: Option<RecordFormat>,
}

fn write_json(store: &Store, run: i64, out: &mut dyn Write) -> anyhow::Result<()> {
    let mut separator = "";
    write!(out, "[")?;
    store.each_record(run, |record| Ok(write!(out, "{}\n{record}", std::mem::replace(&mut separator, ","))?))?;
    Ok(writeln!(out, "\n]")?)
}

fn write_csv(store: &Store, run: i64, out: &mut dyn Write) -> anyhow::Result<()> {
    let mut columns = Vec::new();
    let mut count = 0;
    let mut needs_mark = false;
    store.each_record(run, |record| {
        count += 1;
        needs_mark |= record.as_object().is_some_and(needs_byte_order_mark);
        record.as_object().map_or(Ok(()), |fields| add_columns(&mut columns, fields))
    })?;
    if columns.is_empty() {
        return Ok(());
    }
    if needs_mark {
        out.write_all(BYTE_ORDER_MARK)?;
    }
    out.write_all(&header_row(&columns)?)?;
    // A run in progress may have more by now, with fields that the header lacks.
    let mut counted = 0..count;
    store.each_record(run, |record| match counted.next().and(record.as_object()) {
        Some(fields) => Ok(out.write_all(&record_row(&columns, fields)?)?),
        None => Ok(()),
    })
}

/// The records that the goal has emitted so far.
#[utoipa::path(get, path = "/v1/runs/{id}/records", params(("id" = String, Path), RecordsQuery),
    responses((status = 200, description = "The records",
        content((String = "application/x-ndjson"), (String = "text/csv"), (Vec<serde_json::Value> = "application/json")))))]
pub async fn get_records(
    State(server): Shared,
    OwnRun(tenant, run): OwnRun,
    QueryOf(query): QueryOf<RecordsQuery>,
) -> ApiResult<Response> {
    let (store, run) = (server.store.clone(), unexpired(run)?.seq);
    match query.format.unwrap_or_default() {
        RecordFormat::Json => server.stream(&tenant, "application/json", move |out| write_json(&store, run, out)).await,
        RecordFormat::Csv => {
            server
                .stream(&tenant, "text/csv; charset=utf-8", move |out| write_csv(&store, run, out))
                .await
        }
        RecordFormat::Jsonl => {
            let write = move |out: &mut dyn Write| store.each_record(run, |record| Ok(writeln!(out, "{record}")?));
            server.stream(&tenant, "application/x-ndjson", write).await
        }
    }
}

/// A file that the run's result lists under `downloads`.
#[utoipa::path(get, path = "/v1/runs/{id}/downloads/{name}", params(("id" = String, Path), ("name" = String, Path)),
    responses((status = 200, description = "The file", content_type = "application/octet-stream", body = inline(Binary))))]
pub async fn get_download(State(server): Shared, OwnRun(tenant, run): OwnRun, names: Names) -> ApiResult<Response> {
    let (run, name) = (unexpired(run)?, names.get("name"));
    let is_listed = run.outcome.iter().flat_map(|outcome| &outcome.downloads).any(|file| file.name == name);
    let file = server.store.files.open(&download_path(&run.id, &name)).await?.filter(|_| is_listed);
    server.stream_file(&tenant, file.ok_or_else(|| Problem::not_found("download"))?).await
}

fn write_tar(folder: &Path, out: &mut dyn Write) -> anyhow::Result<()> {
    let inner = ["plugins", "screenshots"].map(|inner| folder.join(inner).read_dir());
    let mut files = Vec::from_iter(inner.into_iter().flatten().flatten().flatten().map(|file| file.path()));
    files.push(folder.join(JOURNAL));
    files.sort();
    let mut archive = tar::Builder::new(out);
    archive.mode(tar::HeaderMode::Deterministic);
    for path in files {
        archive.append_path_with_name(&path, path.strip_prefix(folder)?)?;
    }
    Ok(archive.finish()?)
}

/// The run's trace as a tar file, for `bucle replay` and `bucle report`.
#[utoipa::path(get, path = "/v1/runs/{id}/trace", params(("id" = String, Path)),
    responses((status = 200, description = "The trace", content_type = "application/x-tar", body = inline(Binary))))]
pub async fn get_trace(State(server): Shared, run: OwnRun) -> ApiResult<Response> {
    server.stream_trace(run, "application/x-tar", true, write_tar).await
}

/// The run's report, as one HTML file.
#[utoipa::path(get, path = "/v1/runs/{id}/report", params(("id" = String, Path)),
    responses((status = 200, description = "The report", content_type = "text/html", body = String)))]
pub async fn get_report(State(server): Shared, run: OwnRun) -> ApiResult<Response> {
    let write = |folder: &Path, out: &mut dyn Write| write_report(&Trace::open(folder)?, out);
    let report = server.stream_trace(run, "text/html; charset=utf-8", false, write).await?;
    Ok(([(header::CONTENT_SECURITY_POLICY, "sandbox")], report).into_response())
}

/// A screenshot, by the name in its event.
#[utoipa::path(get, path = "/v1/runs/{id}/screenshots/{file}", params(("id" = String, Path), ("file" = String, Path)),
    responses((status = 200, description = "The screenshot", content_type = "image/png", body = inline(Binary))))]
pub async fn get_screenshot(State(server): Shared, OwnRun(_, run): OwnRun, names: Names) -> ApiResult<Response> {
    let missing = || Problem::not_found("screenshot");
    let (run, file) = (unexpired(run)?, names.get("file"));
    let hash = file.strip_suffix(".png").filter(|hash| hash.len() == 64);
    hash.filter(|hash| hash.bytes().all(|digit| digit.is_ascii_hexdigit()))
        .ok_or_else(missing)?;
    let png = server.store.files.read(&screenshot_path(&run.id, &file)).await?.ok_or_else(missing)?;
    Ok(([(header::CONTENT_TYPE, "image/png")], png).into_response())
}
