//! What an address says that a request is for.

const READING: &[&str] = &[
    "search",
    "query",
    "find",
    "lookup",
    "autocomplete",
    "suggest",
    "suggestions",
    "preview",
    "validate",
    "filter",
    "count",
    "read",
    "get",
    "fetch",
    "onchange",
];
const WRITING: &[&str] = &[
    "save", "saved", "create", "add", "new", "update", "edit", "write", "set", "delete", "remove", "mark", "send",
    "submit", "replace", "or",
];
const REPORTING: &[&str] = &[
    "stats",
    "statistics",
    "analytics",
    "collect",
    "telemetry",
    "metrics",
    "beacon",
    "ping",
    "heartbeat",
    "keepalive",
];
const SIGNING_IN: &[&str] = &["login", "logon", "signin", "session", "sessions", "auth", "authenticate", "token"];

/// The words of the last part of the call's name, or else of the path. `searchRead` has two, and so has `on_change`.
fn last_words(path: &str, operation: &str) -> Vec<String> {
    let last = match operation {
        "" => path.trim_end_matches('/').rsplit('/').next().and_then(|last| last.split('.').next()),
        _ => operation.rsplit(['.', '/', ':']).next(),
    };
    let mut spaced = String::new();
    for letter in last.unwrap_or_default().chars() {
        spaced.extend((letter.is_uppercase() && spaced.ends_with(char::is_lowercase)).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
    }
    let spaced = spaced.to_lowercase().replace("on change", "onchange").replace("sign in", "signin");
    spaced.split_whitespace().map(Into::into).collect()
}

fn has_any(words: &[String], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(&word.as_str()))
}

/// A search, a preview or a check. `read` alone may also mark a message as read, unless a call is named so.
pub fn says_reading(path: &str, operation: &str) -> bool {
    let words = last_words(path, operation);
    let is_unclear = operation.is_empty() && has_any(&words, &["read", "validate", "count"]);
    has_any(&words, READING) && !has_any(&words, WRITING) && !is_unclear
}

pub fn says_reporting(path: &str, operation: &str) -> bool {
    has_any(&last_words(path, operation), REPORTING)
}

pub fn says_signing_in(path: &str, operation: &str) -> bool {
    has_any(&last_words(path, operation), SIGNING_IN) || has_any(&last_words(path, ""), SIGNING_IN)
}
