//! Plugin projects: writing a new one, and building it.

mod build;
mod freshness;
mod javascript;
mod package;
mod python;
mod rust;
mod stubs;
mod tools;

pub use build::{build, build_if_changed};

use anyhow::{Context, ensure};
use bucle_sandbox::PluginKind;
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
const KIND_PLACEHOLDER: &str = "example-kind";
const IGNORED: &str = "/*.wasm\n/.bucle-built\n/.bucle-types\n/target\n/node_modules\n/.venv\n__pycache__\n";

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

/// The language's SDK and the WIT, as `scripts/build-plugins` has packed them.
fn write_sdk(folder: &Path, language: Language) -> std::io::Result<()> {
    let packed: &[u8] = match language {
        Language::Rust => include_bytes!("../../assets/sdks/rust.tar"),
        Language::Python => include_bytes!("../../assets/sdks/python.tar"),
        Language::Javascript => include_bytes!("../../assets/sdks/javascript.tar"),
    };
    let mut archive = tar::Archive::new(packed);
    archive.set_preserve_mtime(false);
    archive.unpack(folder)
}

fn own_files(kind: PluginKind, language: Language) -> Files {
    let by_kind = |goal, policy| if kind == PluginKind::Goal { goal } else { policy };
    match language {
        Language::Rust => vec![
            ("Cargo.toml", template!("rust/manifest.toml")),
            ("src/lib.rs", by_kind(template!("rust/goal.rs"), template!("rust/policy.rs"))),
        ],
        Language::Python => vec![
            ("pyproject.toml", template!("python/manifest.toml")),
            ("app.py", by_kind(template!("python/goal.py"), template!("python/policy.py"))),
        ],
        Language::Javascript => vec![
            ("package.json", template!("javascript/manifest.json")),
            ("jsconfig.json", template!("javascript/checking.json")),
            ("bundle.config.js", template!("javascript/bundle.config.js")),
            ("plugin.js", by_kind(template!("javascript/goal.js"), template!("javascript/policy.js"))),
        ],
    }
}

/// The templates of all languages behave alike, and so share their cases.
fn cases(kind: PluginKind) -> Files {
    match kind {
        PluginKind::Goal => {
            files!("goal-cases" => "tests/": "reports-the-page/case.toml", "reports-the-page/index.html",
            "follows-a-link/case.toml", "follows-a-link/index.html", "follows-a-link/prices.html")
        }
        PluginKind::Policy => files!("policy-cases" => "tests/": "refuses-to-delete/case.toml",
            "refuses-to-delete/index.html", "takes-other-words/case.toml", "takes-other-words/index.html"),
    }
}

/// A project is named after its folder.
fn name_of(folder: &Path) -> anyhow::Result<String> {
    let folder = dunce::canonicalize(folder).or_else(|_| std::path::absolute(folder))?;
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
    let files = [own_files(kind, language), cases(kind), vec![(".gitignore", IGNORED)]];
    for (file, template) in files.concat() {
        let content = template.replace(KIND_PLACEHOLDER, &kind.to_string()).replace(PLACEHOLDER, &name);
        let path = folder.join(file);
        let written =
            std::fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| std::fs::write(&path, content));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    // Neither the SDKs nor the WIT are published, so each project carries its copy.
    write_sdk(folder, language).with_context(|| format!("cannot write the SDK into {}", folder.display()))
}
