//! Printing. Foreign text is made harmless first, and a result that cannot be printed is no success.

use bucle_core::text::{is_unprintable, one_line, printable};
use bucle_core::{Code, Outcome, Receipt, RefusedOutflow, Status, Wrote};
use serde::Serialize;
use serde_json::Value;
use std::fmt::Display;
use std::io::{self, Write};

const WRITES_SHOWN: usize = 10;

#[derive(Debug, thiserror::Error)]
#[error("cannot write to standard output: {0}")]
pub struct OutputLost(pub io::Error);

/// A line of the result, on standard output.
pub fn say(text: impl Display) -> Result<(), OutputLost> {
    let line = printable(&text.to_string()) + "\n";
    io::stdout().write_all(line.as_bytes()).map_err(OutputLost)
}

/// A line for the person watching, on standard error. Nothing depends on its arriving.
pub fn note(text: impl Display) {
    let line = printable(&text.to_string()) + "\n";
    let _ = io::stderr().write_all(line.as_bytes());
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
pub fn finish(outcome: &Outcome, records: Vec<Value>, as_json: bool) -> u8 {
    let printed = if as_json {
        let mut result = serde_json::to_value(outcome).unwrap_or_default();
        if !records.is_empty() {
            result["records"] = records.into();
        }
        say(json_line(&result))
    } else {
        print_summary(outcome)
    };
    match printed {
        Ok(()) => outcome.code.exit_status(),
        Err(lost) => {
            note(format!("error: {lost}\n{}", summary(outcome)));
            Code::Interrupted.exit_status()
        }
    }
}

/// A run that could not start gets an error, as any command would.
pub fn print_summary(outcome: &Outcome) -> Result<(), OutputLost> {
    if outcome.status == Status::Failed && outcome.steps == 0 {
        note(format!("error: {}", outcome.message));
        return Ok(());
    }
    say(summary(outcome))
}

/// What a rehearsal would have sent, as the end of a sentence.
pub fn held_values(outcome: &Outcome) -> String {
    let held = outcome
        .writes
        .last()
        .filter(|write| outcome.code == Code::Rehearsed && !write.carries.is_empty());
    let listed =
        |write: &Receipt| Vec::from_iter(write.carries.iter().map(|(field, value)| format!("{field} = {value:?}")));
    held.map(|write| format!(", with {}", listed(write).join(", "))).unwrap_or_default()
}

fn summary(outcome: &Outcome) -> String {
    let plural = if outcome.steps == 1 { "" } else { "s" };
    let code = if outcome.status == Status::Done { String::new() } else { format!(" ({})", outcome.code) };
    let mut lines = vec![format!("{}{code} after {} step{plural}", outcome.status, outcome.steps)];
    lines.extend(
        (!outcome.message.is_empty()).then(|| outcome.message.clone() + &one_line(&held_values(outcome), 4000)),
    );
    lines.extend((!outcome.output.is_null()).then(|| format!("output: {}", json_line(&outcome.output))));
    lines.extend(outcome.verified.then(|| "the goal checked this against the page once more".into()));
    if !outcome.writes.is_empty() || outcome.wrote != Wrote::No {
        lines.push(format!("wrote: {}", outcome.wrote));
    }
    let latest_writes = &outcome.writes[outcome.writes.len().saturating_sub(WRITES_SHOWN)..];
    lines.extend(
        latest_writes
            .iter()
            .map(|write| one_line(&format!("  step {}: {write}", write.step), 1000)),
    );
    lines.extend(outcome.downloads.iter().map(|file| format!("downloaded: {}", file.path)));
    for RefusedOutflow { what, why, times, .. } in &outcome.refused {
        let often = if *times > 1 { format!(", {times} times") } else { String::new() };
        lines.push(one_line(&format!("refused: {what}{often} ({why})"), 1000));
    }
    if let Some(recipe) = &outcome.recipe {
        let saved = if recipe.saved { ", and it was saved anew" } else { "" };
        lines.push(format!("recipe: {} of the steps came from it{saved}", recipe.steps));
    }
    if outcome.usage.model_calls > 0 {
        let cost = outcome.usage.cost_usd.map(|cost| format!(", ${cost}")).unwrap_or_default();
        lines.push(format!("model: {} calls, {} tokens{cost}", outcome.usage.model_calls, outcome.usage.tokens()));
    }
    if outcome.network_guard.as_deref() == Some("interception") {
        lines.push(
            "network: this browser is too old for the whole guard, which WebSockets, WebRTC and prefetches get past"
                .into(),
        );
    }
    lines.extend(outcome.final_url.as_ref().map(|url| format!("final URL: {url}")));
    lines.join("\n")
}
