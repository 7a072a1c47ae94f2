//! One thing for the policies to judge.

use crate::domain::{Action, Outflow, OutflowKind, Topic};

pub enum Matter<'a> {
    Action(&'a Action),
    Outflow(&'a Outflow),
}

pub struct Hearing<'a> {
    pub matter: Matter<'a>,
    /// None for the step's action as it was proposed.
    pub topic: Option<Topic>,
    pub origins_read: Vec<String>,
    /// The slot of a policy that is not asked, since the matter is its own.
    pub except: Option<usize>,
}

impl Hearing<'_> {
    pub fn key(&self) -> Option<String> {
        self.topic.as_ref().map(|topic| topic.key.clone())
    }

    pub fn is_about_log(&self) -> bool {
        matches!(self.matter, Matter::Outflow(outflow) if outflow.kind() == OutflowKind::Log)
    }
}
