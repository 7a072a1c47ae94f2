//! What a case's file holds. docs/writing-plugins.md describes each key.

use anyhow::Context;
use bucle_core::files::{read_text_file, toml_file};
use bucle_core::{ModelApi, OutflowKind};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::{collections::BTreeMap, path::Path};

pub const CASE_FILE: &str = "case.toml";
pub const START_PAGE: &str = "index.html";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CaseFile {
    pub start: String,
    pub settings: Map<String, Value>,
    pub parameters: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, String>,
    pub limits: Map<String, Value>,
    /// Files of the case that the goal may upload.
    pub uploads: Vec<String>,
    /// None for a run without a model.
    pub replies: Option<Vec<Value>>,
    pub model_api: ModelApi,
    pub expect: Option<ExpectedEnding>,
    /// What a policy is told that the goal was asked to do.
    pub instruction: Option<String>,
    pub checks: Vec<PolicyCheck>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedEnding {
    pub code: Option<String>,
    pub message: Option<String>,
    pub output: Option<Value>,
    pub records: Option<Value>,
    pub actions: Option<Value>,
    /// Every file by its name, with words that it holds.
    pub downloads: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PolicyCheck {
    pub action: Option<String>,
    pub target: Option<String>,
    pub onto: Option<String>,
    #[serde(default)]
    pub arguments: Map<String, Value>,
    pub outflow: Option<OutflowKind>,
    /// A method and a URL.
    pub request: Option<String>,
    pub resource_type: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    pub content: Option<Value>,
    /// What the site answers a request that is let through.
    pub status: Option<u16>,
    pub verdict: ExpectedVerdict,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ExpectedVerdict {
    Allow,
    Escalate,
    Deny,
    Finish,
    Halt,
}

/// Text as it is, and anything else as JSON.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

impl CaseFile {
    pub fn read(folder: &Path, origins: &Origins) -> anyhow::Result<Self> {
        let path = folder.join(CASE_FILE);
        let text = origins.fill_in(&read_text_file(&path)?);
        let parsing = || anyhow::Ok(serde_json::from_value::<Self>(toml_file::parse(&text)?.into())?);
        let case = parsing().with_context(|| format!("cannot use {}", path.display()))?;
        let page = case.start.split(['?', '#']).next().unwrap_or_default().trim_matches('/');
        let page = folder.join(page);
        let page = if page.is_dir() { page.join(START_PAGE) } else { page };
        anyhow::ensure!(page.is_file(), "its start page {} is missing", page.display());
        Ok(case)
    }
}

/// Both serve the case's files. Their ports differ from run to run, so cases write `$SITE` and `$OTHER`.
#[derive(Clone)]
pub struct Origins {
    pub site: String,
    pub other: String,
}

impl Origins {
    pub fn fill_in(&self, text: &str) -> String {
        text.replace("$SITE", &self.site).replace("$OTHER", &self.other)
    }

    pub fn hide_in(&self, text: &str) -> String {
        text.replace(&self.site, "$SITE").replace(&self.other, "$OTHER")
    }
}
