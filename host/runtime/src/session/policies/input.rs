//! The input of one policy check: an action or an outflow, with its context.

use bucle_core::{Action, Masker, Outflow, OutflowKind, PageRequest, Topic};
use bucle_guard::credential_masker;
use std::sync::Arc;

pub enum Subject<'a> {
    Action(&'a Action),
    Outflow(&'a Outflow),
}

pub struct PolicyInput<'a> {
    pub subject: Subject<'a>,
    /// The action as imposed policies get it, where that differs.
    pub unmasked_action: Option<&'a Action>,
    /// None for the step's action as it was proposed.
    pub topic: Option<Topic>,
    pub origins_read: Vec<String>,
    /// The slot of a policy that is not asked, since the matter is its own.
    pub except: Option<usize>,
    pub credentials: PageCredentials,
}

/// The tokens in a request that is being judged. A policy sees them, and could quote them to a log or a model.
#[derive(Clone, Default)]
pub struct PageCredentials(Option<(Arc<PageRequest>, Arc<Vec<String>>)>);

impl PageCredentials {
    pub fn of(request: Arc<PageRequest>, entered: Arc<Vec<String>>) -> Self {
        Self(Some((request, entered)))
    }

    /// It takes long to make, and most requests are allowed without a word.
    pub fn masker(&self) -> Masker {
        self.0
            .as_ref()
            .map(|(request, entered)| credential_masker(request, entered))
            .unwrap_or_default()
    }
}

impl PolicyInput<'_> {
    pub fn key(&self) -> Option<String> {
        self.topic.as_ref().map(|topic| topic.key.clone())
    }

    pub fn is_about_log(&self) -> bool {
        matches!(self.subject, Subject::Outflow(outflow) if outflow.kind() == OutflowKind::Log)
    }
}
