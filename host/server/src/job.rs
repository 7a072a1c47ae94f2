//! A run as it is stored, and as it is handed to a runner.

use bucle_core::text::is_unprintable;
use bucle_core::{Imposition, Limit, LimitOverrides, Limits};
use bucle_guard::SecretUse;
use bucle_runtime::session::PluginSetup;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use utoipa::openapi::schema::{ObjectBuilder, SchemaType, Type};

pub type TenantId = i64;

/// A plugin by its digest, with its settings.
#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Choice {
    pub name: String,
    pub digest: String,
    #[schema(value_type = Object)]
    pub settings: Map<String, Value>,
    pub monitor: bool,
    /// For one of the operator's policies. Those that an earlier release stored get it as a run begins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(ignore)]
    pub imposed: Option<Imposition>,
    /// The digests of a goal's delegates, by its names for them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub delegates: BTreeMap<String, String>,
}

impl From<&PluginSetup> for Choice {
    fn from(setup: &PluginSetup) -> Self {
        Self {
            name: setup.name().into(),
            digest: setup.plugin.digest.clone(),
            settings: setup.settings.clone(),
            monitor: setup.monitor,
            imposed: setup.imposed,
            delegates: BTreeMap::new(),
        }
    }
}

/// What a tenant asked for.
#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Job {
    pub goal: Choice,
    pub url: String,
    /// The URL with its user and password, encrypted and in hex.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(ignore)]
    pub sealed_url: Option<String>,
    /// The parameters that bring a password into the URL, likewise.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(ignore)]
    pub sealed_parameters: BTreeMap<String, String>,
    pub policies: Vec<Choice>,
    pub allow: Vec<String>,
    pub strict_network: bool,
    pub secrets: Vec<String>,
    #[schema(schema_with = limits_schema)]
    pub limits: LimitOverrides,
    pub screenshots: bool,
    #[serde(default)]
    pub parameters: BTreeMap<String, String>,
    #[serde(default)]
    pub recipe: Option<String>,
    #[serde(default)]
    pub login: Option<String>,
    #[serde(default)]
    pub save_login: Option<String>,
    #[serde(default)]
    pub uploads: Vec<String>,
    #[serde(default)]
    pub reuse_downloads: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub permit: Option<Value>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub save_permit: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rehearse: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hand_over: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub teach: bool,
    /// The name of the saved job that it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved_job: Option<String>,
}

impl Job {
    pub fn has_url_login(&self) -> bool {
        self.sealed_url.is_some() || !self.sealed_parameters.is_empty()
    }
}

/// A limit is a number, or a text with its unit.
pub fn limits_schema() -> ObjectBuilder {
    let value = |limit: &Limit| {
        let types = SchemaType::from_iter([Type::Number, Type::String, Type::Null]);
        ObjectBuilder::new().schema_type(types).description(Some(limit.info().help))
    };
    let object = ObjectBuilder::new().description(Some("Limits by name, each a number or a text such as `90s`."));
    Limit::ALL
        .iter()
        .fold(object, |object, limit| object.property(limit.name(), value(limit)))
}

/// What a secret holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SecretKind {
    /// It is typed as it is.
    #[default]
    Text,
    /// An otpauth address or a key; the current code is typed.
    Totp,
    /// `user:password`, which answers the origin's HTTP challenges.
    HttpAuth,
}

impl SecretKind {
    pub fn purpose(self, any_field: bool) -> SecretUse {
        match self {
            Self::Text => SecretUse::of_field(any_field),
            Self::Totp => SecretUse::OneTimeCode,
            Self::HttpAuth => SecretUse::HttpAuth,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OpenSecret {
    pub name: String,
    pub origin: String,
    pub any_field: bool,
    pub kind: SecretKind,
    pub value: String,
}

/// A job with what is added when it starts: imposed policies, final limits, and the content of what it names.
#[derive(Clone, Serialize, Deserialize)]
pub struct Assignment {
    pub tenant: TenantId,
    pub job: Job,
    pub limits: Limits,
    pub secrets: Vec<OpenSecret>,
    pub login: Option<String>,
    /// Empty if it is yet to be learnt.
    pub recipe: Option<String>,
    /// It is a row of a batch, and shares that job's memory.
    pub is_row: bool,
}

/// The name of a recipe, a login or a file. A file's becomes part of a path.
pub fn check_item_name(name: &str) -> Result<(), String> {
    const LONGEST: usize = 200;
    let is_plain = name
        .chars()
        .all(|letter| !is_unprintable(letter) && !letter.is_control() && !"/\\".contains(letter));
    match is_plain && (1..=LONGEST).contains(&name.len()) && !name.starts_with('.') && name == name.trim() {
        true => Ok(()),
        false => {
            Err(format!("a name has 1 to {LONGEST} bytes, no slash, no dot at its start and no space at its ends"))
        }
    }
}
