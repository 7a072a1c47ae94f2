//! What became of a job's writes. docs/receipts.md has the rules.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Not;

/// Whether a run changed anything at its site.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Wrote {
    /// Nothing of the job left, or the site refused all of it. The run can be repeated.
    No,
    /// Something left, and what came of it is not known.
    Maybe,
    /// The site took at least one write.
    Yes,
}

impl Wrote {
    /// For what an earlier release stored, which kept no receipts.
    #[doc(hidden)]
    pub fn unknown() -> Self {
        Self::Maybe
    }
}

/// What came of one write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum WriteOutcome {
    /// A 2xx or 3xx that does not say otherwise.
    Answered,
    /// A 4xx or 5xx, or an answer that says that it failed.
    Failed,
    /// It left, and no whole answer came.
    Unanswered,
    /// It was kept from leaving.
    Held,
}

/// One of a job's writes. It holds no body and no header.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Receipt {
    /// The step in which it was sent.
    pub step: u32,
    /// In upper case.
    pub method: String,
    /// Without its query.
    pub url: String,
    /// The answer's HTTP status, if one came.
    pub status: Option<u16>,
    /// What came of it.
    pub outcome: WriteOutcome,
    /// The fields that hold what the run typed, chose or uploaded, each with that.
    pub carries: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AnswerKind {
    Redirect,
    Data,
    Page,
    Empty,
}

/// A value that the run entered, and a field that holds it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Carried {
    pub field: String,
    pub value: String,
}

/// A write as plugins get it. The WIT describes each field.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Write {
    pub number: u32,
    pub step: u32,
    pub method: String,
    pub url: String,
    pub operation: String,
    pub is_form: bool,
    pub carries: Vec<Carried>,
    pub is_pending: bool,
    pub status: Option<u16>,
    pub outcome: WriteOutcome,
    pub answer_kind: Option<AnswerKind>,
    pub redirect: Option<String>,
    pub wrote: Wrote,
}

impl Write {
    /// For a test case: the receipt that a request would have, if its answer were this status and no more.
    pub fn imagined(number: u32, request: &crate::PageRequest, status: u16) -> Self {
        let (outcome, wrote) = match status {
            500.. => (WriteOutcome::Failed, Wrote::Maybe),
            400.. => (WriteOutcome::Failed, Wrote::No),
            _ => (WriteOutcome::Answered, Wrote::Yes),
        };
        Self {
            number,
            step: 0,
            method: request.method.clone(),
            url: request.url.split('?').next().unwrap_or_default().into(),
            operation: String::new(),
            is_form: request.resource_type == "document",
            carries: Vec::new(),
            is_pending: false,
            status: Some(status),
            outcome,
            answer_kind: Some(AnswerKind::Empty),
            redirect: None,
            wrote,
        }
    }

    pub fn receipt(&self) -> Receipt {
        let mut carries = BTreeMap::<String, String>::new();
        for Carried { field, value } in &self.carries {
            carries
                .entry(field.clone())
                .and_modify(|earlier| *earlier += &format!(", {value}"))
                .or_insert_with(|| value.clone());
        }
        let Self { step, status, outcome, .. } = *self;
        Receipt { step, method: self.method.clone(), url: self.url.clone(), status, outcome, carries }
    }
}

/// As in `POST https://shop.example/add failed with HTTP status 500`.
impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ", self.method, self.url)?;
        match (self.outcome, self.status) {
            (WriteOutcome::Held, _) => write!(f, "was not sent"),
            (WriteOutcome::Unanswered, _) | (_, None) => write!(f, "was sent, and got no whole answer"),
            (WriteOutcome::Answered, Some(status)) => write!(f, "was answered with HTTP status {status}"),
            (WriteOutcome::Failed, Some(status @ 400..)) => write!(f, "failed with HTTP status {status}"),
            (WriteOutcome::Failed, Some(status)) => write!(f, "was refused, in an answer with HTTP status {status}"),
        }
    }
}

macro_rules! display_as_stored {
    ($($type:ty),*) => {
        $(impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        })*
    };
}

display_as_stored!(Wrote, WriteOutcome, AnswerKind, crate::RequestRole, crate::InputKind);

/// Entered values that a write of this call must not leave without.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RequiredValues {
    pub method: String,
    /// A `*` stands for one segment.
    pub path: String,
    pub operation: String,
    pub values: Vec<String>,
}

/// What a goal says of its writes and downloads beyond what the wire shows. The WIT describes each.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claims {
    #[serde(skip_serializing_if = "Not::not")]
    pub is_write: bool,
    /// A write's number, and whether it is certain that the site kept nothing of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rejected: Vec<(u32, bool)>,
    #[serde(skip_serializing_if = "Not::not")]
    pub forbids_repeats: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub required: Vec<RequiredValues>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub download_name: Option<String>,
}

impl Claims {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
