//! What a run leaves behind: records, downloads, trace, report and screenshots.

use super::document::Binary;
use super::extract::{Names, OwnRun, QueryOf};
use super::{ApiResult, Shared, problem::Problem};
use crate::Server;
use crate::active::DOWNLOADS;
use crate::store::RunRow;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use bucle_core::Event;
use bucle_core::files::csv_rows::{BYTE_ORDER_MARK, add_columns, header_row, needs_byte_order_mark, record_row};
use bucle_runtime::trace::{JOURNAL, JournalReader, Trace, open_inside, plugin_file, write_report};
use serde::Deserialize;
use serde_json::Value;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

impl Server {
    /// None for a run that never began.
    async fn trace_folder(&self, run: &RunRow) -> ApiResult<Option<PathBuf>> {
        if run.is_expired {
            return Err(Problem::new(StatusCode::GONE, "the run's trace, records and downloads have expired"));
        }
        let folder = self.store.run_folder(&run.id);
        let has_begun = tokio::fs::try_exists(folder.join(JOURNAL)).await.unwrap_or(false);
        Ok(has_begun.then_some(folder))
    }
}

/// A run that never began has none.
pub fn each_record(folder: &Path, mut take: impl FnMut(Value) -> anyhow::Result<()>) -> anyhow::Result<()> {
    if !folder.join(JOURNAL).exists() {
        return Ok(());
    }
    let mut journal = JournalReader::new(open_inside(folder, JOURNAL)?)?;
    while let Some(entry) = journal.next_entry()? {
        if let Event::Record { record } = entry.event {
            take(record)?;
        }
    }
    Ok(())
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

fn write_json(folder: &Path, out: &mut dyn Write) -> anyhow::Result<()> {
    let mut separator = "";
    write!(out, "[")?;
    each_record(folder, |record| Ok(write!(out, "{}\n{record}", std::mem::replace(&mut separator, ","))?))?;
    Ok(writeln!(out, "\n]")?)
}

fn write_csv(folder: &Path, out: &mut dyn Write) -> anyhow::Result<()> {
    let mut columns = Vec::new();
    let mut count = 0;
    let mut needs_mark = false;
    each_record(folder, |record| {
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
    each_record(folder, |record| match counted.next().and(record.as_object()) {
        Some(fields) => Ok(out.write_all(&record_row(&columns, fields)?)?),
        None => Ok(()),
    })
}

/// The records that the goal has emitted so far.
#[utoipa::path(get, path = "/v1/runs/{id}/records", params(("id" = String, Path), RecordsQuery),
    responses((status = 200, description = "The records",
        content((String = "application/x-ndjson"), (String = "text/csv"), (Vec<Value> = "application/json")))))]
pub async fn get_records(
    State(server): Shared,
    OwnRun(tenant, run): OwnRun,
    QueryOf(query): QueryOf<RecordsQuery>,
) -> ApiResult<Response> {
    server.trace_folder(&run).await?;
    let folder = server.store.run_folder(&run.id);
    match query.format.unwrap_or_default() {
        RecordFormat::Json => server.stream(&tenant, "application/json", move |out| write_json(&folder, out)).await,
        RecordFormat::Csv => {
            server
                .stream(&tenant, "text/csv; charset=utf-8", move |out| write_csv(&folder, out))
                .await
        }
        RecordFormat::Jsonl => {
            let write = move |out: &mut dyn Write| each_record(&folder, |record| Ok(writeln!(out, "{record}")?));
            server.stream(&tenant, "application/x-ndjson", write).await
        }
    }
}

/// A file that the run's result lists under `downloads`.
#[utoipa::path(get, path = "/v1/runs/{id}/downloads/{name}", params(("id" = String, Path), ("name" = String, Path)),
    responses((status = 200, description = "The file", content_type = "application/octet-stream", body = inline(Binary))))]
pub async fn get_download(State(server): Shared, OwnRun(tenant, run): OwnRun, names: Names) -> ApiResult<Response> {
    let missing = || Problem::not_found("download");
    let name = names.get("name");
    let is_listed = run.outcome.iter().flat_map(|outcome| &outcome.downloads).any(|file| file.name == name);
    let folder = server.trace_folder(&run).await?.filter(|_| is_listed).ok_or_else(missing)?;
    let file = tokio::fs::File::open(folder.join(DOWNLOADS).join(name)).await.map_err(|_| missing())?;
    server.stream_file(&tenant, file.into_std().await).await
}

fn write_tar(server: &Server, folder: &Path, out: &mut dyn Write) -> anyhow::Result<()> {
    let mut files = std::collections::BTreeMap::from([(JOURNAL.to_owned(), folder.join(JOURNAL))]);
    if let Some(Event::Start(header)) =
        JournalReader::new(open_inside(folder, JOURNAL)?)?.next_entry()?.map(|entry| entry.event)
    {
        let digests = header.digests();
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
    responses((status = 200, description = "The trace", content_type = "application/x-tar", body = inline(Binary))))]
pub async fn get_trace(State(server): Shared, OwnRun(tenant, run): OwnRun) -> ApiResult<Response> {
    let folder = server
        .trace_folder(&run)
        .await?
        .ok_or_else(|| Problem::not_found("trace: the run has not begun"))?;
    let reader = server.clone();
    server
        .stream(&tenant, "application/x-tar", move |out| write_tar(&reader, &folder, out))
        .await
}

/// The run's report, as one HTML file.
#[utoipa::path(get, path = "/v1/runs/{id}/report", params(("id" = String, Path)),
    responses((status = 200, description = "The report", content_type = "text/html", body = String)))]
pub async fn get_report(State(server): Shared, OwnRun(tenant, run): OwnRun) -> ApiResult<Response> {
    let folder = server
        .trace_folder(&run)
        .await?
        .ok_or_else(|| Problem::not_found("report: the run has not begun"))?;
    let write = move |out: &mut dyn Write| write_report(&Trace::open(&folder)?, out);
    let report = server.stream(&tenant, "text/html; charset=utf-8", write).await?;
    Ok(([(header::CONTENT_SECURITY_POLICY, "sandbox")], report).into_response())
}

/// A screenshot, by the name in its event.
#[utoipa::path(get, path = "/v1/runs/{id}/screenshots/{file}", params(("id" = String, Path), ("file" = String, Path)),
    responses((status = 200, description = "The screenshot", content_type = "image/png", body = inline(Binary))))]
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
