//! The console's sign-in: a token is traded for a cookie that no script can read, and no other page can use.

use super::extract::bearer;
use super::{ApiResult, Shared, problem::Problem};
use crate::store::Tenant;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, header, request::Parts};
use axum::response::IntoResponse;

const PREFIX: &str = "bucle_session=";
/// With no `Path`, it goes to the API alone, wherever a proxy has put that.
const ATTRIBUTES: &str = "HttpOnly; SameSite=Strict";

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub fn session_key(headers: &HeaderMap) -> Option<&str> {
    let lines = headers.get_all(header::COOKIE).into_iter().filter_map(|line| line.to_str().ok());
    lines
        .flat_map(|line| line.split(';'))
        .find_map(|cookie| cookie.trim().strip_prefix(PREFIX))
}

/// `SameSite` still lets a page on another port or subdomain send the cookie.
pub fn check_is_own_page(Parts { method, headers, .. }: &Parts) -> ApiResult<()> {
    let is_plain_read = method == Method::GET && !headers.contains_key(header::UPGRADE);
    let is_own = match (text(headers, "sec-fetch-site"), text(headers, "origin")) {
        (Some(site), _) => site == "same-origin" || site == "none" && is_plain_read,
        // Browsers send the first header only over HTTPS and to localhost.
        (None, Some(origin)) => origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(headers, "host")),
        (None, None) => is_plain_read,
    };
    let why = "only the console's own page can use its cookie; a proxy has to pass the Host header on";
    is_own.then_some(()).ok_or_else(|| Problem::new(StatusCode::FORBIDDEN, why))
}

/// Trades your token for a cookie, for a browser. It lasts for a week at most, and ends when the token is rotated.
#[utoipa::path(post, path = "/v1/session", responses((status = 204, description = "The cookie is set")))]
pub async fn sign_in(State(server): Shared, tenant: Tenant, headers: HeaderMap) -> ApiResult<impl IntoResponse> {
    if bearer(&headers).is_none() {
        return Err(Problem::new(StatusCode::UNAUTHORIZED, "a cookie cannot renew itself; send the token"));
    }
    let key = server.store.write(tenant.id, move |db| db.open_session(&tenant)).await?;
    let is_secure = text(&headers, "origin").is_some_and(|origin| origin.starts_with("https:"));
    let cookie = format!("{PREFIX}{key}; {ATTRIBUTES}{}", if is_secure { "; Secure" } else { "" });
    Ok((StatusCode::NO_CONTENT, [(header::SET_COOKIE, cookie)]))
}

/// Ends the session of the cookie that comes with the request.
#[utoipa::path(delete, path = "/v1/session", responses((status = 204, description = "The cookie no longer works")))]
pub async fn sign_out(State(server): Shared, tenant: Tenant, headers: HeaderMap) -> ApiResult<impl IntoResponse> {
    let key = session_key(&headers).unwrap_or_default().to_owned();
    server.store.write(tenant.id, move |db| db.close_session(&key)).await?;
    Ok((StatusCode::NO_CONTENT, [(header::SET_COOKIE, format!("{PREFIX}; {ATTRIBUTES}; Max-Age=0"))]))
}
