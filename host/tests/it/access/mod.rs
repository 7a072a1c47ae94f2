//! Getting in: identity, credentials, certificates, proxies, saved logins and a visible browser.

mod credentials;
mod doctor;
mod headed;
mod identity;
mod logins;
mod own_chrome;
mod routes;

use crate::support::*;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use std::process::Command;

/// A server on loopback that answers by the request's path and headers. Returns its origin.
pub fn serving<R: IntoResponse>(answer: impl Fn(&str, &HeaderMap) -> R + Clone + Send + Sync + 'static) -> String {
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let handler = async move |uri: axum::http::Uri, headers: HeaderMap| answer(uri.path(), &headers).into_response();
    RUNTIME.spawn(async { axum::serve(listener, axum::Router::new().fallback(handler)).await });
    origin
}

fn html(content: impl Into<String>) -> Response {
    axum::response::Html(content.into()).into_response()
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).map_or("", |value| value.to_str().unwrap())
}

/// All that a run let out: its prompts, its output with the log, and its trace with the report.
fn all_told(model: &Site, command: &mut Command) -> (Ran, String) {
    let files = folder();
    let trace = path(&files, "trace");
    let ran = Ran::of(command.args(["-vv", "--trace", &trace]));
    Ran::of(&mut bucle(&["report", &trace]));
    let told = format!("{}{}{}", json!(model.requests()), ran.printed, all_bytes_in(files.path()));
    (ran, told)
}

pub fn code_at(key: &str, seconds_from_now: i64) -> String {
    let key = totp_rs::Secret::try_from_base32(key).unwrap();
    let time = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs().saturating_add_signed(seconds_from_now);
    totp_rs::Builder::new().with_secret(key).build_noncompliant().generate(time).to_string()
}

fn playwright(arguments: &[&str]) -> String {
    let mut command = Command::new("node");
    command
        .arg(root().join("host/tests/it/access/playwright.js"))
        .arg(relay::chromium_program());
    Ran::of(command.args(arguments)).ok().stdout
}

/// The text of a page, as Playwright sees it with this login.
pub fn in_playwright(login: &str, url: &str) -> String {
    playwright(&[login, url])
}
