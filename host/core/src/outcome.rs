//! How a run ends.

use super::{Message, Receipt, Wording, Wrote};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

/// How a run ended, broadly.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// It reached its goal.
    Done,
    /// It met a limit or a rule, or gave up.
    Stopped,
    /// Something broke, or it could not start.
    Failed,
}

/// Why a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    /// The goal or a policy declared success.
    Done,
    /// The goal saw no way on.
    GaveUp,
    /// The site refused what the job sent.
    Rejected,
    /// The job's write left, and nothing shows that the site took it.
    Unconfirmed,
    /// A value cannot be entered as it is.
    BadValue,
    /// The record or option that a value names is not there.
    NotFound,
    /// The site asks for a sign-in.
    SignedOut,
    /// The page is not as the goal knows it.
    PageChanged,
    /// A rehearsal got as far as the job's first write, and held it.
    Rehearsed,
    /// It used all its steps.
    MaxSteps,
    /// It used all its time.
    Timeout,
    /// It used all its money, tokens or model calls.
    Budget,
    /// It kept getting nowhere.
    Stuck,
    /// A policy stopped it.
    Halted,
    /// Someone stopped it.
    Cancelled,
    /// A replay left the path of its trace.
    Diverged,
    /// Flags, settings or a plugin file are wrong. No page was opened.
    Invalid,
    /// The model's endpoint failed.
    Model,
    /// The browser or the page failed.
    Browser,
    /// The goal failed or broke a limit.
    Plugin,
    /// The host lost the run, or could not record it.
    Interrupted,
    /// A code from a newer release. The outcome's status still holds.
    #[serde(other)]
    Unknown,
}

impl Code {
    /// The reasons that a goal can stop for.
    #[doc(hidden)]
    pub const OF_GOALS: [Self; 7] = [
        Self::GaveUp,
        Self::Rejected,
        Self::Unconfirmed,
        Self::BadValue,
        Self::NotFound,
        Self::SignedOut,
        Self::PageChanged,
    ];

    /// The others that a live run can end with.
    #[doc(hidden)]
    pub const OF_RUNS: [Self; 13] = {
        use Code::*;
        [
            Done,
            Rehearsed,
            MaxSteps,
            Timeout,
            Budget,
            Stuck,
            Halted,
            Cancelled,
            Invalid,
            Model,
            Browser,
            Plugin,
            Interrupted,
        ]
    };

    #[doc(hidden)]
    pub fn status(self) -> Status {
        match self {
            Self::Done => Status::Done,
            Self::Invalid | Self::Model | Self::Browser | Self::Plugin | Self::Interrupted => Status::Failed,
            _ => Status::Stopped,
        }
    }

    #[doc(hidden)]
    pub fn exit_status(self) -> u8 {
        match self.status() {
            Status::Done => 0,
            Status::Stopped => 1,
            Status::Failed if self == Self::Invalid => 2,
            Status::Failed => 3,
        }
    }

    #[doc(hidden)]
    pub fn because(self, message: impl Into<Message>) -> Ending {
        Ending { code: self, message: message.into(), output: Box::default(), verified: false }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Whatever ends a run, success included. It travels up as an error.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Ending {
    pub code: Code,
    pub message: Message,
    pub output: Box<Value>,
    pub verified: bool,
}

impl Ending {
    pub fn worded(mut self, wording: Wording) -> Self {
        self.message.word_fix(wording);
        self
    }
}

/// What a run spent on the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Usage {
    /// Requests that the endpoint answered.
    pub model_calls: u64,
    /// Tokens sent.
    pub input_tokens: u64,
    /// Those of them that the endpoint read from its cache.
    #[serde(default)]
    pub cached_tokens: u64,
    /// Tokens received, reasoning included.
    pub output_tokens: u64,
    /// US dollars; none if nothing was asked or the price is unknown.
    pub cost_usd: Option<f64>,
}

impl Usage {
    #[doc(hidden)]
    pub fn add(&mut self, more: &Usage) {
        if more.model_calls == 0 {
            return;
        }
        let so_far = if self.model_calls == 0 { Some(0.0) } else { self.cost_usd };
        // Rounded, so that sums of decimal prices print as decimals.
        self.cost_usd = so_far.zip(more.cost_usd).map(|(so_far, more)| ((so_far + more) * 1e10).round() / 1e10);
        self.model_calls += more.model_calls;
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }

    /// What this has in addition to a part of it.
    #[doc(hidden)]
    pub fn beyond(&self, part: &Self) -> Self {
        Self {
            model_calls: self.model_calls.saturating_sub(part.model_calls),
            input_tokens: self.input_tokens.saturating_sub(part.input_tokens),
            cached_tokens: self.cached_tokens.saturating_sub(part.cached_tokens),
            output_tokens: self.output_tokens.saturating_sub(part.output_tokens),
            cost_usd: self.cost_usd.map(|cost| (cost - part.cost_usd.unwrap_or(0.0)).max(0.0)),
        }
    }

    #[doc(hidden)]
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

/// A file that a run downloaded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Download {
    /// The name that the goal knows it by.
    pub name: String,
    /// Where it was saved.
    pub path: String,
    /// Its size.
    pub bytes: u64,
}

/// Something that policies kept from leaving a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct RefusedOutflow {
    /// A request's method and address, or a kind such as "a record".
    pub what: String,
    /// The policy and its reason, the first time.
    pub why: String,
    /// How often it was refused.
    pub times: u64,
}

/// What a recipe did for a run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct RecipeUse {
    /// The steps that came from the recipe, and were performed.
    pub steps: u32,
    /// Whether the run wrote a new or mended recipe.
    pub saved: bool,
    /// Whether a model took steps of a run that ended as done. Its word then counts for what no receipt shows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub finished_by_model: bool,
}

/// The result of a run, whatever its ending. It serialises to what `--json` prints.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Outcome {
    /// How it ended.
    pub status: Status,
    /// Why it ended. The set is open.
    #[schema(value_type = String)]
    pub code: Code,
    /// The cause and, where there is one, the fix.
    pub message: String,
    /// The goal's result, or null.
    pub output: Value,
    /// Whether it changed anything at its site. Only with `no` is it safe to repeat.
    #[serde(default = "Wrote::unknown")]
    pub wrote: Wrote,
    /// The job's writes, up to the last 1,000.
    #[serde(default)]
    pub writes: Vec<Receipt>,
    /// The seconds that the site asked for with HTTP status 429, in a run that is not done; 0 if it named none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<f64>,
    /// The last page, if one was opened.
    pub final_url: Option<String>,
    /// How often the goal was called.
    pub steps: u32,
    /// What it spent on the model.
    pub usage: Usage,
    /// How network grants were enforced: `proxy`; on a remote browser `allowlist`, or on an old one `interception`,
    /// which has gaps.
    pub network_guard: Option<String>,
    /// The files that it downloaded and kept.
    #[serde(default)]
    pub downloads: Vec<Download>,
    /// Whether the goal says that it checked its work against the page once more before it ended as done.
    #[serde(default)]
    pub verified: bool,
    /// What policies kept from leaving the run, of up to 20 kinds. Whatever a goal says, these did not happen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<RefusedOutflow>,
    /// Set if the run was given a recipe file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<RecipeUse>,
    /// The permit for what the run did, if that was asked for with no file to save it in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub permit: Option<Value>,
    /// What could not be saved although the job was done: `recipe`, `login`, `permit` or `download`. The message says why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsaved: Vec<String>,
}

impl Outcome {
    /// Replaces the ending, and keeps the account of what the run did.
    #[doc(hidden)]
    pub fn end_as(&mut self, ending: Ending) {
        self.status = ending.code.status();
        self.code = ending.code;
        self.message = ending.message.text;
        self.verified &= ending.verified;
    }

    #[doc(hidden)]
    pub fn after_steps(self, steps: u32) -> Self {
        Self { steps, ..self }
    }

    /// How long a row waits before it runs again, if its site was busy and nothing was written.
    #[doc(hidden)]
    pub fn pause_before_rerun(&self, reruns: u32) -> Option<std::time::Duration> {
        const MAX_RERUNS: u32 = 3;
        const LONGEST_PAUSE: f64 = 120.0;
        let asked = self.retry_after.filter(|_| self.wrote == Wrote::No && reruns < MAX_RERUNS)?;
        let seconds = if asked > 0.0 { asked } else { 2.0 * 4f64.powi(reruns as i32) };
        Some(std::time::Duration::from_secs_f64(seconds.min(LONGEST_PAUSE)))
    }

    /// Adds a sentence to the message.
    #[doc(hidden)]
    pub fn remark(&mut self, text: impl fmt::Display) {
        let separator = if self.message.is_empty() { "" } else { "; " };
        self.message += &format!("{separator}{text}");
    }

    /// The status stays as it is: whoever took a finished job for a failed one would repeat it.
    #[doc(hidden)]
    pub fn note_unsaved(&mut self, kind: &str, why: impl fmt::Display) {
        self.remark(why);
        if self.unsaved.iter().all(|known| known != kind) {
            self.unsaved.push(kind.into());
        }
    }
}

impl From<Ending> for Outcome {
    fn from(Ending { code, message, output, verified }: Ending) -> Self {
        Self {
            status: code.status(),
            code,
            message: message.text,
            output: *output,
            wrote: Wrote::No,
            writes: Vec::new(),
            retry_after: None,
            final_url: None,
            steps: 0,
            usage: Usage::default(),
            network_guard: None,
            downloads: Vec::new(),
            verified,
            refused: Vec::new(),
            recipe: None,
            permit: None,
            unsaved: Vec::new(),
        }
    }
}

#[doc(hidden)]
impl Download {
    pub fn new(name: String, path: String, bytes: u64) -> Self {
        Self { name, path, bytes }
    }
}

#[doc(hidden)]
impl RefusedOutflow {
    pub fn once(what: String, why: String) -> Self {
        Self { what, why, times: 1 }
    }
}

#[doc(hidden)]
impl RecipeUse {
    pub fn new(steps: u32, saved: bool, finished_by_model: bool) -> Self {
        Self { steps, saved, finished_by_model }
    }
}

#[doc(hidden)]
impl Usage {
    pub fn of_one_call(input_tokens: u64, cached_tokens: u64, output_tokens: u64, cost_usd: Option<f64>) -> Self {
        Self { model_calls: 1, input_tokens, cached_tokens, output_tokens, cost_usd }
    }
}
