//! The console's files, which are part of the binary. scripts/build-console makes them.

use axum::http::header;
use axum::{Router, routing::get};

pub fn routes<State: Clone + Send + Sync + 'static>() -> Router<State> {
    let file = |kind: &'static str, content: &'static str| get(([(header::CONTENT_TYPE, kind)], content));
    Router::new()
        .route("/", file("text/html; charset=utf-8", include_str!("../../console/index.html")))
        .route("/app.css", file("text/css; charset=utf-8", include_str!("../../console/dist/app.css")))
        .route("/app.js", file("text/javascript; charset=utf-8", include_str!("../../console/dist/app.js")))
}
