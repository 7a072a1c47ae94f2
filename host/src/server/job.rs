//! A run as it is stored, and as it is handed to whoever performs it.

use crate::domain::{LimitOverrides, Limits};
use crate::session::PluginSetup;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub type TenantId = i64;

/// A plugin by its digest, with its settings.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Choice {
    pub name: String,
    pub digest: String,
    pub settings: Map<String, Value>,
    pub monitor: bool,
}

impl From<&PluginSetup> for Choice {
    fn from(setup: &PluginSetup) -> Self {
        Self {
            name: setup.name().into(),
            digest: setup.plugin.digest.clone(),
            settings: setup.settings.clone(),
            monitor: setup.monitor,
        }
    }
}

/// What a tenant asked for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub goal: Choice,
    pub url: String,
    pub policies: Vec<Choice>,
    pub allow: Vec<String>,
    pub strict_network: bool,
    pub secrets: Vec<String>,
    pub limits: LimitOverrides,
    pub screenshots: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OpenSecret {
    pub name: String,
    pub origin: String,
    pub any_field: bool,
    pub value: String,
}

/// A job with what the operator adds when it starts: imposed policies, final limits, and the secrets' values.
#[derive(Clone, Serialize, Deserialize)]
pub struct Assignment {
    pub tenant: TenantId,
    pub job: Job,
    pub limits: Limits,
    pub secrets: Vec<OpenSecret>,
}
