use crate::store;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

pub const MEDIA_TYPE: &str = "application/problem+json";

/// An error, as in RFC 9457.
#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct Problem {
    /// Always `about:blank`.
    #[serde(rename = "type")]
    kind: &'static str,
    title: &'static str,
    status: u16,
    /// The cause and, where there is one, the fix.
    detail: String,
    #[serde(skip)]
    retry_after: Option<u64>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl std::fmt::Display) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        let detail = bucle_core::text::clip(&format!("{detail:#}"), 2000);
        Self { kind: "about:blank", title, status: status.as_u16(), detail, retry_after: None }
    }

    /// Also for what belongs to another tenant.
    pub fn not_found(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no such {what}"))
    }

    pub fn invalid(detail: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub fn conflict(detail: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }

    /// Its detail, unless the same request may well work in a moment.
    pub fn lasting_cause(&self) -> Option<&str> {
        (self.status < 500 && self.retry_after.is_none_or(|seconds| seconds > 60)).then_some(&self.detail)
    }

    pub fn later(detail: impl std::fmt::Display, seconds: u64) -> Self {
        Self { retry_after: Some(seconds), ..Self::new(StatusCode::TOO_MANY_REQUESTS, detail) }
    }
}

/// The server's own faults. Their details may name its files, and go to the log alone.
impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        tracing::error!("a request failed: {error:#}");
        match store::is_disk_full(&error) {
            false if store::is_transient(&error) => {
                let why = "the server cannot reach its store just now; try again, with the same Idempotency-Key";
                Self { retry_after: Some(2), ..Self::new(StatusCode::SERVICE_UNAVAILABLE, why) }
            }
            true => Self::new(
                StatusCode::INSUFFICIENT_STORAGE,
                "the server's disk is full, so nothing was stored; tell its operator",
            ),
            false => Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed; its log says why"),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], axum::Json(&self)).into_response();
        response
            .headers_mut()
            .extend(self.retry_after.map(|seconds| (header::RETRY_AFTER, HeaderValue::from(seconds))));
        if status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
