//! The run so far, and what it was given.

use crate::bindings::{downloads, inputs, model, oversight, parameters, records, run};
use crate::{Error, Result, Write};
use serde::Serialize;
use serde_json::Value;
use std::{cell::RefCell, fmt::Display};

/// An earlier step: what was proposed, and what came of it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Attempt {
    /// The action's kind.
    pub kind: String,
    /// The action in a line, such as `click link "Next"`.
    pub summary: String,
    /// The page on which it was proposed.
    pub url: String,
    /// Set if it was refused or failed.
    pub failure: Option<Failure>,
    /// Whether the next step found a different page.
    pub changed_page: bool,
    /// What else happened: alerts, downloads, new tabs.
    pub notes: Vec<String>,
    /// The same notes, as data.
    pub facts: Vec<Fact>,
}

/// Something that happened beside an action.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Fact {
    /// An open set, such as `alert`, `download` or `tab`. The WIT lists them.
    pub kind: String,
    /// What it happened to, such as the file's name; may be empty.
    pub subject: String,
    /// A sentence for a model. Its wording may change in any release.
    pub message: String,
}

/// Why an action did not happen.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Failure {
    /// An open set, such as `covered` or `denied`.
    pub code: String,
    /// An explanation that a model can act on.
    pub message: String,
}

fn read(attempt: &run::Attempt) -> Attempt {
    let facts = attempt.facts().into_iter();
    let facts = Vec::from_iter(facts.map(|run::Fact { kind, subject, message }| Fact { kind, subject, message }));
    Attempt {
        kind: attempt.kind(),
        summary: attempt.summary(),
        url: attempt.url(),
        failure: attempt.failure().map(|run::Failure { code, message }| Failure { code, message }),
        changed_page: attempt.changed_page(),
        notes: facts.iter().map(|fact| fact.message.clone()).collect(),
        facts,
    }
}

/// Earlier steps, oldest first. A goal fetches each from the host once; a policy is better served by [`latest`].
pub fn history() -> Vec<Attempt> {
    thread_local! {
        static KNOWN: RefCell<Vec<Attempt>> = const { RefCell::new(Vec::new()) };
    }
    KNOWN.with_borrow_mut(|known| {
        let new = (run::attempt_count() as usize).saturating_sub(known.len());
        known.extend(latest(new));
        known.clone()
    })
}

/// The last `count` steps, oldest first.
pub fn latest(count: usize) -> Vec<Attempt> {
    run::latest(count.try_into().unwrap_or(u32::MAX)).iter().map(read).collect()
}

/// The step before this one.
pub fn last_attempt() -> Option<Attempt> {
    latest(1).pop()
}

/// This step's number, from 1.
pub fn step() -> u32 {
    run::attempt_count() + 1
}

/// The job's writes as they stand in this step, oldest first.
pub fn writes() -> Vec<Write> {
    run::writes().iter().map(Write::read).collect()
}

/// How many steps may follow this one.
pub fn steps_left() -> u32 {
    run::steps_left()
}

/// The date where the host runs, as in `2030-12-31`.
pub fn today() -> String {
    run::today()
}

/// Writes a line to the run's log.
pub fn log(message: impl Display) {
    run::log(&message.to_string());
}

/// Whether the operator has set up a model, and for a policy, lets it ask.
pub fn has_model() -> bool {
    model::available()
}

/// The model's name, as the operator gave it.
pub fn model_name() -> Option<String> {
    model::name()
}

/// The API that the model is asked through. An open set: `chat`, `openai`, `anthropic`, `gemini`.
pub fn model_api() -> String {
    model::api()
}

/// The names that [`Action::fill_secret`](crate::Action::fill_secret) takes. For goals only.
pub fn secret_names() -> Vec<String> {
    inputs::secret_names()
}

/// The names that [`Action::upload`](crate::Action::upload) takes. For goals only.
pub fn file_names() -> Vec<String> {
    inputs::file_names()
}

/// Whether the browser is visible, and a person can be asked. For goals only.
pub fn can_hand_over() -> bool {
    inputs::can_hand_over()
}

/// Whether a person is ready to show the job. See [`Action::ask_teacher`](crate::Action::ask_teacher).
pub fn has_teacher() -> bool {
    inputs::has_teacher()
}

/// The browser's locale, as in `de-DE`, if the operator has chosen one. For goals only.
pub fn locale() -> Option<String> {
    inputs::locale()
}

/// The names of the files that the run has downloaded, oldest first. For goals only.
pub fn download_names() -> Vec<String> {
    downloads::names()
}

/// The text of a downloaded PDF, spreadsheet or text file. For goals only.
pub fn read_download(name: &str) -> Result<String> {
    downloads::read(name).map_err(Error::new)
}

/// Hands over a record, which is kept however the run ends. It must serialise to an object, and a policy may
/// refuse it. For goals only.
pub fn emit(record: &impl Serialize) -> Result<()> {
    records::emit(&serde_json::to_string(record)?).map_err(Error::new)
}

/// The names and values that the operator filled in for `{{name}}`. For goals only.
pub fn parameters() -> Vec<(String, String)> {
    parameters::all()
}

/// For a run that stands for a group of rows, the parameters of each; otherwise one list. For goals only.
pub fn rows() -> Vec<Vec<(String, String)>> {
    parameters::rows()
}

/// Whether a blank value is to empty its field, and not to leave it. For goals only.
pub fn clears_blanks() -> bool {
    parameters::clears_blanks()
}

/// The page that the run began on, before any redirect. For goals only.
pub fn start_url() -> String {
    inputs::start_url()
}

/// The goal's settings as they were before the parameters were filled in. For goals only.
pub fn unfilled_settings() -> Value {
    serde_json::from_str(&parameters::unfilled_settings()).unwrap_or_default()
}

/// The origins whose pages, frames or files the goal could have read so far, oldest first. After 200 of them, `*`
/// stands for the rest. For policies only.
pub fn origins_read() -> Vec<String> {
    oversight::origins_read()
}

/// The goal's `instruction` setting, if it has one. For policies only.
pub fn instruction() -> Option<String> {
    oversight::instruction()
}
