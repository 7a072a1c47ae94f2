//! Reads an endpoint's errors. Providers agree on little, so every field is optional.

use bucle_core::text::clip;
use bucle_core::{Fix, Limit};
use reqwest::header::HeaderMap;
use serde_json::Value;
use std::time::{Duration, SystemTime};

#[derive(Debug, Default)]
pub struct EndpointError {
    pub status: u16,
    pub message: String,
    /// Other fields of the error that may name a refused parameter.
    pub detail: String,
    pub transient: bool,
    pub retry_after: Option<Duration>,
    pub fix: Option<Fix>,
}

impl EndpointError {
    pub fn permanent(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn transient(message: impl Into<String>) -> Self {
        Self { transient: true, ..Self::permanent(message) }
    }

    pub fn refusal(why: &str) -> Self {
        Self::permanent(format!("the model refused: {why}"))
    }

    pub fn not_a(expected: &str, body: &Value) -> Self {
        let message = format!("the reply is no {expected}: {}", clip(&body.to_string(), 2000));
        Self { fix: Some(Fix::CheckModelAddress), ..Self::transient(message) }
    }

    /// Whether the model takes no pictures at all, as opposed to this one.
    pub fn refuses_pictures(&self) -> bool {
        let complaint = format!("{} {}", self.message, self.detail).to_lowercase();
        let names = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        let is_lacking =
            names(&["mmproj", "not support", "n't support", "only supported", "no endpoints", "unknown variant"])
                || names(&["not a multimodal", "missing data required for image"]);
        let is_of_this_one = names(&["format", "too large", "too small", "size", "detail"]) && !names(&["variant"]);
        matches!(self.status, 400 | 404 | 415 | 422 | 500 | 501)
            && names(&["image", "vision", "multimodal", "multi-modal"])
            && is_lacking
            && !is_of_this_one
    }

    pub fn at(self, limit: Limit) -> Self {
        Self { fix: Some(Fix::RaiseLimit(limit)), ..self }
    }
}

fn fix_for(status: u16) -> Option<Fix> {
    match status {
        401 | 403 => Some(Fix::CheckModelKey),
        300..=399 | 404 | 405 => Some(Fix::CheckModelAddress),
        _ => None,
    }
}

/// The body, unless it or the status tells of an error.
pub fn check_status(status: u16, headers: &HeaderMap, bytes: &[u8]) -> Result<Value, EndpointError> {
    let text = String::from_utf8_lossy(bytes);
    let mut body: Value = serde_json::from_str(&bucle_core::net::mend_surrogates(&text)).unwrap_or_default();
    if body.is_array() {
        body = body.get(0).cloned().unwrap_or_default();
    }
    let choice = &body["choices"][0];
    let error = [&body["error"], &choice["error"]].into_iter().find(|error| !error.is_null());
    if error.is_some() || !(200..300).contains(&status) || choice["finish_reason"] == "error" {
        return Err(classify(status, headers, error.unwrap_or(&body), &text));
    }
    if !body.is_object() {
        return Err(EndpointError::transient(format!("the reply is no JSON object: {:?}", text.trim())));
    }
    Ok(body)
}

fn classify(http_status: u16, headers: &HeaderMap, error: &Value, whole: &str) -> EndpointError {
    const SPENT: &[&str] =
        &["insufficient_quota", "credit_balance_exhausted", "spend_limit_exceeded", "usage_limit_exceeded"];
    let number = |value: &Value| value.as_u64().or_else(|| value.as_str()?.parse().ok());
    let inner = number(&error["code"])
        .or(number(&error["http_status"]))
        .filter(|code| (400..600).contains(code));
    let status = if (200..300).contains(&http_status) { inner.map_or(502, |code| code as u16) } else { http_status };
    let said = error["message"].as_str().or(error.as_str()).unwrap_or(whole.trim());
    let labels = format!("{} {} {}", error["type"], error["code"], error["error_type"]);
    let has_any = |words: &[&str]| words.iter().any(|word| labels.contains(word));
    // Some endpoints give a rate limit the type of a bad request.
    let is_bad_request = status != 429 && has_any(&["invalid_", "authentication", "policy", "image_"]);
    // llama.cpp answers 500 for good when it was started without its vision file.
    let hopeless = has_any(SPENT) || is_bad_request || said.contains("mmproj");
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let stated = header("x-should-retry")
        .and_then(|flag| flag.parse().ok())
        .or(error["availability"]["retryable"].as_bool());
    let seconds = |seconds: f64| Duration::try_from_secs_f64(seconds).ok();
    let retry_after = (header("retry-after-ms").and_then(|ms| seconds(ms.parse::<f64>().ok()? / 1000.0)))
        .or_else(|| seconds(header("retry-after")?.parse().ok()?))
        .or_else(|| {
            httpdate::parse_http_date(header("retry-after")?)
                .ok()?
                .duration_since(SystemTime::now())
                .ok()
        })
        .or_else(|| seconds(error["availability"]["retry_after"].as_f64()?))
        .or_else(|| {
            let delay = error["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
            seconds(delay.strip_suffix('s')?.parse().ok()?)
        });
    EndpointError {
        status,
        message: format!("error {status}: {said}"),
        detail: format!("{labels} {} {}", error["param"], error["metadata"]["raw"]),
        transient: stated.unwrap_or(matches!(status, 408 | 409 | 429 | 500 | 502..) && !hopeless),
        retry_after,
        // Gemini answers 400 to a wrong key.
        fix: if said.contains("API key") { Some(Fix::CheckModelKey) } else { fix_for(status) },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_in(status: u16, error: Value) -> EndpointError {
        check_status(status, &HeaderMap::new(), serde_json::json!({"error": error}).to_string().as_bytes()).unwrap_err()
    }

    #[test]
    fn a_model_without_eyes_is_told_from_a_bad_picture() {
        for (status, message, has_no_eyes) in [
            (500, "image input is not supported - hint: you may need to provide the mmproj", true),
            (404, "No endpoints found that support image input", true),
            (400, "Invalid content type. image_url is only supported by certain models.", true),
            (400, "smol is not a multimodal model", true),
            (400, "Failed to deserialize: unknown variant `image_url`, expected `text`", true),
            (400, "This image format is not supported", false),
            (400, "temperature is not supported", false),
        ] {
            assert_eq!(error_in(status, message.into()).refuses_pictures(), has_no_eyes, "{message}");
        }
    }

    #[test]
    fn gemini_asks_for_its_wait_in_the_body() {
        let error = error_in(429, serde_json::json!({"details": [{"violations": []}, {"retryDelay": "6.5s"}]}));
        assert_eq!(error.retry_after, Some(Duration::from_millis(6500)));
    }

    #[test]
    fn tells_transient_faults_from_permanent_ones() {
        for (status, body, transient) in [
            (200, r#"{"error":{"code":502,"message":"upstream"}}"#, true),
            (200, r#"{"choices":[{"finish_reason":"error","error":{"code":400},"message":{"content":"{"}}]}"#, false),
            (200, r#"{"error":{"http_status":404,"availability":{"retryable":false}}}"#, false),
            (200, "  \n ", true),
            (200, r#"{"status":"failed","error":{"code":"server_error","message":"oops"}}"#, true),
            (200, r#"{"status":"failed","error":{"code":"invalid_image","message":"bad"}}"#, false),
            (200, r#"{"status":"failed","error":{"code":"misalignment_policy_violation"}}"#, false),
            (402, r#"{"type":"error","error":{"type":"billing_error","message":"pay"}}"#, false),
            (400, r#"[{"error":{"code":400,"message":"bad"}}]"#, false),
            (429, r#"{"error":{"code":"rate_limit_exceeded"}}"#, true),
            (429, r#"{"error":{"type":"invalid_request_error"}}"#, true),
            (429, r#"{"error":{"code":"project_spend_limit_exceeded"}}"#, false),
            (500, r#"{"error":{"message":"you may need to provide the mmproj"}}"#, false),
            (529, "<html>", true),
        ] {
            assert_eq!(
                check_status(status, &HeaderMap::new(), body.as_bytes()).unwrap_err().transient,
                transient,
                "{body}"
            );
        }
    }
}
