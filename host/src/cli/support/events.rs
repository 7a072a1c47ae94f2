//! `--events`: a program follows a run on standard output, and answers it on standard input.

use super::output::{json_line, say};
use bucle_core::files::blocking;
use bucle_core::{Code, Ending, Entry, Escalation, RunEvent};
use bucle_runtime::session::{Approver, Recorder};
use serde::Deserialize;
use serde_json::json;
use std::io::{BufRead, Read};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

const MAX_LINE: u64 = 1000;
/// More than there can be rows that wait.
const KEPT_ANSWERS: usize = 256;

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Decision {
    row: Option<usize>,
    step: u32,
    number: u32,
    approve: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Command {
    Decide(Decision),
    Cancel { cancel: bool },
}

/// The program at the other end. Each row of a batch has a clone.
#[derive(Clone)]
pub struct Caller {
    row: Option<usize>,
    decisions: watch::Receiver<Vec<Decision>>,
    pub cancelling: CancellationToken,
}

impl Caller {
    /// At the end of the input, all that is escalated is denied.
    pub fn listen() -> Self {
        let (told, decisions) = watch::channel(Vec::new());
        let cancelling = CancellationToken::new();
        let caller = Self { row: None, decisions, cancelling: cancelling.clone() };
        std::thread::spawn(move || {
            let mut line = Vec::new();
            while let Ok(1..) = std::io::stdin().lock().take(MAX_LINE).read_until(b'\n', &mut line) {
                match serde_json::from_slice(&std::mem::take(&mut line)) {
                    Ok(Command::Decide(decision)) => told.send_modify(|known| {
                        known.insert(0, decision);
                        known.truncate(KEPT_ANSWERS);
                    }),
                    Ok(Command::Cancel { cancel: true }) => cancelling.cancel(),
                    _ => super::output::note("warning: a line of the input is neither a decision nor a cancellation"),
                }
            }
        });
        caller
    }

    pub fn for_row(&self, row: usize) -> Self {
        Self { row: Some(row), ..self.clone() }
    }

    async fn tell(&self, event: &str, step: u32, data: serde_json::Value) -> Result<(), Ending> {
        let line = json_line(&json!({"event": event, "row": self.row, "step": step, "data": data}));
        // With the caller gone, nobody would learn what the run goes on to do.
        blocking(move || say(line)).await.map_err(|lost| {
            self.cancelling.cancel();
            Code::Interrupted.because(lost.to_string())
        })
    }
}

#[async_trait::async_trait]
impl Recorder for Caller {
    async fn record(&mut self, entry: &Entry) -> Result<(), Ending> {
        match entry.public() {
            Some(RunEvent { kind, step, data, .. }) if kind != "escalation" => self.tell(kind, step, data).await,
            _ => Ok(()),
        }
    }
}

#[async_trait::async_trait]
impl Approver for Caller {
    /// Only what comes after the question answers it: a row that is run again asks under the same numbers.
    async fn approve(&mut self, escalation: &Escalation) -> Result<bool, Ending> {
        let asked = (self.row, escalation.step, escalation.number);
        let answers = |known: &[Decision]| {
            Vec::from_iter(known.iter().filter(|it| (it.row, it.step, it.number) == asked).map(|it| it.approve))
        };
        let earlier = answers(&self.decisions.borrow()).len();
        self.tell("escalation", escalation.step, json!(escalation)).await?;
        let answered = self.decisions.wait_for(|known| answers(known).len() > earlier).await;
        Ok(answered.is_ok_and(|known| answers(&known)[0]))
    }
}
