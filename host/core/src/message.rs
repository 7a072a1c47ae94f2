//! A message says what is wrong. The front end that shows it adds the fix, in its own words.

use super::Limit;
use serde::{Deserialize, Serialize};
use std::fmt;

/// What would mend something, whether that takes a flag, a field of the API or a method.
#[derive(Debug, Clone, PartialEq)]
pub enum Fix {
    RaiseLimit(Limit),
    Allow {
        origin: String,
    },
    AllowPrivate {
        origin: String,
    },
    /// The run is limited to its granted origins, subresources included.
    AllowDespiteStrictNetwork {
        origin: String,
    },
    BindSecret {
        name: String,
        origin: String,
    },
    LetSecretIntoAnyField {
        name: String,
    },
    GiveHttpAuth {
        origin: String,
    },
    TrustCertificate,
    ShowBrowser,
    ProvideUpload,
    ReuseDownloads,
    WriteRecordsToFile,
    SetUpModel,
    ChooseModelApi,
    LetPolicyAskModel {
        policy: String,
    },
    CheckModelKey,
    CheckModelAddress,
    GiveModelPrices,
    ProvideBrowser,
    UseDefaultContext,
}

/// How one front end puts a fix to its user.
pub type Wording = fn(&Fix) -> String;

/// Text for a person or a model. It is stored as plain text, so the fix must have been worded by then.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(transparent)]
#[error("{text}")]
pub struct Message {
    pub text: String,
    #[serde(skip)]
    pub fix: Option<Fix>,
}

impl Message {
    pub fn with_fix(text: impl fmt::Display, fix: Fix) -> Self {
        Self { text: text.to_string(), fix: Some(fix) }
    }

    pub fn at_limit(text: impl fmt::Display, limit: Limit) -> Self {
        Self::with_fix(text, Fix::RaiseLimit(limit))
    }

    /// The same fix, behind a lead-in such as "the start page did not open: ".
    pub fn after(self, lead_in: impl fmt::Display) -> Self {
        Self { text: format!("{lead_in}{}", self.text), fix: self.fix }
    }

    /// Moves the fix into the text.
    pub fn word_fix(&mut self, wording: Wording) {
        if let Some(fix) = self.fix.take() {
            self.text = format!("{}; {}", self.text, wording(&fix));
        }
    }

    pub fn worded(mut self, wording: Wording) -> String {
        self.word_fix(wording);
        self.text
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self { text, fix: None }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// An error with its causes, and the fix of whichever has one.
impl From<anyhow::Error> for Message {
    fn from(error: anyhow::Error) -> Self {
        let fix = error.chain().find_map(|cause| cause.downcast_ref::<Self>()?.fix.clone());
        Self { text: format!("{error:#}"), fix }
    }
}

/// Why something could not be set up. A run's own failures are in its `Outcome`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    #[doc(hidden)]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(format!("{message:#}"))
    }
}
