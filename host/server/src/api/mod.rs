//! The HTTP API. Its OpenAPI document is generated from the handlers.

mod account;
mod approvals;
mod artifacts;
mod batch_request;
mod batches;
mod console;
mod document;
mod events;
mod extract;
mod firing;
mod items;
mod jobs;
mod live;
mod operator;
mod plugin_names;
mod plugins;
mod problem;
mod recipes;
mod request;
mod runs;
mod schedules;
mod secrets;
mod sessions;
mod sheets;
mod sockets;
mod streaming;
mod submit;
mod updates;
mod webhooks;
#[cfg(feature = "temporal")]
mod workers;

pub use batch_request::{MAX_BATCH_ROWS, SheetContent, SheetRow};

use super::Server;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use axum::{Json, Router, routing::get};
use document::{Api, complete};
use problem::Problem;
use std::sync::Arc;
use utoipa_axum::{router::OpenApiRouter, routes};

type Shared = axum::extract::State<Arc<Server>>;
type ApiResult<T> = Result<T, Problem>;

pub fn router(server: Arc<Server>) -> Router {
    let (router, document) = OpenApiRouter::with_openapi(<Api as utoipa::OpenApi>::openapi())
        .routes(routes!(plugins::upload_plugin, plugins::list_plugins))
        .routes(routes!(plugins::delete_plugin))
        .routes(routes!(plugin_names::put_plugin_name, plugin_names::delete_plugin_name))
        .routes(routes!(submit::start_run, runs::list_runs))
        .routes(routes!(runs::get_run, runs::delete_run))
        .routes(routes!(runs::get_job))
        .routes(routes!(runs::cancel_run))
        .routes(routes!(approvals::list_approvals))
        .routes(routes!(approvals::answer_escalation))
        .routes(routes!(events::follow_events))
        .routes(routes!(artifacts::get_records))
        .routes(routes!(artifacts::get_download))
        .routes(routes!(artifacts::get_trace))
        .routes(routes!(artifacts::get_report))
        .routes(routes!(artifacts::get_screenshot))
        .routes(routes!(account::get_tenant))
        .routes(routes!(secrets::list_secrets))
        .routes(routes!(secrets::put_secret, secrets::delete_secret))
        .routes(routes!(items::list_logins))
        .routes(routes!(items::put_login, items::delete_login))
        .routes(routes!(items::list_files))
        .routes(routes!(items::put_file, items::get_file, items::delete_file))
        .routes(routes!(recipes::list_recipes))
        .routes(routes!(recipes::put_recipe, recipes::get_recipe, recipes::delete_recipe))
        .routes(routes!(recipes::list_recipe_versions))
        .routes(routes!(recipes::explain_recipe))
        .routes(routes!(jobs::list_jobs))
        .routes(routes!(jobs::put_job, jobs::get_job_versions, jobs::delete_job))
        .routes(routes!(sessions::sign_in, sessions::sign_out))
        .routes(routes!(sheets::get_sheet))
        .routes(routes!(sheets::export_sheet))
        .routes(routes!(sheets::rerun_row))
        .routes(routes!(sheets::settle_row))
        .routes(routes!(batch_request::start_batch, batches::list_batches))
        .routes(routes!(batches::get_batch, batches::delete_batch))
        .routes(routes!(batches::list_rows))
        .routes(routes!(batches::get_results))
        .routes(routes!(batches::cancel_batch))
        .routes(routes!(batches::resume_batch))
        .routes(routes!(schedules::add_schedule, schedules::list_schedules))
        .routes(routes!(schedules::get_schedule, schedules::delete_schedule))
        .routes(routes!(schedules::pause_schedule))
        .routes(routes!(schedules::resume_schedule))
        .routes(routes!(schedules::run_schedule))
        .routes(routes!(webhooks::rotate_webhook))
        .routes(routes!(webhooks::add_webhook, webhooks::list_webhooks))
        .routes(routes!(webhooks::delete_webhook))
        .routes(routes!(webhooks::test_webhook))
        .routes(routes!(webhooks::list_deliveries))
        .routes(routes!(webhooks::resend_delivery))
        .routes(routes!(operator::health))
        .split_for_parts();
    let router = router
        .merge(console::routes())
        .merge(approvals::operator_routes())
        .route("/v1/updates", get(updates::follow_updates))
        .route("/v1/runs/{id}/live", get(live::watch_run))
        .route("/openapi.json", get(Json(complete(document))))
        .route("/metrics", get(operator::metrics));
    #[cfg(feature = "temporal")]
    let router = router.merge(workers::routes());
    router
        .fallback(async || Problem::not_found("route"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
        })
        .layer(axum::middleware::map_response(harden))
        .with_state(server)
}

async fn harden(mut response: Response) -> Response {
    const OWN_FILES_ONLY: &str =
        "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'; form-action 'none'";
    let headers = response.headers_mut();
    headers
        .entry(header::CONTENT_SECURITY_POLICY)
        .or_insert(HeaderValue::from_static(OWN_FILES_ONLY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert("cross-origin-resource-policy", HeaderValue::from_static("same-origin"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
