//! A plugin's test cases. Each is a folder of pages, with a file that says what to do there and what is expected.

mod difference;
mod file;
mod goal;
mod policy;
mod recorder;
mod servers;

use anyhow::{Context, ensure};
use bucle_core::files::blocking;
use bucle_core::{Fix, LimitOverrides};
use bucle_guard::SecretUse;
use bucle_model::Model;
use bucle_runtime::{Author, Hooks, PluginSource, PluginSpec, RunSpec, Runtime, SecretSpec};
use bucle_sandbox::{Plugin, PluginKind};
use file::{CASE_FILE, CaseFile};
use recorder::CaseRecorder;
use servers::{Pages, ScriptedModel};
use std::path::{Component, Path, PathBuf};
use std::{fmt, sync::Arc};

pub struct CaseResult {
    /// Empty if the case has passed.
    pub differences: Vec<String>,
    /// What happened, a line per event.
    story: Vec<String>,
}

impl fmt::Display for CaseResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.differences.join("\n"))?;
        if !self.story.is_empty() {
            write!(f, "\nwhat happened:\n  {}", self.story.join("\n  "))?;
        }
        Ok(())
    }
}

/// Fixes, as keys of a case's file.
pub fn in_case_file(fix: &Fix) -> String {
    match fix {
        Fix::RaiseLimit(limit) => format!("`{}` under [limits] raises that", limit.name()),
        Fix::BindSecret { name, .. } => format!("give {name} a value under [secrets]"),
        Fix::SetUpModel | Fix::LetPolicyAskModel { .. } => "list the model's `replies`".into(),
        Fix::ProvideUpload => "list one of the case's files under `uploads`".into(),
        Fix::ChooseModelApi => "set `model_api`".into(),
        Fix::ProvideBrowser => "install one, or name its program in BUCLE_CHROMIUM".into(),
        _ => "a case has only its own files, at $SITE and $OTHER".into(),
    }
}

/// Each case of a project, by its name and its folder.
pub fn find(project: &Path) -> anyhow::Result<Vec<(String, PathBuf)>> {
    let tests = project.join("tests");
    let none = || format!("{} has no cases; each is a folder with a {CASE_FILE} and its pages", tests.display());
    let mut cases = Vec::new();
    for entry in tests.read_dir().with_context(none)? {
        let entry = entry?;
        let folder = entry.path();
        // One that has lost its file must fail, not be passed over.
        if folder.join(CASE_FILE).exists() || folder.join(file::START_PAGE).exists() {
            cases.push((entry.file_name().to_string_lossy().into_owned(), folder));
        }
    }
    ensure!(!cases.is_empty(), none());
    cases.sort();
    Ok(cases)
}

/// The error is for a case that cannot be run.
pub async fn run(runtime: &Runtime, plugin: &Arc<Plugin>, folder: &Path) -> anyhow::Result<CaseResult> {
    let pages = Pages::serve(folder).await?;
    let own_folder = folder.to_owned();
    let origins = pages.origins.clone();
    let case = blocking(move || CaseFile::read(&own_folder, &origins)).await?;
    let model = ScriptedModel::serve(case.replies.clone().unwrap_or_default(), case.model_api).await?;
    let mut spec = spec_of(&case, plugin, &pages)?;
    let downloads = tempfile::tempdir()?;
    spec.files.downloads = Some(downloads.path().into());
    for name in &case.uploads {
        let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(is_inside, "the upload {name} is no file of the case");
        spec.files.uploads.push(folder.join(name));
    }
    if case.replies.is_some() {
        spec.model = Some(Model::new(&model.url, "scripted")?.api(case.model_api).prices(0.0, 0.0));
    }
    let recorder = CaseRecorder::default();
    let mut hooks = Hooks::new(in_case_file);
    hooks.recorders.push(Box::new(recorder.clone()));
    let mut differences = match plugin.kind() {
        PluginKind::Goal => goal::differences(runtime, spec, hooks, &case, &recorder).await?,
        PluginKind::Policy => policy::differences(runtime, spec, hooks, &case, &recorder).await?,
    };
    if differences.is_empty() && model.replies_left() > 0 {
        differences.push(format!("{} of the model's replies were not asked for", model.replies_left()));
    }
    let with_placeholders = |lines: Vec<String>| lines.iter().map(|line| pages.origins.hide_in(line)).collect();
    Ok(CaseResult { differences: with_placeholders(differences), story: with_placeholders(recorder.story()) })
}

fn spec_of(case: &CaseFile, plugin: &Arc<Plugin>, pages: &Pages) -> anyhow::Result<RunSpec> {
    let site = &pages.origins.site;
    let tested = PluginSpec::loaded(plugin.clone(), case.settings.clone(), false);
    let start = format!("{site}/{}", case.start.trim_start_matches('/'));
    let mut spec = RunSpec::new(tested.clone(), Author::Operator.gives(start));
    if plugin.kind() == PluginKind::Policy {
        spec.goal = PluginSpec::of(PluginSource::Client);
        spec.policies.list.push(tested);
        spec.client_settings
            .extend(case.instruction.clone().map(|text| ("instruction".into(), text.into())));
    }
    spec.allow.push(Author::Operator.gives(&pages.origins.other));
    spec.stand_in_origin = Some(pages.origins.other.clone());
    spec.strict_network = true;
    spec.parameters = case.parameters.clone().into_iter().collect();
    spec.limits = LimitOverrides::from_map(case.limits.clone())?;
    for (name, value) in &case.secrets {
        let purpose = SecretUse::of_field(true);
        spec.secrets.push(SecretSpec {
            name: name.clone(),
            origin: site.clone(),
            value: value.clone().into(),
            purpose,
        });
    }
    Ok(spec)
}
