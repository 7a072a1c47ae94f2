//! Tells one batch's job from another's. Limits, policies and a newer plugin may differ when a batch goes on.

use crate::{PluginSource, RunSpec, Setting};
use bucle_core::sha256;
use bucle_guard::without_userinfo;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Serialize, Deserialize)]
pub struct JobIdentity {
    /// Of what a row does.
    job: String,
    /// Of whom it is done as, and with which files. Release 0.2 did not write it.
    inputs: Option<String>,
}

impl JobIdentity {
    pub fn of(run: &RunSpec) -> Self {
        Self { job: job_digest(run), inputs: Some(inputs_digest(run)) }
    }

    pub fn difference_from(&self, other: &Self) -> Option<&'static str> {
        if self.job != other.job {
            return Some("another goal, URL or settings");
        }
        let (own, others) = self.inputs.as_ref().zip(other.inputs.as_ref())?;
        (own != others).then_some("another login file, user in the URL or upload")
    }
}

fn digest(parts: Value) -> String {
    sha256(parts.to_string().as_bytes())[..16].into()
}

fn job_digest(run: &RunSpec) -> String {
    let goal = match &run.goal.source {
        PluginSource::Pinned(_, plugin) | PluginSource::Loaded(plugin) => plugin.manifest.name.as_str(),
        PluginSource::Reference(reference) => &reference.text,
        PluginSource::Client => "",
    };
    let settings = run.goal.settings.iter().map(|(key, setting)| match setting {
        Setting::Json(value) | Setting::Verbatim(value) => (key, value.clone()),
        Setting::Text(given) => (key, Value::from(given.text.as_str())),
    });
    let settings: std::collections::BTreeMap<_, _> = settings.collect();
    digest(json!([goal, without_userinfo(&run.url.text), settings, run.parameters]))
}

/// Files count by their names, since a login is saved anew when it expires, and a folder may be moved.
fn inputs_digest(run: &RunSpec) -> String {
    let name = |path: &std::path::PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let user = url::Url::parse(&run.url.text).map(|url| url.username().to_owned()).unwrap_or_default();
    let uploads: std::collections::BTreeSet<_> = run.files.uploads.iter().map(name).collect();
    // A recording saves the login that the other rows start from.
    let login = run.files.login.as_ref().or(run.files.save_login.as_ref());
    digest(json!([user, login.map(name), uploads]))
}
