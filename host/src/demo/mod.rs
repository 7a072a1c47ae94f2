//! A small quotes site to try Bucle on: paging, a login, forms and infinite scroll.

pub mod members;

use axum::extract::{Form, Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::{Router, routing::get};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{collections::HashMap, net::SocketAddr, sync::Arc};

const PER_PAGE: usize = 10;
/// The login page shows it: there is nothing behind it to protect.
const PASSWORD: &str = "open-sesame";
const COOKIE: &str = "demo-login=yes";

type Templates = State<Arc<minijinja::Environment<'static>>>;

/// Serves in the background until the process ends.
pub async fn serve(address: SocketAddr) -> anyhow::Result<SocketAddr> {
    let mut templates = minijinja::Environment::new();
    templates.add_template("site.html", include_str!("site.html"))?;
    let script = ([(header::CONTENT_TYPE, "text/javascript")], include_str!("scroll.js"));
    let site = Router::new()
        .route("/", get(async |templates, headers| page(templates, Path(1), headers).await))
        .route("/page/{number}/", get(page))
        .route(
            "/scroll",
            get(async |templates: Templates, headers: HeaderMap| {
                render(&templates, &headers, json!({"view": "scroll"}))
            }),
        )
        .route("/scroll.js", get(script))
        .route("/more", get(more))
        .route(
            "/login",
            get(async |templates: Templates, headers: HeaderMap| {
                render(&templates, &headers, json!({"view": "login"}))
            })
            .post(log_in),
        )
        .route("/suggest", get(suggest).post(suggested))
        .route("/members", get(members::list))
        .route("/members/add", get(members::form).post(members::add))
        .with_state(Arc::new(templates));
    let listener = tokio::net::TcpListener::bind(address).await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, site).into_future());
    Ok(address)
}

fn is_logged_in(headers: &HeaderMap) -> bool {
    headers
        .get(header::COOKIE)
        .and_then(|cookies| cookies.to_str().ok())
        .is_some_and(|cookies| cookies.contains(COOKIE))
}

fn render(templates: &Templates, headers: &HeaderMap, mut context: Value) -> Response {
    (context["logged_in"], context["password"]) = (is_logged_in(headers).into(), PASSWORD.into());
    let page = templates
        .get_template("site.html")
        .and_then(|site| site.render(minijinja::value::Serde(&context)));
    page.map(Html).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
}

fn listing(view: &str, number: usize) -> Value {
    let all: Vec<_> = include_str!("quotes.txt").lines().filter_map(|line| line.split_once('|')).collect();
    let shown = all.chunks(PER_PAGE).nth(number.wrapping_sub(1)).unwrap_or_default();
    json!({"view": view, "quotes": shown, "number": number, "has_next": number < all.len().div_ceil(PER_PAGE)})
}

async fn page(templates: Templates, Path(number): Path<usize>, headers: HeaderMap) -> Response {
    render(&templates, &headers, listing("page", number))
}

#[derive(Deserialize)]
struct More {
    page: usize,
}

async fn more(templates: Templates, Query(More { page }): Query<More>, headers: HeaderMap) -> Response {
    render(&templates, &headers, listing("cards", page))
}

async fn log_in(templates: Templates, headers: HeaderMap, Form(fields): Form<HashMap<String, String>>) -> Response {
    if fields.get("password").is_none_or(|password| password != PASSWORD) {
        return render(&templates, &headers, json!({"view": "login", "refused": true}));
    }
    ([(header::SET_COOKIE, format!("{COOKIE}; Path=/; HttpOnly"))], Redirect::to("/suggest")).into_response()
}

async fn suggest(templates: Templates, headers: HeaderMap) -> Response {
    match is_logged_in(&headers) {
        true => render(&templates, &headers, json!({"view": "suggest"})),
        false => Redirect::to("/login").into_response(),
    }
}

async fn suggested(templates: Templates, headers: HeaderMap, Form(fields): Form<HashMap<String, String>>) -> Response {
    render(
        &templates,
        &headers,
        json!({"view": if is_logged_in(&headers) { "thanks" } else { "login" }, "sent": fields}),
    )
}
