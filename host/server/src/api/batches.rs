//! Following, stopping and resuming batches.

use super::extract::{JsonBody, OwnBatch, QueryOf};
use super::runs::{Paging, RunView, page_size};
use super::submit::{Accepted, answer};
use super::{ApiResult, Shared, problem::Problem};
use crate::store::{BatchView, Rerun, RunRow, Store, Submission, Tenant};
use axum::response::Response;
use axum::{Json, extract::State, http::StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::io::Write;

#[derive(Serialize, utoipa::ToSchema)]
pub struct Batches {
    batches: Vec<BatchView>,
    /// Pass it as `before` for the next page. Null on the last.
    next: Option<String>,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BatchQuery {
    /// A saved job's name.
    job: Option<String>,
}

/// Lists your batches, the newest first.
#[utoipa::path(get, path = "/v1/batches", params(Paging, BatchQuery), responses((status = 200, description = "A page of batches", body = Batches)))]
pub async fn list_batches(
    State(server): Shared,
    tenant: Tenant,
    QueryOf(paging): QueryOf<Paging>,
    QueryOf(BatchQuery { job }): QueryOf<BatchQuery>,
) -> ApiResult<Json<Batches>> {
    let most = page_size(paging.limit)?;
    let mut batches = server
        .store
        .read(move |db| db.batches(tenant.id, paging.before.as_deref(), job.as_deref(), most + 1))
        .await?;
    let has_more = batches.len() > most as usize;
    batches.truncate(most as usize);
    let next = batches.last().filter(|_| has_more).map(|last| last.id.clone());
    Ok(Json(Batches { batches, next }))
}

/// Says how far a batch is. It has ended once no row is queued or running.
#[utoipa::path(get, path = "/v1/batches/{id}", params(("id" = String, Path)), responses((status = 200, description = "The batch", body = BatchView)))]
pub async fn get_batch(OwnBatch(_, batch): OwnBatch) -> Json<BatchView> {
    Json(batch)
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RowPaging {
    /// The `next` of the page before.
    after: Option<u32>,
    /// Rows per page; 50 by default.
    #[param(minimum = 1, maximum = 200)]
    limit: Option<u32>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct BatchRows {
    runs: Vec<RunView>,
    /// Pass it as `after` for the next page. Null on the last.
    next: Option<u32>,
}

fn next_after(rows: &[RunRow], has_more: bool) -> Option<u32> {
    Some(rows.last().filter(|_| has_more)?.batch.as_ref()?.row)
}

/// Lists the last run of each row, in the file's order.
#[utoipa::path(get, path = "/v1/batches/{id}/rows", params(("id" = String, Path), RowPaging),
    responses((status = 200, description = "A page of rows", body = BatchRows)))]
pub async fn list_rows(
    State(server): Shared,
    OwnBatch(_, batch): OwnBatch,
    QueryOf(paging): QueryOf<RowPaging>,
) -> ApiResult<Json<BatchRows>> {
    let most = page_size(paging.limit)?;
    let after = paging.after.unwrap_or(0);
    let (rows, has_more) = server.store.read(move |db| db.runs_of_batch(&batch.id, after, most)).await?;
    let next = next_after(&rows, has_more);
    Ok(Json(BatchRows { runs: rows.into_iter().map(Into::into).collect(), next }))
}

/// The records are written as they are read, since there may be a gigabyte of them.
fn write_result(store: &Store, run: RunRow, out: &mut dyn Write) -> anyhow::Result<()> {
    let (seq, is_expired) = (run.seq, run.is_expired);
    let place = run.batch.as_ref().map(|place| format!(r#""row":{},"line":{},"#, place.row, place.line));
    let view = json!(RunView::from(run)).to_string();
    write!(out, r#"{{{}{},"records":"#, place.unwrap_or_default(), &view[1..view.len() - 1])?;
    if is_expired {
        return Ok(writeln!(out, "null}}")?);
    }
    let mut separator = "";
    write!(out, "[")?;
    store.each_record(seq, |record| Ok(write!(out, "{}{record}", std::mem::replace(&mut separator, ","))?))?;
    Ok(writeln!(out, "]}}")?)
}

/// A line of JSON for each row: its `row` and `line`, its last run, and that run's `records`, which are null once expired.
#[utoipa::path(get, path = "/v1/batches/{id}/results", params(("id" = String, Path)),
    responses((status = 200, description = "The results", content_type = "application/x-ndjson", body = String)))]
pub async fn get_results(State(server): Shared, OwnBatch(tenant, batch): OwnBatch) -> ApiResult<Response> {
    const PAGE: u32 = 100;
    let (store, id) = (server.store.clone(), batch.id.clone());
    if store.read(move |db| db.has_batch_expired(&id)).await? {
        return Err(Problem::new(
            StatusCode::GONE,
            "the batch's records have expired; its `rows` still have their results",
        ));
    }
    let write = move |out: &mut dyn Write| {
        let mut next = Some(0);
        while let Some(after) = next {
            let (rows, has_more) = store.read_blocking(|db| db.runs_of_batch(&batch.id, after, PAGE))?;
            next = next_after(&rows, has_more);
            rows.into_iter().try_for_each(|run| write_result(&store, run, out))?;
        }
        Ok(())
    };
    server.stream(&tenant, "application/x-ndjson", write).await
}

/// Cancels the rows that are queued or running.
#[utoipa::path(post, path = "/v1/batches/{id}/cancel", params(("id" = String, Path)),
    responses((status = 202, description = "No row performs a further action")))]
pub async fn cancel_batch(State(server): Shared, OwnBatch(tenant, batch): OwnBatch) -> ApiResult<StatusCode> {
    server.store.write(tenant.id, move |db| db.cancel_batch(tenant.id, &batch.id)).await?;
    Ok(StatusCode::ACCEPTED)
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Resumption {
    /// Also runs the rows again that are not done and wrote nothing.
    #[serde(default)]
    retry: bool,
    /// Also runs these rows again, whatever they wrote, unless they are done.
    #[serde(default)]
    retry_rows: Vec<u32>,
    /// The name of a stored file with the corrected sheet. Only rows that are run again may differ, and new rows go at
    /// the end.
    rows: Option<String>,
}

/// Queues the rows that were left, or were cut off before they wrote. One that is done is never run again.
#[utoipa::path(post, path = "/v1/batches/{id}/resume", params(("id" = String, Path)), request_body = Resumption,
    responses((status = 202, description = "Queued", body = Accepted)))]
pub async fn resume_batch(
    State(server): Shared,
    OwnBatch(tenant, batch): OwnBatch,
    JsonBody(Resumption { retry, retry_rows, rows }): JsonBody<Resumption>,
) -> ApiResult<Response> {
    if !batch.has_ended() {
        return Err(Problem::conflict("the batch has not ended"));
    }
    let submission = server.submission(&tenant, &Default::default(), json!({}))?;
    let queued = server.accept(tenant, submission, move |server, tenant, Submission { imposed, .. }| async move {
        let mut rerun = Rerun { unwritten: retry, rows: retry_rows, sheet: None };
        if let Some(file) = rows {
            let id = batch.id.clone();
            let (mut job, columns) = server.store.read(move |db| db.sample_of_batch(&id)).await?;
            job.parameters.retain(|name, _| !columns.contains(name));
            job.sealed_parameters.retain(|name, _| !columns.contains(name));
            rerun.sheet = Some(server.sheet_for(&tenant, &job, file).await?);
        }
        let id = batch.id.clone();
        let plan = server.store.read(move |db| db.plan_rerun(&id, rerun)).await?.map_err(Problem::conflict)?;
        Ok(server
            .store
            .write(tenant.id, move |db| db.resume_batch(&tenant, &batch.id, &plan, &imposed))
            .await?)
    });
    answer(queued.await?, "batches")
}

/// Deletes a batch that has ended, with all its runs.
#[utoipa::path(delete, path = "/v1/batches/{id}", params(("id" = String, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_batch(State(server): Shared, OwnBatch(tenant, batch): OwnBatch) -> ApiResult<StatusCode> {
    if !server.store.write(tenant.id, move |db| db.remove_batch(&batch.id)).await? {
        return Err(Problem::conflict("the batch has not ended; cancel it first"));
    }
    server.release_plugins(tenant.id).await?;
    Ok(StatusCode::NO_CONTENT)
}
