//! Plugin projects: writing a new one, and building it.

mod build;

pub use build::build;

use crate::sandbox::PluginKind;
use anyhow::{Context, ensure};
use std::path::Path;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "js")]
    Javascript,
}

type Files = Vec<(&'static str, &'static str)>;

/// Stands for the project's name in the templates, which are working plugins themselves.
const PLACEHOLDER: &str = "example-plugin";
const IGNORED: &str = "/*.wasm\n/target\n/node_modules\n/.venv\n__pycache__\n";

macro_rules! template {
    ($($path:expr),*) => {
        include_str!(concat!("../../assets/templates/", $($path),*))
    };
}

macro_rules! files {
    ($folder:literal => $prefix:literal: $($file:literal),*) => {
        vec![$((concat!($prefix, $file), template!($folder, "/", $file))),*]
    };
}

/// Neither the SDK nor the WIT is published, so each project carries its copy.
fn files(kind: PluginKind, language: Language) -> Files {
    let wit = include_str!("../../wit/plugin.wit");
    let mut files = match (language, kind) {
        (Language::Python, PluginKind::Goal) => files!("python-goal" => "": "app.py", "logic.py", "test_logic.py"),
        (Language::Python, PluginKind::Policy) => files!("python-policy" => "": "app.py", "logic.py", "test_logic.py"),
        (Language::Javascript, PluginKind::Goal) => {
            files!("javascript-goal" => "": "plugin.js", "logic.js", "logic.test.js", "package.json", "bundle.config.js")
        }
        (Language::Javascript, PluginKind::Policy) => {
            files!("javascript-policy" => "": "plugin.js", "logic.js", "logic.test.js", "package.json", "bundle.config.js")
        }
        (Language::Rust, _) => {
            let source = if kind == PluginKind::Goal { template!("rust/goal.rs") } else { template!("rust/policy.rs") };
            let project = [("Cargo.toml", template!("rust/manifest.toml")), ("src/lib.rs", source)];
            let sdk = files!("sdk" => "sdk/src/": "action.rs", "bindings.rs", "chat.rs", "error.rs", "glue.rs", "lib.rs",
                "memory.rs", "outflow.rs", "page.rs", "plugin.rs", "reply.rs", "run.rs", "verdict.rs");
            project
                .into_iter()
                .chain(sdk)
                .chain([("sdk/Cargo.toml", template!("sdk.toml"))])
                .collect()
        }
    };
    files.push((if matches!(language, Language::Rust) { "sdk/wit/plugin.wit" } else { "wit/plugin.wit" }, wit));
    files.push((".gitignore", IGNORED));
    files
}

/// A project is named after its folder.
fn name_of(folder: &Path) -> anyhow::Result<String> {
    let folder = folder.canonicalize().or_else(|_| std::path::absolute(folder))?;
    Ok(folder.file_name().context("the folder has no name")?.to_string_lossy().into())
}

pub fn create(folder: &Path, kind: PluginKind, language: Language) -> anyhow::Result<()> {
    let name = name_of(folder)?;
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    ensure!(
        is_plain && name.len() <= 64 && name.starts_with(|first: char| first.is_ascii_alphabetic()),
        "{name:?} cannot be a plugin's name; start with a letter, and use letters, digits, - and _"
    );
    let is_empty = folder
        .read_dir()
        .map_or(!folder.exists(), |mut entries| entries.all(|it| it.is_ok_and(|it| it.file_name() == ".git")));
    ensure!(is_empty, "{} exists and is not empty; name a new folder", folder.display());
    for (file, content) in files(kind, language) {
        let path = folder.join(file);
        let written = std::fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| std::fs::write(&path, content.replace(PLACEHOLDER, &name)));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
