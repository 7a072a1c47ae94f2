//! Takes the page's own tokens and passwords out of a request, before it is recorded or shown.
//!
//! Bucle cannot know them as it knows a secret. So a trace keeps a request's shape and names, and only those values that
//! are known to be harmless.

use bucle_core::{HIDDEN, Masker, PageRequest, WriteDetails};
use serde_json::Value;
use url::form_urlencoded;

/// Parts of names whose values are credentials.
const CREDENTIAL_NAMES: &[&str] = &[
    "token",
    "secret",
    "pass",
    "pwd",
    "auth",
    "key",
    "session",
    "csrf",
    "xsrf",
    "nonce",
    "signature",
    "credential",
    "cookie",
    "jwt",
    "bearer",
    "assertion",
    "verifier",
    "ticket",
    "otp",
];
/// Whole words of such names, which would be found inside too many others.
const CREDENTIAL_WORDS: &[&str] = &["pw", "pin", "sid", "sig", "code", "cvv", "cvc", "card"];
/// These say what kind of request it is.
const DESCRIPTIVE_NAMES: &[&str] = &[
    "content-type",
    "content-length",
    "accept-language",
    "origin",
    "x-requested-with",
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
    "_method",
    "method",
    "action",
    "operationname",
];
const SHORTEST_TOKEN: usize = 20;
/// A longer number may be a one-time code, or a card's.
const MAX_DIGITS: usize = 5;
const MAX_CREDENTIALS: usize = 100;
const MAX_CREDENTIAL_SIZE: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    /// It is stored and passed on, so it gets only what is known to be harmless.
    Trace,
    /// A person who decides on the request, and sees all but what looks like a credential.
    Approver,
}

pub struct Redactor<'a> {
    audience: Audience,
    /// What the run's actions have typed, chosen or opened. A trace holds that already.
    entered: &'a [String],
    credentials: Vec<String>,
}

pub(super) fn is_credential_name(name: &str) -> bool {
    let lower = name.to_lowercase();
    CREDENTIAL_NAMES.iter().any(|part| lower.contains(part))
        || lower
            .split(|letter: char| !letter.is_alphabetic())
            .any(|word| CREDENTIAL_WORDS.contains(&word))
}

pub(super) fn has_token(text: &str) -> bool {
    let is_mixed = |word: &str| word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic);
    let mut words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_+=".contains(letter));
    words.any(|word| word.len() >= SHORTEST_TOKEN && is_mixed(word))
}

fn is_plain_value(value: &str) -> bool {
    let whole_part = value.trim_start_matches('-').split('.').next().unwrap_or_default();
    let is_amount = value.parse::<f64>().is_ok() && whole_part.len() <= MAX_DIGITS && value.len() <= 2 * MAX_DIGITS;
    is_amount || ["true", "false", "on", "off", "yes", "no"].contains(&value)
}

fn is_graphql(text: &str) -> bool {
    let first = text
        .lines()
        .map(str::trim)
        .find(|line| !line.is_empty() && !line.starts_with('#'))
        .unwrap_or_default();
    text.contains('{')
        && ["{", "query", "mutation", "subscription", "fragment"]
            .iter()
            .any(|word| first.starts_with(word))
}

/// Finds the credentials of a request in what a policy says about it.
pub fn credential_masker(request: &PageRequest, entered: &[String]) -> Masker {
    let mut redactor = Redactor::new(Audience::Approver, entered);
    redactor.request(request);
    Masker::new(redactor.credentials.iter().map(String::as_str))
}

impl<'a> Redactor<'a> {
    pub fn new(audience: Audience, entered: &'a [String]) -> Self {
        Self { audience, entered, credentials: Vec::new() }
    }

    pub fn request(&mut self, request: &PageRequest) -> PageRequest {
        let mut header = |name: &str, value: &str| match name {
            "referer" => self.url(value),
            // A multipart boundary looks like a token.
            "content-type" => value.into(),
            _ => self.value(name, value),
        };
        let headers = request.headers.iter().map(|(name, value)| (name.clone(), header(name, value))).collect();
        let content_type = request.headers.get("content-type").map_or("", String::as_str);
        PageRequest {
            url: self.url(&request.url),
            headers,
            body: if request.is_download() { request.body.clone() } else { self.body(content_type, &request.body) },
            details: request.details.clone().map(|details| self.details(details)),
            ..request.clone()
        }
    }

    fn details(&mut self, mut details: WriteDetails) -> WriteDetails {
        for field in details.fields.iter_mut().flatten() {
            // All that is inside `credentials` is one.
            let last = field.name.rsplit('.').next().filter(|_| !is_credential_name(&field.name));
            field.value = self.value(last.unwrap_or(&field.name), &field.value);
        }
        details
            .fields
            .iter_mut()
            .for_each(|fields| fields.retain(|field| !has_token(&field.name)));
        details
    }

    fn url(&mut self, url: &str) -> String {
        let url = super::without_userinfo(url);
        match url.split_once('?') {
            Some((place, query)) => format!("{place}?{}", self.form(query)),
            None => url,
        }
    }

    fn body(&mut self, content_type: &str, body: &str) -> String {
        let boundary = content_type.split_once("boundary=").map(|(_, boundary)| boundary.trim_matches('"'));
        // Scripts often state another type than they send.
        let is_form = body.trim_end_matches('=').contains('=') && !body.contains([' ', '\n', '"', '<']);
        match boundary.filter(|boundary| !boundary.is_empty()) {
            Some(boundary) => self.multipart(&format!("--{boundary}"), body),
            None if is_form || content_type.contains("urlencoded") && !body.starts_with(['{', '[']) => self.form(body),
            None => self.value("query", body),
        }
    }

    /// A field that is kept stays as it was encoded.
    fn form(&mut self, encoded: &str) -> String {
        let mut redact = |field: &str| {
            let (name, value) = form_urlencoded::parse(field.as_bytes()).next().unwrap_or_default();
            match field.split_once('=') {
                _ if self.is_entered(field) => field.to_owned(),
                Some((encoded_name, _)) if !has_token(&name) => match self.value(&name, &value) {
                    kept if kept == value => field.to_owned(),
                    hidden if hidden == HIDDEN => format!("{encoded_name}={HIDDEN}"),
                    changed => format!(
                        "{encoded_name}={}",
                        String::from_iter(form_urlencoded::byte_serialize(changed.as_bytes()))
                    ),
                },
                _ => self.value("", field),
            }
        };
        encoded.split('&').map(&mut redact).collect::<Vec<_>>().join("&")
    }

    fn multipart(&mut self, boundary: &str, body: &str) -> String {
        let mut redact = |part: &str| match part.split_once("\r\n\r\n") {
            Some((headers, value)) if headers.to_lowercase().contains("content-disposition") => {
                let name = headers.split_once("name=\"").and_then(|(_, rest)| rest.split('"').next());
                format!("{headers}\r\n\r\n{}\r\n", self.value(name.unwrap_or_default(), value.trim_end_matches("\r\n")))
            }
            _ if matches!(part.trim(), "" | "--") => part.into(),
            _ => self.value("", part),
        };
        body.split(boundary).map(&mut redact).collect::<Vec<_>>().join(boundary)
    }

    /// serde_json limits the depth of what it parses, and each further layer of JSON in a string doubles its escapes.
    fn json(&mut self, name: &str, value: &mut Value) {
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(name, item)),
            Value::Object(fields) => {
                fields.retain(|key, _| !has_token(key));
                for (key, field) in fields {
                    // All that is inside `credentials` is one.
                    self.json(if is_credential_name(name) { name } else { key }, field);
                }
            }
            Value::String(text) => *text = self.value(name, text),
            Value::Number(number) if self.value(name, &number.to_string()) == HIDDEN => *value = HIDDEN.into(),
            Value::Number(_) => {}
        }
    }

    /// A policy reads the operation. Values can stand in its string literals.
    fn graphql(&mut self, document: &str) -> String {
        let mut argument = String::new();
        let unescaped = document.replace("\\\\", "\\u005c").replace("\\\"", "\\u0022");
        let mut redact = |(index, piece): (usize, &str)| {
            if index % 2 == 1 {
                return self.value(&argument, piece);
            }
            let mut words = piece.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_');
            if let Some(word) = words.find(|word| !word.is_empty()) {
                argument = word.into();
            }
            // Broken JSON can pass for GraphQL, and then has its values outside the quotes.
            if has_token(piece) { HIDDEN.into() } else { piece.to_owned() }
        };
        unescaped.split('"').enumerate().map(&mut redact).collect::<Vec<_>>().join("\"")
    }

    fn is_entered(&self, value: &str) -> bool {
        let value = value.trim().replace("\r\n", "\n");
        value.is_empty() || self.entered.iter().any(|text| text.contains(&value))
    }

    fn value(&mut self, name: &str, value: &str) -> String {
        if value == HIDDEN || self.is_entered(value) {
            return value.into();
        }
        if let Ok(parsed @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(value) {
            let mut redacted = parsed.clone();
            self.json(name, &mut redacted);
            // A repeated key would hide its first value from the comparison, so the text is written anew.
            return if redacted == parsed && parsed.to_string().len() == value.len() {
                value.into()
            } else {
                redacted.to_string()
            };
        }
        if name == "query" && is_graphql(value) && !value.starts_with("{\"") {
            return self.graphql(value);
        }
        if is_credential_name(name) || has_token(value) {
            if self.credentials.len() < MAX_CREDENTIALS && value.len() <= MAX_CREDENTIAL_SIZE {
                self.credentials.push(value.into());
            }
            return HIDDEN.into();
        }
        let is_harmless = is_plain_value(value) || DESCRIPTIVE_NAMES.contains(&name.to_lowercase().as_str());
        if is_harmless || self.audience == Audience::Approver { value.into() } else { HIDDEN.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body_for(audience: Audience, content_type: &str, body: &str) -> String {
        let headers = [("content-type".into(), content_type.into())].into();
        let request = PageRequest { headers, body: body.into(), ..PageRequest::default() };
        Redactor::new(audience, &["Acme Ltd".into()]).request(&request).body
    }

    #[test]
    fn a_trace_keeps_names_amounts_and_what_the_run_entered() {
        let part = |name, value| format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n");
        let multipart = |value| format!("{}{}--b--\r\n", part("name", "Acme Ltd"), part("p", value));
        let cases = [
            (
                "",
                "name=Acme+Ltd&p=hunter2&sum=12.50&_method=DELETE",
                "name=Acme+Ltd&p=[hidden]&sum=12.50&_method=DELETE",
            ),
            (
                "",
                r#"{"a":["Acme Ltd","hunter2",7,true],"pin":1234}"#,
                r#"{"a":["Acme Ltd","[hidden]",7,true],"pin":"[hidden]"}"#,
            ),
            ("", r#"{"a":"hunter2","a":1}"#, r#"{"a":1}"#),
            ("", r#"{"a":"hunter2", "cut"#, "[hidden]"),
            ("", "d=%7B%22t%22%3A%22hunter2%22%7D", "d=%7B%22t%22%3A%22%5Bhidden%5D%22%7D"),
            ("", r#"{"query":"mutation { a(b: \"hunter2\") }"}"#, r#"{"query":"mutation { a(b: \"[hidden]\") }"}"#),
            ("text/xml", "<login>hunter2</login>", "[hidden]"),
            ("text/plain", "aHVudGVyMg==", "[hidden]"),
            ("multipart/form-data; boundary=b", &multipart("hunter2"), &multipart(HIDDEN)),
        ];
        for (content_type, body, expected) in cases {
            assert_eq!(body_for(Audience::Trace, content_type, body), expected);
        }
    }

    #[test]
    fn an_approver_sees_all_but_credentials() {
        let body = "item=Gold+lamp&csrf=abc&x=a1b2c3d4e5f6a1b2c3d4e5f6&token=Acme+Ltd";
        assert_eq!(body_for(Audience::Approver, "", body), "item=Gold+lamp&csrf=[hidden]&x=[hidden]&token=Acme+Ltd");
    }

    proptest::proptest! {
        #[test]
        fn no_body_keeps_a_token(before in r#"[a{}\[\]:,=&" \\é]{0,12}"#, after in r#"[a{}\[\]:,=&" \\é]{0,12}"#) {
            const TOKEN: &str = "q7Zr81LmXa93kd02PpWv5T";
            let redacted = body_for(Audience::Trace, "", &format!("{before}\"{TOKEN}\"{after}"));
            proptest::prop_assert!(!redacted.contains(TOKEN), "{redacted}");
        }
    }
}
