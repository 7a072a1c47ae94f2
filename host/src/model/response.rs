//! Reads an endpoint's answer. Providers agree on little, so every field is optional.

use crate::domain::{Fix, Limit, Prompt, Usage};
use reqwest::header::HeaderMap;
use serde_json::Value;
use std::time::{Duration, SystemTime};

#[derive(Debug)]
pub struct Completion {
    pub text: String,
    pub truncated: bool,
    reported: Value,
}

impl Completion {
    /// Tokens that the endpoint does not report are estimated, so that a cap on them still holds.
    pub fn usage(&self, prompt: &Prompt, prices: Option<(f64, f64)>) -> Usage {
        const BYTES_PER_TOKEN: usize = 3;
        const TOKENS_PER_IMAGE: usize = 1500;
        let count = |field: &str| self.reported[field].as_f64().filter(|count| *count >= 0.0).map(|count| count as u64);
        let estimate = || prompt.transcript().len() / BYTES_PER_TOKEN + prompt.shots().count() * TOKENS_PER_IMAGE;
        let input_tokens = count("prompt_tokens").unwrap_or_else(|| estimate() as u64);
        let output_tokens = count("completion_tokens").unwrap_or((self.text.len() / BYTES_PER_TOKEN) as u64);
        // Some endpoints count reasoning in the total only.
        let output_tokens = output_tokens.max(count("total_tokens").unwrap_or(0).saturating_sub(input_tokens));
        // With the user's own provider key, `cost` is only the gateway's fee.
        let upstream = self.reported["cost_details"]["upstream_inference_cost"].as_f64();
        let upstream = upstream.filter(|_| self.reported["is_byok"] == true).unwrap_or(0.0);
        let reported = self.reported["cost"]
            .as_f64()
            .map(|cost| cost + upstream)
            .filter(|cost| (0.0..1e9).contains(cost));
        let priced = prices.map(|(input, output)| (input * input_tokens as f64 + output * output_tokens as f64) / 1e6);
        Usage { model_calls: 1, input_tokens, output_tokens, cost_usd: reported.or(priced) }
    }
}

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

pub fn read(status: u16, headers: &HeaderMap, bytes: &[u8]) -> Result<Completion, EndpointError> {
    let text = String::from_utf8_lossy(bytes);
    let mut body: Value = serde_json::from_str(&crate::net::mend_surrogates(&text)).unwrap_or_default();
    if body.is_array() {
        body = body.get(0).cloned().unwrap_or_default();
    }
    let choice = &body["choices"][0];
    let error = [&body["error"], &choice["error"]].into_iter().find(|error| !error.is_null());
    if error.is_some() || !(200..300).contains(&status) || choice["finish_reason"] == "error" {
        return Err(classify(status, headers, error.unwrap_or(&body), &text));
    }
    if !choice.is_object() {
        return Err(EndpointError::transient(format!("the reply is no chat completion: {:?}", text.trim())));
    }
    let message = &choice["message"];
    let is_text = |part: &&Value| part["type"].is_null() || part["type"] == "text";
    let text = match &message["content"] {
        Value::Array(parts) => parts.iter().filter(is_text).filter_map(|part| part["text"].as_str()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    let refusal = message["refusal"].as_str().filter(|refusal| !refusal.is_empty());
    match refusal.or((choice["finish_reason"] == "content_filter").then_some("its content filter objected")) {
        Some(why) if text.trim().is_empty() => Err(EndpointError::permanent(format!("the model refused: {why}"))),
        _ => Ok(Completion { text, truncated: choice["finish_reason"] == "length", reported: body["usage"].clone() }),
    }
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
    // llama.cpp answers 500 for good when it was started without its vision file.
    let hopeless = SPENT
        .iter()
        .chain(&["invalid_request", "authentication"])
        .any(|label| labels.contains(label));
    let hopeless = hopeless || said.contains("mmproj");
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
        .or_else(|| seconds(error["availability"]["retry_after"].as_f64()?));
    EndpointError {
        status,
        message: format!("error {status}: {said}"),
        detail: format!("{labels} {} {}", error["param"], error["metadata"]["raw"]),
        transient: stated.unwrap_or(matches!(status, 408 | 409 | 429 | 500 | 502..) && !hopeless),
        retry_after,
        fix: fix_for(status),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_transient_faults_from_permanent_ones() {
        for (status, body, transient) in [
            (200, r#"{"error":{"code":502,"message":"upstream"}}"#, true),
            (200, r#"{"choices":[{"finish_reason":"error","error":{"code":400},"message":{"content":"{"}}]}"#, false),
            (200, r#"{"error":{"http_status":404,"availability":{"retryable":false}}}"#, false),
            (200, "  \n ", true),
            (200, r#"{"choices":[{"message":{"content":null,"refusal":"no"}}]}"#, false),
            (400, r#"[{"error":{"code":400,"message":"bad"}}]"#, false),
            (429, r#"{"error":{"code":"rate_limit_exceeded"}}"#, true),
            (429, r#"{"error":{"code":"project_spend_limit_exceeded"}}"#, false),
            (500, r#"{"error":{"message":"you may need to provide the mmproj"}}"#, false),
            (529, "<html>", true),
        ] {
            assert_eq!(read(status, &HeaderMap::new(), body.as_bytes()).unwrap_err().transient, transient, "{body}");
        }
    }

    #[test]
    fn unreported_usage_is_estimated_and_priced() {
        let completion = read(200, &HeaderMap::new(), br#"{"choices":[{"message":{"content":"abcdef"}}]}"#).unwrap();
        let prompt = Prompt { instructions: "x".repeat(300), ..Prompt::default() };
        let usage = completion.usage(&prompt, Some((1.0, 50.0)));
        assert_eq!((usage.input_tokens, usage.output_tokens, usage.cost_usd), (100, 2, Some(0.0002)));
        assert_eq!(completion.usage(&prompt, None).cost_usd, None);
    }
}
