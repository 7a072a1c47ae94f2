//! The parts of network events that Bucle reads.
//!
//! The generated types for these hold dozens of enums that Chromium keeps adding to, and refuse an event over any new
//! value. Losing one of these would hide an HTTP error or leave a request hanging, so they have types of their own.

use base64::{Engine, engine::general_purpose::STANDARD};
use bucle_core::PageRequest;
use serde::Deserialize;
use std::collections::HashMap;
use std::time::SystemTime;

const MAX_BODY_FOR_POLICIES: usize = 256 << 10;
const MAX_BODY_FOR_RECEIPTS: usize = 4 << 20;
const MAX_HEADER: usize = 8 << 10;
/// Credentials, and what the browser adds to every request.
const UNTOLD_HEADERS: &[&str] =
    &["cookie", "authorization", "proxy-authorization", "user-agent", "upgrade-insecure-requests", "accept"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HttpRequest {
    pub url: String,
    pub method: String,
    pub post_data: String,
}

/// `Fetch.requestPaused`
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RequestPaused {
    pub request_id: String,
    pub frame_id: String,
    pub resource_type: String,
    pub network_id: String,
    pub request: PausedHttpRequest,
    /// The request whose answer redirected to this one.
    pub redirected_request_id: Option<String>,
    /// One of these two is set if it is the answer that is paused.
    pub response_status_code: Option<u16>,
    pub response_error_reason: Option<String>,
    pub response_status_text: Option<String>,
    response_headers: Vec<ResponseHeader>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseHeader {
    name: String,
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PausedHttpRequest {
    pub url: String,
    method: String,
    headers: HashMap<String, String>,
    has_post_data: bool,
    post_data_entries: Vec<BodyPart>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BodyPart {
    /// In base64; none for a file or a stream.
    bytes: Option<String>,
}

impl RequestPaused {
    pub fn is_answer(&self) -> bool {
        self.response_status_code.is_some() || self.response_error_reason.is_some()
    }

    pub fn may_write_or_navigate(&self) -> bool {
        self.resource_type == "Document" || !matches!(&*self.request.method, "GET" | "HEAD" | "OPTIONS")
    }

    pub fn response_headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.response_headers.iter().map(|header| (header.name.as_str(), header.value.as_str()))
    }

    pub fn response_header(&self, wanted: &str) -> Option<&str> {
        let found = self.response_headers.iter().find(|header| header.name.eq_ignore_ascii_case(wanted));
        found.map(|header| header.value.as_str())
    }

    pub fn for_policies(&self) -> PageRequest {
        self.with_body_up_to(MAX_BODY_FOR_POLICIES)
    }

    pub fn for_receipts(&self) -> PageRequest {
        self.with_body_up_to(MAX_BODY_FOR_RECEIPTS)
    }

    fn with_body_up_to(&self, most: usize) -> PageRequest {
        let PausedHttpRequest { url, method, headers, has_post_data, post_data_entries: parts } = &self.request;
        let mut body = Vec::new();
        let mut is_body_whole = !has_post_data || !parts.is_empty();
        for part in parts {
            match part.bytes.as_ref().map(|base64| STANDARD.decode(base64)) {
                Some(Ok(bytes)) if body.len() <= most => body.extend(bytes),
                _ => is_body_whole = false,
            }
        }
        is_body_whole &= body.len() <= most;
        body.truncate(most);
        let is_told = |(name, value): &(String, String)| {
            !UNTOLD_HEADERS.contains(&name.as_str()) && !name.starts_with("sec-") && value.len() <= MAX_HEADER
        };
        let headers = headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), value.clone()));
        PageRequest {
            method: method.to_ascii_uppercase(),
            url: url.clone(),
            resource_type: self.resource_type.to_ascii_lowercase(),
            headers: headers.filter(is_told).collect(),
            body: String::from_utf8_lossy(&body).into_owned(),
            is_body_whole,
            ..PageRequest::default()
        }
    }
}

/// `Network.requestWillBeSent`
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RequestSent {
    pub request_id: String,
    pub frame_id: String,
    pub loader_id: String,
    #[serde(rename = "type")]
    pub resource_type: String,
    pub request: HttpRequest,
    #[serde(rename = "documentURL")]
    pub document_url: String,
    pub initiator: Initiator,
    pub redirect_response: Option<HttpResponse>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Initiator {
    pub stack: CallStack,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CallStack {
    pub call_frames: Vec<CallSite>,
}

#[derive(Default, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CallSite {
    line_number: i64,
    column_number: i64,
}

/// `Network.responseReceived`
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResponseReceived {
    pub request_id: String,
    pub frame_id: String,
    #[serde(rename = "type")]
    pub resource_type: String,
    pub response: HttpResponse,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HttpResponse {
    pub url: String,
    pub status: u16,
    pub mime_type: String,
    headers: HashMap<String, serde_json::Value>,
}

impl HttpResponse {
    pub fn header(&self, wanted: &str) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
        value.as_str()
    }

    fn cache_rules(&self) -> Vec<String> {
        let rules = self.header("cache-control").unwrap_or_default().split([',', '\n']);
        rules.map(|rule| rule.trim().to_lowercase()).collect()
    }

    /// Whether the browser's cache may give it out again where the site would answer otherwise.
    pub fn may_be_reused(&self) -> bool {
        let rules = self.cache_rules();
        let has = |wanted: &str| rules.iter().any(|rule| rule.starts_with(wanted));
        let is_ahead = |date| httpdate::parse_http_date(date).is_ok_and(|date| date.elapsed().is_err());
        let is_dated = self.header("last-modified").is_some();
        let is_fresh = match (rules.iter().find_map(|rule| rule.strip_prefix("max-age=")), self.header("expires")) {
            (Some(seconds), _) => seconds != "0",
            (None, Some(date)) => is_ahead(date),
            (None, None) => is_dated || matches!(self.status, 300 | 301 | 308 | 410),
        };
        // Asked only whether it has changed since that date, a site says no of any older record.
        let is_checked_by_date = is_dated && self.header("etag").is_none();
        !has("no-store") && (is_checked_by_date || !has("no-cache") && (is_fresh || has("stale-while-revalidate")))
    }

    /// The renderer's own cache does not see cookies, and so cannot heed that.
    pub fn varies_by_cookie(&self) -> bool {
        self.header("vary").is_some_and(|names| names.to_lowercase().contains("cookie"))
    }

    pub fn is_private(&self) -> bool {
        self.cache_rules().iter().any(|rule| rule == "private")
    }

    /// In seconds.
    pub fn retry_after(&self) -> Option<f64> {
        let stated = self.header("retry-after")?.trim();
        let until = || {
            Some(
                httpdate::parse_http_date(stated)
                    .ok()?
                    .duration_since(SystemTime::now())
                    .unwrap_or_default()
                    .as_secs_f64(),
            )
        };
        stated.parse().ok().filter(|seconds: &f64| seconds.is_finite()).or_else(until)
    }
}

/// `Network.loadingFinished`, and with an error `Network.loadingFailed`
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RequestEnded {
    pub request_id: String,
    #[serde(rename = "type")]
    pub resource_type: String,
    pub error_text: Option<String>,
}

/// `Network.webSocketCreated`, `Network.webSocketClosed` and `Network.webSocketFrameSent`
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SocketEvent {
    pub request_id: String,
    pub url: String,
    pub response: SocketFrame,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SocketFrame {
    pub payload_data: String,
}

/// `Fetch.authRequired`
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AuthRequired {
    pub request_id: String,
    pub auth_challenge: Challenge,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Challenge {
    pub source: String,
    pub origin: String,
}
