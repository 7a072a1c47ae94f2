//! The console's files, which are part of the binary.

use axum::http::header;
use axum::{Router, routing::get};

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../web/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embedded!(
    "index.html",
    "app.css",
    "app.js",
    "api.js",
    "approvals.js",
    "format.js",
    "hooks.js",
    "parts.js",
    "vendor/preact.js",
    "form/draft.js",
    "form/options.js",
    "form/settings.js",
    "run/events.js",
    "run/results.js",
    "run/steps.js",
    "views/account.js",
    "views/batches.js",
    "views/items.js",
    "views/new-run.js",
    "views/plugins.js",
    "views/run.js",
    "views/runs.js",
    "views/secrets.js",
    "views/sign-in.js",
    "views/webhooks.js",
);

pub fn routes<State: Clone + Send + Sync + 'static>() -> Router<State> {
    FILES.iter().fold(Router::new(), |router, (name, content)| {
        let kind = format!("{}; charset=utf-8", mime_guess::from_path(name).first_or_text_plain());
        router.route(
            &format!("/{}", name.trim_start_matches("index.html")),
            get(([(header::CONTENT_TYPE, kind)], *content)),
        )
    })
}
