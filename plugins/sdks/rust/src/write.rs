use crate::bindings::run;
use serde::{Deserialize, Serialize};

/// The receipt of one of the job's writes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Write {
    /// Counts the run's writes from 1.
    pub number: u32,
    /// The step in which it was sent, from 1.
    pub step: u32,
    /// In upper case.
    pub method: String,
    /// Without its query.
    pub url: String,
    /// The call that it names, as GraphQL and JSON-RPC do; may be empty.
    pub operation: String,
    /// Whether a form sent it, so that its answer is the next page.
    pub is_form: bool,
    /// Each field that holds something which the run typed, chose or uploaded, with that value as it was entered.
    pub carries: Vec<(String, String)>,
    /// Whether its answer is still awaited.
    pub is_pending: bool,
    /// The answer's HTTP status.
    pub status: Option<u16>,
    /// An open set: `answered`, `failed`, `unanswered`, `held`.
    pub outcome: String,
    /// An open set: `redirect`, `data` for JSON, `page` for any other body, `empty`.
    pub answer_kind: Option<String>,
    /// Where a redirect leads, without the query.
    pub redirect: Option<String>,
    /// Whether it changed anything: `yes`, `no` or `maybe`.
    pub wrote: String,
}

impl Write {
    pub(crate) fn read(write: &run::Write) -> Self {
        Self {
            number: write.number(),
            step: write.step(),
            method: write.method(),
            url: write.url(),
            operation: write.operation(),
            is_form: write.is_form(),
            carries: write.carries(),
            is_pending: write.is_pending(),
            status: write.status(),
            outcome: write.outcome(),
            answer_kind: write.answer_kind(),
            redirect: write.redirect(),
            wrote: write.wrote(),
        }
    }

    /// Whether the site's answer says that it was taken.
    pub fn is_answered(&self) -> bool {
        self.outcome == "answered"
    }
}
