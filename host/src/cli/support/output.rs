//! Printing. Foreign text is made harmless first, and a closed pipe is no reason to crash.

use crate::domain::{Outcome, Status};
use crate::text::{is_unprintable, printable};
use serde::Serialize;
use serde_json::Value;
use std::{fmt::Display, io::Write};

/// A line of the result, on standard output.
pub fn say(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{}", printable(&text.to_string()));
}

/// A line for the person watching, on standard error.
pub fn note(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{}", printable(&text.to_string()));
}

/// JSON that is safe on a terminal and loses nothing: what JSON leaves unescaped is escaped too.
pub fn json_line(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).unwrap_or_default();
    if !json.contains(is_unprintable) {
        return json;
    }
    json.chars()
        .map(|letter| if is_unprintable(letter) { format!("\\u{:04x}", u32::from(letter)) } else { letter.into() })
        .collect()
}

/// Prints a run's result and returns its exit status. `records` are those that had no file to go to.
pub fn finish(outcome: &Outcome, records: Option<Vec<Value>>, as_json: bool) -> u8 {
    if as_json {
        let mut result = serde_json::to_value(outcome).unwrap_or_default();
        records
            .filter(|records| !records.is_empty())
            .into_iter()
            .for_each(|records| result["records"] = records.into());
        say(json_line(&result));
    } else if outcome.status == Status::Failed && outcome.steps == 0 {
        note(format!("error: {}", outcome.message));
    } else {
        say(summary(outcome));
    }
    outcome.code.exit_status()
}

pub fn summary(outcome: &Outcome) -> String {
    let plural = if outcome.steps == 1 { "" } else { "s" };
    let code = if outcome.status == Status::Done { String::new() } else { format!(" ({})", outcome.code) };
    let mut lines = vec![format!("{}{code} after {} step{plural}", outcome.status, outcome.steps)];
    lines.extend((!outcome.message.is_empty()).then(|| outcome.message.clone()));
    lines.extend((!outcome.output.is_null()).then(|| format!("output: {}", json_line(&outcome.output))));
    if outcome.usage.model_calls > 0 {
        let cost = outcome.usage.cost_usd.map(|cost| format!(", ${cost}")).unwrap_or_default();
        lines.push(format!("model: {} calls, {} tokens{cost}", outcome.usage.model_calls, outcome.usage.tokens()));
    }
    if outcome.network_guard.as_deref() == Some("interception") {
        lines.push("network: guarded by interception alone, which WebSockets, WebRTC and prefetches get past".into());
    }
    lines.extend(outcome.final_url.as_ref().map(|url| format!("final URL: {url}")));
    lines.join("\n")
}
