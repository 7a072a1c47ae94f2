//! Accepting a batch: a run's request, and a stored file whose rows give its parameters.

use super::extract::JsonBody;
use super::request::{RunRequest, no_file};
use super::submit::{Accepted, answer};
use super::{ApiResult, Shared, problem::Problem};
use crate::Server;
use crate::job::{Job, check_item_name};
use crate::store::{ItemKind, NewBatch, NewRun, Queued, Repeats, Sheet, Submission, Tenant};
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use bucle_runtime::batch::is_called;
use bucle_sandbox::run_confined;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::sync::Arc;
use std::time::Duration;

pub const MAX_BATCH_ROWS: usize = 10_000;
const MAX_COLUMNS: usize = 100;
const MAX_JOBS: u32 = 64;
/// Each row is stored with the whole request.
const MAX_BATCH_SIZE: usize = 32 << 20;
const READING_TIME: Duration = Duration::from_secs(30);
const READING_MEMORY: u64 = 1 << 30;

#[derive(Clone, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BatchRequest {
    pub(super) run: RunRequest,
    /// The name of a stored file in CSV, TSV, JSON Lines or xlsx, with a column for each `{{name}}` in the run.
    rows: String,
    /// Rows at a time, within your quota; 1 by default.
    #[schema(minimum = 1, maximum = 64)]
    jobs: Option<u32>,
    /// The rest is left after this many rows in succession that do not end as done; 5 by default.
    #[schema(minimum = 1)]
    max_failures: Option<u32>,
    /// Also runs rows that another of your batches has done with the same job. Otherwise such a sheet is refused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    again: bool,
    /// Leaves such rows out instead.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    skip_done: bool,
}

/// What the child process that reads a sheet gives back.
#[derive(Serialize, Deserialize)]
pub struct SheetContent {
    pub headings: Vec<String>,
    pub rows: Vec<SheetRow>,
}

#[derive(Serialize, Deserialize)]
pub struct SheetRow {
    pub line: u32,
    /// For the parameters that were asked for.
    pub values: Vec<String>,
    /// Under the headings.
    pub cells: Vec<String>,
}

/// A heading that comes again gets a number.
fn distinct(headings: Vec<String>) -> Vec<String> {
    let mut taken = HashSet::new();
    let own_name = |(number, heading): (u32, String)| match taken.insert(heading.clone()) {
        true => heading,
        false => format!("{heading} (column {number})"),
    };
    (1..).zip(headings).map(own_name).collect()
}

/// Queues a run for each row of a file: all of them, or none.
#[utoipa::path(post, path = "/v1/batches", request_body = BatchRequest,
    params(("Idempotency-Key" = Option<String>, Header, description = "A repeat with this key and body gets the same batch")),
    responses((status = 202, description = "Queued", body = Accepted)))]
pub async fn start_batch(
    State(server): Shared,
    tenant: Tenant,
    headers: HeaderMap,
    JsonBody(request): JsonBody<BatchRequest>,
) -> ApiResult<Response> {
    let submission = server.submission(&tenant, &headers, json!(request))?;
    answer(server.submit_batch(tenant, submission, request).await?, "batches")
}

/// A workbook is a zip file of XML, which can take any time and memory to read.
async fn read_rows(file: &str, content: &[u8], columns: &[String]) -> ApiResult<SheetContent> {
    let arguments: Vec<&OsStr> = ["read-rows", "--"]
        .into_iter()
        .chain(columns.iter().map(String::as_str))
        .map(AsRef::as_ref)
        .collect();
    let output = run_confined(&arguments, content, READING_TIME, READING_MEMORY).await?;
    let why = match output.map(|output| (output.status.code(), output)) {
        Some((Some(0), output)) => return Ok(serde_json::from_slice(&output.stdout).map_err(anyhow::Error::from)?),
        Some((Some(2), output)) => String::from_utf8_lossy(&output.stderr).trim().replacen("error: ", "", 1),
        _ => "it is damaged, or takes too much time or memory to read; save it as CSV".into(),
    };
    Err(Problem::invalid(format!("cannot use the rows in {file}: {why}")))
}

fn check_room(tenant: &Tenant, job: &Job, rows: usize, sheet_bytes: usize) -> ApiResult<()> {
    let most = tenant.quotas.max_queued;
    if rows as u64 > most.0 {
        return Err(Problem::invalid(format!("the file has {rows} rows, and your queue holds {most} runs; split it")));
    }
    let bytes = json!(job).to_string().len() * rows + sheet_bytes;
    if bytes > MAX_BATCH_SIZE {
        return Err(Problem::invalid("the request is too large to be stored for so many rows; split the file"));
    }
    tenant
        .quotas
        .check_storage(tenant.stored + bytes as u64)
        .map_err(|why| Problem::later(why, 3600))
}

impl Server {
    pub(super) async fn submit_batch(
        self: &Arc<Self>,
        tenant: Tenant,
        submission: Submission,
        request: BatchRequest,
    ) -> ApiResult<Queued> {
        let queued = self.accept(tenant, submission, move |server, tenant, submission| async move {
            let batch = server.batch_for(&tenant, request).await?;
            Ok(server
                .store
                .write(tenant.id, move |db| db.queue_batch(&tenant, &batch, &submission))
                .await?)
        });
        queued.await
    }

    pub(super) async fn batch_for(&self, tenant: &Tenant, request: BatchRequest) -> ApiResult<NewBatch> {
        let jobs = request.jobs.unwrap_or(1);
        let max_failures = request.max_failures.unwrap_or(5);
        if !(1..=MAX_JOBS).contains(&jobs) || max_failures == 0 {
            return Err(Problem::invalid(format!("`jobs` is 1 to {MAX_JOBS}, and `max_failures` at least 1")));
        }
        let repeats = match (request.again || request.run.again, request.skip_done) {
            (true, true) => return Err(Problem::invalid("give `again` or `skip_done`, and not both")),
            (true, false) => Repeats::Run,
            (false, true) => Repeats::Skip,
            (false, false) => Repeats::Refuse,
        };
        let job = self.job_for(tenant, request.run).await?;
        let sheet = self.sheet_for(tenant, &job, request.rows).await?;
        Ok(NewBatch { jobs, max_failures, recipe: job.recipe, sheet, repeats, is_rehearsal: job.rehearse })
    }

    /// The job for each row of a stored file.
    pub(super) async fn sheet_for(&self, tenant: &Tenant, job: &Job, file: String) -> ApiResult<Sheet> {
        check_item_name(&file).map_err(Problem::invalid)?;
        let mut spec = self.spec_for(tenant, job).await?;
        let columns = Vec::from_iter(spec.parameter_names());
        if !(1..=MAX_COLUMNS).contains(&columns.len()) {
            let why = format!(
                "the URL and the settings must take 1 to {MAX_COLUMNS} values from the rows; write a column as {{{{name}}}}"
            );
            return Err(Problem::invalid(why));
        }
        let content = self
            .store
            .read_item(tenant.id, ItemKind::File, &file)
            .await?
            .ok_or_else(|| no_file(&file))?;
        let SheetContent { headings, rows: sheet } = read_rows(&file, &content, &columns).await?;
        let headings = distinct(headings);
        let is_unused = Vec::from_iter(headings.iter().map(|heading| !columns.iter().any(|it| is_called(heading, it))));
        let filled = sheet
            .iter()
            .flat_map(|row| headings.iter().zip(&row.cells))
            .filter(|(_, cell)| !cell.is_empty());
        check_room(tenant, job, sheet.len(), filled.map(|(heading, cell)| heading.len() + cell.len()).sum())?;
        if let Some(SheetRow { line, values, .. }) = sheet.first() {
            spec.parameters.extend(columns.iter().cloned().zip(values.clone()));
            self.check_spec(&spec)
                .await
                .map_err(|why| Problem::invalid(format!("with line {line} of {file}: {why}")))?;
        }
        let job_of = |(number, row): (u32, SheetRow)| {
            let mut job = job.clone();
            job.parameters.extend(columns.iter().cloned().zip(row.values));
            self.seal_url_login(tenant, &mut job, &spec.url.text)?;
            let cells = row.cells.into_iter().enumerate().filter(|(at, cell)| is_unused[*at] && !cell.is_empty());
            let cells = cells.map(|(at, cell)| (headings[at].clone(), cell)).collect();
            Ok(NewRun::of(&job, Some((number, row.line))).with_cells(&cells))
        };
        Ok(Sheet { rows: (1..).zip(sheet).map(job_of).collect::<ApiResult<_>>()?, file, columns, headings })
    }
}
