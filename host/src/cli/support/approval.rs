//! Asks the person at the terminal.

use super::output::note;
use bucle_core::text::{one_line, printable};
use bucle_core::{Ending, Escalation};
use bucle_os::{discard_typed, typed_line};
use bucle_runtime::session::Approver;
use std::io::{IsTerminal, Write};
use std::time::Duration;

/// The rows of a batch ask in turn.
pub static ASKING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

pub struct Terminal;

impl Terminal {
    pub fn if_present() -> Option<Box<dyn Approver>> {
        (std::io::stdin().is_terminal() && std::io::stderr().is_terminal()).then(|| Box::new(Self) as _)
    }
}

/// Empty at the end of the input.
pub async fn next_line() -> String {
    loop {
        if let Some(line) = typed_line() {
            return line;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

#[async_trait::async_trait]
impl Approver for Terminal {
    async fn approve(&mut self, escalation: &Escalation) -> Result<bool, Ending> {
        let _turn = ASKING.lock().await;
        discard_typed();
        note("\nThe run wants to:");
        // Nothing is cut, since the end of a text or an address may be all that matters.
        for line in printable(&escalation.action).lines() {
            note(format!("  | {line}"));
        }
        if !escalation.origin.is_empty() {
            note(format!("  on {}", one_line(&escalation.origin, 200)));
        }
        note(format!("  {}", one_line(&escalation.why, 1000)));
        let _ = write!(std::io::stderr(), "Allow it? [y/N] ");
        Ok(matches!(next_line().await.to_lowercase().trim(), "y" | "yes"))
    }
}
