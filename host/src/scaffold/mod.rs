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
const KIND_PLACEHOLDER: &str = "example-kind";
const WIT: &str = include_str!("../../wit/plugin.wit");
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

fn sdk(language: Language) -> Files {
    match language {
        Language::Rust => {
            let sources = files!("sdk" => "sdk/src/": "action.rs", "bindings.rs", "chat.rs", "computer.rs", "error.rs",
                "glue.rs", "lib.rs", "memory.rs", "outflow.rs", "page.rs", "plugin.rs", "reply.rs", "run.rs", "verdict.rs");
            [sources, vec![("sdk/Cargo.toml", template!("sdk.toml")), ("sdk/wit/plugin.wit", WIT)]].concat()
        }
        Language::Python => {
            let sources = files!("python/bucle" => "bucle/": "__init__.py", "action.py", "chat.py", "glue.py", "host.py",
                "memory.py", "outflow.py", "page.py", "plugin.py", "py.typed", "replies.py", "run.py", "schemas.py",
                "verdict.py");
            [sources, vec![("wit/plugin.wit", WIT)]].concat()
        }
        Language::Javascript => {
            let sources = files!("javascript/bucle" => "bucle/": "action.js", "chat.js", "glue.js", "host.js", "index.js",
                "memory.js", "outflow.js", "page.js", "plugin.js", "replies.js", "run.js", "schemas.js", "verdict.js");
            [sources, vec![("wit/plugin.wit", WIT)]].concat()
        }
    }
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
    // Neither the SDKs nor the WIT are published, so each project carries its copy.
    let files = [own_files(kind, language), cases(kind), sdk(language), vec![(".gitignore", IGNORED)]];
    for (file, template) in files.concat() {
        let content = template.replace(KIND_PLACEHOLDER, &kind.to_string()).replace(PLACEHOLDER, &name);
        let path = folder.join(file);
        let written =
            std::fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| std::fs::write(&path, content));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
