//! A batch as its sheet: reading and saving it, and correcting or settling a row.

use super::document::Binary;
use super::extract::{JsonBody, OwnBatch, OwnRun, QueryOf};
use super::runs::{page_size, search_words};
use super::submit::{Accepted, answer};
use super::{ApiResult, Shared, problem::Problem};
use crate::job::Job;
use crate::store::{RowFilter, RowState, SheetColumn, SheetLine, Submission, Tenant};
use crate::{CostlyWork, Server};
use axum::response::Response;
use axum::{Json, extract::State, http::StatusCode};
use bucle_core::text::clip;
use bucle_runtime::batch::sheet_out::{self, as_cell};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SheetQuery {
    #[param(inline)]
    state: Option<RowState>,
    /// Up to ten words that the row holds, in any letter case.
    q: Option<String>,
    /// How many of the rows that fit to pass over.
    offset: Option<u32>,
    /// Rows per page; 50 by default.
    #[param(minimum = 1, maximum = 200)]
    limit: Option<u32>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct SheetPage {
    /// As the file has them.
    columns: Vec<SheetColumn>,
    /// How many of all its rows are in each state.
    #[schema(value_type = BTreeMap<String, u32>)]
    counts: BTreeMap<RowState, u32>,
    /// How many rows fit the query.
    matching: usize,
    rows: Vec<SheetLine>,
}

/// Gives a batch's rows with all their cells, and what came of each.
#[utoipa::path(get, path = "/v1/batches/{id}/sheet", params(("id" = String, Path), SheetQuery),
    responses((status = 200, description = "A page of rows", body = SheetPage)))]
pub async fn get_sheet(
    State(server): Shared,
    OwnBatch(tenant, batch): OwnBatch,
    QueryOf(SheetQuery { state, q, offset, limit }): QueryOf<SheetQuery>,
) -> ApiResult<Json<SheetPage>> {
    let (most, filter) = (page_size(limit)?, RowFilter { state, words: search_words(q)? });
    let _turn = server.take_turn(&tenant, CostlyWork::Download).await?;
    let reading = server.store.read(move |db| {
        let (columns, all) = (db.sheet_columns(&batch.id)?, db.matching_rows(&batch.id, &filter)?);
        let page = Vec::from_iter(all.iter().copied().skip(offset.unwrap_or(0) as usize).take(most as usize));
        let rows = db.sheet_lines(&page, &columns)?;
        Ok(SheetPage { columns, counts: db.count_rows(&batch.id)?, matching: all.len(), rows })
    });
    Ok(Json(reading.await?))
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SheetFormat {
    #[default]
    Xlsx,
    Csv,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ExportQuery {
    #[param(inline)]
    format: Option<SheetFormat>,
}

/// Gives the sheet as a file, with its corrections and the columns status, wrote, message and output.
#[utoipa::path(get, path = "/v1/batches/{id}/export", params(("id" = String, Path), ExportQuery),
    responses((status = 200, description = "The file", content_type = "application/octet-stream", body = inline(Binary))))]
pub async fn export_sheet(
    State(server): Shared,
    OwnBatch(tenant, batch): OwnBatch,
    QueryOf(ExportQuery { format }): QueryOf<ExportQuery>,
) -> ApiResult<Response> {
    let store = server.store.clone();
    let write = move |out: &mut dyn std::io::Write| {
        let columns = store.read_blocking(|db| db.sheet_columns(&batch.id))?;
        let mut lines = Vec::new();
        for some in store.read_blocking(|db| db.matching_rows(&batch.id, &RowFilter::default()))?.chunks(200) {
            for SheetLine { cells, state, wrote, message, output, .. } in
                store.read_blocking(|db| db.sheet_lines(some, &columns))?
            {
                lines.push((cells, [as_cell(&json!(state)), as_cell(&json!(wrote)), message, output]));
            }
        }
        let headings = Vec::from_iter(columns.into_iter().map(|column| column.heading));
        Ok(out.write_all(&sheet_out::encode(&headings, lines, format != Some(SheetFormat::Csv))?)?)
    };
    server.stream(&tenant, "application/octet-stream", write).await
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Correction {
    /// New values for some of the row's parameters.
    #[serde(default)]
    parameters: BTreeMap<String, String>,
    /// Runs it although another run has written the same. Otherwise that is refused.
    #[serde(default)]
    again: bool,
}

impl Server {
    async fn corrected(&self, tenant: &Tenant, mut job: Job, values: BTreeMap<String, String>) -> ApiResult<Job> {
        for (name, value) in values {
            if job.sealed_parameters.contains_key(&name) {
                return Err(Problem::invalid(format!(
                    "{name} holds a password; resume the batch with a corrected sheet"
                )));
            }
            let unknown = || Problem::invalid(format!("the row has no parameter {:?}", clip(&name, 100)));
            *job.parameters.get_mut(&name).ok_or_else(unknown)? = value;
        }
        let spec = self.spec_for(tenant, &job).await?;
        self.check_spec(&spec).await.map_err(Problem::invalid)?;
        // One that is sealed already stays so.
        let sealed = std::mem::take(&mut job.sealed_parameters);
        self.seal_url_login(tenant, &mut job, &spec.url.text)?;
        job.sealed_parameters.extend(sealed);
        Ok(job)
    }
}

/// Runs one row of a batch again, with corrections. A row that was saved, or may have been, is refused.
#[utoipa::path(post, path = "/v1/runs/{id}/rerun", params(("id" = String, Path)), request_body = Correction,
    responses((status = 202, description = "The row's new run", body = Accepted)))]
pub async fn rerun_row(
    State(server): Shared,
    OwnRun(tenant, run): OwnRun,
    JsonBody(Correction { parameters, again }): JsonBody<Correction>,
) -> ApiResult<Response> {
    let submission = server.submission(&tenant, &Default::default(), json!({}))?;
    let queued = server.accept(tenant, submission, move |server, tenant, Submission { imposed, .. }| async move {
        let job = server.corrected(&tenant, run.job.clone(), parameters).await?;
        Ok(server
            .store
            .write(tenant.id, move |db| db.rerun_row(&tenant, &run, &job, &imposed, again))
            .await?)
    });
    answer(queued.await?, "runs")
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Settlement {
    /// Whether you have found the row at the site.
    saved: bool,
}

/// Says whether a row that is in doubt was saved. One that was not can then be run again.
#[utoipa::path(post, path = "/v1/runs/{id}/settle", params(("id" = String, Path)), request_body = Settlement,
    responses((status = 204, description = "Noted")))]
pub async fn settle_row(
    State(server): Shared,
    OwnRun(tenant, run): OwnRun,
    JsonBody(Settlement { saved }): JsonBody<Settlement>,
) -> ApiResult<StatusCode> {
    let is_settled = server.store.write(tenant.id, move |db| db.settle_row(&run, saved)).await?;
    let why = "this is not the last run of a batch's row that is in doubt";
    is_settled.then_some(StatusCode::NO_CONTENT).ok_or_else(|| Problem::conflict(why))
}
