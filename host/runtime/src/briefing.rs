//! What a run is about to do, for its operator to check. Part of it may have come from a stranger's file.

use super::spec::RunSpec;
use crate::session::{PluginSetup, SessionConfig};
use bucle_core::{Limit, OutflowKind};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct BriefedPlugin {
    /// `goal`, `via` for one of its delegates, `policy` or `monitor`.
    pub role: &'static str,
    pub name: String,
    pub version: String,
    pub source: String,
    pub digest: String,
    pub outflows: Vec<OutflowKind>,
    pub settings: serde_json::Value,
}

#[derive(Serialize)]
pub struct Briefing {
    pub plugins: Vec<BriefedPlugin>,
    pub url: String,
    pub allow: Vec<String>,
    pub allow_private: Vec<String>,
    pub strict_network: bool,
    /// Its host and port.
    pub proxy: Option<String>,
    /// Each as `NAME@ORIGIN`.
    pub secrets: Vec<String>,
    /// The files that the run reads or writes, by what they are for.
    pub files: Vec<(&'static str, String)>,
    /// The permits' files, and what they do not judge.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub permits: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_rehearsal: bool,
    pub raised_limits: BTreeMap<&'static str, String>,
    pub budgets: BTreeMap<&'static str, String>,
    /// The steps that the goal asks for, where the default is lower, and that default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps_withheld: Option<(u32, u64)>,
}

impl Briefing {
    pub(super) fn of(spec: &RunSpec, config: &SessionConfig) -> Self {
        let describe = |role, setup: &PluginSetup| {
            let mut settings = setup.settings.clone().into();
            config.masker.mask_json(&mut settings);
            BriefedPlugin {
                role,
                name: setup.name().into(),
                version: setup.plugin.manifest.version.clone(),
                source: setup.source.clone(),
                digest: setup.plugin.digest.clone(),
                outflows: setup.plugin.manifest.outflows.clone(),
                settings,
            }
        };
        let policies = config
            .policies
            .iter()
            .map(|it| describe(if it.monitor { "monitor" } else { "policy" }, it));
        let delegates = config.goal.iter().flat_map(|goal| &goal.delegates).map(|(source, plugin)| BriefedPlugin {
            role: "via",
            name: plugin.manifest.name.clone(),
            version: plugin.manifest.version.clone(),
            source: if crate::catalog::bundled(source).is_some() { "bundled".into() } else { source.clone() },
            digest: plugin.digest.clone(),
            outflows: Vec::new(),
            settings: serde_json::json!({}),
        });
        let files = &spec.files;
        let uploads = files.uploads.iter().map(|path| ("upload", path));
        let uploads = uploads.chain(spec.browser.trusted.iter().map(|path| ("trust", path)));
        let others = [("login", &files.login), ("recipe", &files.recipe)];
        let others = others.into_iter().filter_map(|(purpose, path)| Some((purpose, path.as_ref()?)));
        let by_name = |limits: Vec<(Limit, String)>| limits.into_iter().map(|(limit, value)| (limit.name(), value));
        let withheld = config.steps_withheld().filter(|_| spec.limits.max_steps.is_none());
        Self {
            plugins: config
                .goal
                .iter()
                .map(|goal| describe("goal", goal))
                .chain(delegates)
                .chain(policies)
                .collect(),
            url: config.masker.mask_url(&config.url),
            allow: spec.allow.iter().map(|origin| origin.text.clone()).collect(),
            allow_private: spec.allow_private.clone(),
            strict_network: spec.strict_network,
            proxy: spec.browser.upstream().ok().flatten().map(|proxy| proxy.address),
            secrets: spec.secrets.iter().map(|secret| format!("{}@{}", secret.name, secret.origin)).collect(),
            files: uploads
                .chain(others)
                .map(|(purpose, path)| (purpose, path.display().to_string()))
                .collect(),
            permits: crate::permit::briefing(&config.policies),
            is_rehearsal: spec.permits.is_rehearsal,
            raised_limits: by_name(config.limits.raised()).collect(),
            budgets: by_name(config.limits.budgets()).collect(),
            steps_withheld: withheld.map(|asked| (asked, config.limits.max_steps.0)),
        }
    }
}
