//! Test results as a JUnit report.

use anyhow::Context;
use bucle_core::text::printable;
use std::{path::Path, time::Duration};

pub struct TestResult {
    pub name: String,
    pub time: Duration,
    pub fault: Option<TestFault>,
}

pub enum TestFault {
    /// It ran, and differs from what was expected.
    Failure(String),
    /// It could not be run.
    Error(String),
}

fn escape(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "");
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// `suite` is the subcommand that ran them.
pub async fn write(path: &Path, suite: &str, results: &[TestResult]) -> anyhow::Result<()> {
    let class = suite.replace(' ', ".");
    let mut body = String::new();
    let mut failures = 0;
    let mut errors = 0;
    for TestResult { name, time, fault } in results {
        let seconds = time.as_secs_f64();
        body += &format!("  <testcase classname=\"bucle.{class}\" name=\"{}\" time=\"{seconds:.3}\">", escape(name));
        if let Some(fault) = fault {
            let (tag, count, message) = match fault {
                TestFault::Failure(message) => ("failure", &mut failures, escape(message)),
                TestFault::Error(message) => ("error", &mut errors, escape(message)),
            };
            body += &format!("<{tag} message=\"{}\">{message}</{tag}>", message.lines().next().unwrap_or_default());
            *count += 1;
        }
        body += "</testcase>\n";
    }
    let counts = format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\"", results.len());
    let report = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"bucle {suite}\" {counts}>\n{body}</testsuite>\n"
    );
    tokio::fs::write(path, report)
        .await
        .with_context(|| format!("cannot write {}", path.display()))
}
