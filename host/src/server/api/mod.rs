//! The HTTP API. Its OpenAPI document is generated from the handlers.

mod account;
mod artifacts;
mod events;
mod extract;
mod operator;
mod plugins;
mod problem;
mod runs;
mod submit;
#[cfg(feature = "temporal")]
mod workers;

use super::Server;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use axum::{Json, Router, routing::get};
use problem::Problem;
use std::sync::Arc;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};
use utoipa_axum::{router::OpenApiRouter, routes};

type Shared = axum::extract::State<Arc<Server>>;
type ApiResult<T> = Result<T, Problem>;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Bucle", description = "Runs browser agents that you don't have to trust."),
    components(schemas(Problem)),
    security(("token" = []))
)]
struct Api;

/// Adds what all operations share: the token, and errors as problem+json.
fn complete(mut document: OpenApi) -> OpenApi {
    let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", scheme);
    let content = Content::new(Some(Ref::from_schema_name("Problem")));
    let problem = ResponseBuilder::new()
        .description("What is wrong")
        .content(problem::MEDIA_TYPE, content)
        .build();
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.put, &mut path.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), problem.clone().into());
        }
    }
    document
}

pub fn router(server: Arc<Server>) -> Router {
    let (router, document) = OpenApiRouter::with_openapi(<Api as utoipa::OpenApi>::openapi())
        .routes(routes!(plugins::upload_plugin, plugins::list_plugins))
        .routes(routes!(plugins::delete_plugin))
        .routes(routes!(submit::start_run, runs::list_runs))
        .routes(routes!(runs::get_run, runs::delete_run))
        .routes(routes!(runs::cancel_run))
        .routes(routes!(runs::answer_escalation))
        .routes(routes!(events::follow_events))
        .routes(routes!(artifacts::get_records))
        .routes(routes!(artifacts::get_trace))
        .routes(routes!(artifacts::get_report))
        .routes(routes!(artifacts::get_screenshot))
        .routes(routes!(account::get_tenant))
        .routes(routes!(account::list_secrets))
        .routes(routes!(account::put_secret, account::delete_secret))
        .routes(routes!(operator::health))
        .split_for_parts();
    let file = |kind: &'static str, content: &'static str| get(([(header::CONTENT_TYPE, kind)], content));
    let router = router
        .route("/", file("text/html; charset=utf-8", include_str!("../web/index.html")))
        .route("/app.css", file("text/css", include_str!("../web/app.css")))
        .route("/app.js", file("text/javascript", include_str!("../web/app.js")))
        .route("/api.js", file("text/javascript", include_str!("../web/api.js")))
        .route("/form.js", file("text/javascript", include_str!("../web/form.js")))
        .route("/watch.js", file("text/javascript", include_str!("../web/watch.js")))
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
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
