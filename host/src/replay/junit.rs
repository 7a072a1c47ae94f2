//! A folder of replays as a JUnit report.

use super::Replayed;
use crate::domain::Code;
use crate::text::printable;
use std::time::Duration;

fn escape(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "");
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

pub fn junit(cases: &[(String, Replayed, Duration)]) -> String {
    let mut body = String::new();
    let mut failures = 0;
    let mut errors = 0;
    for (name, replayed, time) in cases {
        body += &format!(
            "  <testcase classname=\"bucle.replay\" name=\"{}\" time=\"{:.3}\">",
            escape(name),
            time.as_secs_f64()
        );
        if !replayed.matches {
            let (tag, count) = if replayed.outcome.code == Code::Diverged {
                ("failure", &mut failures)
            } else {
                ("error", &mut errors)
            };
            let message = escape(&replayed.outcome.message);
            body += &format!("<{tag} message=\"{}\">{message}</{tag}>", message.lines().next().unwrap_or_default());
            *count += 1;
        }
        body += "</testcase>\n";
    }
    let counts = format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\"", cases.len());
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"bucle replay\" {counts}>\n{body}</testsuite>\n"
    )
}
