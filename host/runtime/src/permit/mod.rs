//! Writes a permit from what a run sent, and hands a permit to the bundled policy that enforces it.

mod addresses;
mod draft;
mod format;
mod rules;
#[cfg(test)]
mod tests;

pub use draft::PermitDraft;
pub use format::Permit;

use crate::session::PluginSetup;
use crate::{PluginSpec, RunSpec, Setting};
use anyhow::Context;
use bucle_core::files::{blocking, check_creatable, lock_folder_of, read_text_file, replace_file};
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};

const POLICY: &str = "permit";

#[derive(Clone)]
pub enum PermitSource {
    File(PathBuf),
    Given(Value),
}

#[derive(Clone, Default)]
pub struct PermitSpec {
    /// A run has to keep to each of them.
    pub enforced: Vec<PermitSource>,
    /// Whether a run that ends as done makes a permit. It goes into `file`, or else into the outcome.
    pub learns: bool,
    pub file: Option<PathBuf>,
    /// Holds the job's first write, and ends there.
    pub is_rehearsal: bool,
}

fn read(path: &Path) -> anyhow::Result<Value> {
    serde_json::from_str(&read_text_file(path)?).with_context(|| format!("the permit {} is not JSON", path.display()))
}

impl PermitSpec {
    /// Reads files.
    pub async fn policies(&self) -> anyhow::Result<Vec<PluginSpec>> {
        let mut policies = Vec::new();
        for source in self.enforced.clone() {
            let settings = match source {
                PermitSource::File(path) => {
                    blocking(move || read(&path).map(|permit| [permit, json!(path.to_string_lossy())])).await?
                }
                PermitSource::Given(permit) => [permit, Value::Null],
            };
            let named = ["permit", "file"].into_iter().zip(settings);
            let settings = named.map(|(key, value)| (key.into(), Setting::Verbatim(value))).collect();
            policies.push(PluginSpec { settings, ..PluginSpec::named(POLICY) });
        }
        Ok(policies)
    }

    /// Finds now what would otherwise show only at the run's end.
    pub async fn check_saving(&self) -> anyhow::Result<()> {
        let Some(path) = self.file.clone() else { return Ok(()) };
        blocking(move || {
            let checked = stored_at(&path).and_then(|_| Ok(check_creatable(&path)?));
            checked.with_context(|| format!("cannot save the permit to {}", path.display()))
        })
        .await
    }
}

fn stored_at(path: &Path) -> anyhow::Result<Option<Permit>> {
    path.exists().then(|| Permit::parse(read(path)?)).transpose()
}

/// Joins it with the permit that the file holds, if there is one.
pub fn save(path: &Path, mut permit: Permit) -> anyhow::Result<()> {
    let _lock = lock_folder_of(path);
    if let Some(mut stored) = stored_at(path)? {
        stored.join(permit);
        permit = stored;
    }
    let text = serde_json::to_string_pretty(&permit)? + "\n";
    replace_file(path, text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
}

/// The parameters of each row that a run stands for.
pub fn rows_of(spec: &RunSpec) -> Vec<Vec<(String, String)>> {
    let own = Some(spec.parameters.clone()).filter(|own| !own.is_empty() && spec.sheet.rows.is_empty());
    spec.sheet.rows.iter().cloned().chain(own).collect()
}

fn is_enforcer(policy: &PluginSetup) -> bool {
    policy.name() == POLICY && policy.source == "bundled"
}

pub fn give_rows(policies: &mut [PluginSetup], spec: &RunSpec) {
    let as_object =
        |row: Vec<(String, String)>| Map::from_iter(row.into_iter().map(|(name, cell)| (name, cell.into())));
    for policy in policies.iter_mut().filter(|policy| is_enforcer(policy)) {
        policy.settings.insert("rows".into(), rows_of(spec).into_iter().map(as_object).collect());
    }
}

/// A line for each permit, and one for each WebSocket that it lets through.
pub fn briefing(policies: &[PluginSetup]) -> Vec<String> {
    let mut lines = Vec::new();
    for PluginSetup { settings, .. } in policies.iter().filter(|policy| is_enforcer(policy)) {
        lines.extend(settings.get("file").and_then(Value::as_str).map(str::to_owned));
        let also = settings.get("permit").and_then(|permit| permit["also"].as_array()).into_iter().flatten();
        let is_socket =
            |entry: &&Value| entry["method"].as_str().is_some_and(|it| it.eq_ignore_ascii_case("websocket"));
        let told = |entry: &Value| format!("allows the WebSocket {}, whose messages are not judged", entry["url"]);
        lines.extend(also.filter(is_socket).map(told));
    }
    lines
}
