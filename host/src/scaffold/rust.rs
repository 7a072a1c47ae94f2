//! Builds a Rust project with Cargo.

use super::tools::run;
use anyhow::{Context, ensure};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::process::Command;

const TARGET: &str = "wasm32-unknown-unknown";
const INSTALL: &str = "install Rust from https://rustup.rs";
const FLAG_SEPARATOR: &str = "\x1f";

fn cargo_home() -> Option<PathBuf> {
    let usual = || std::env::home_dir().map(|home| home.join(".cargo"));
    std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(usual)
}

/// Panic messages hold the paths of their sources, which should say nothing of the author's machine.
fn remapping_flags() -> Vec<String> {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    let mut folders = Vec::from_iter(home.map(|home| (home, "~")));
    if let Some(cargo) = cargo_home() {
        let registries = cargo.join("registry/src").read_dir().into_iter().flatten().flatten();
        folders.push((cargo, "cargo"));
        folders.extend(registries.map(|registry| (registry.path(), "deps")));
    }
    // The last one that matches counts.
    folders
        .iter()
        .map(|(folder, name)| format!("--remap-path-prefix={}={name}", folder.display()))
        .collect()
}

/// Cargo takes flags from the environment or from its configuration, never from both.
fn add_flags(cargo: &mut Command, folder: &Path, flags: Vec<String>) {
    let encoded = std::env::var("CARGO_ENCODED_RUSTFLAGS");
    let spaced = || std::env::var("RUSTFLAGS").map(|own| Vec::from_iter(own.split_whitespace()).join(FLAG_SEPARATOR));
    match encoded.or_else(|_| spaced()) {
        Ok(own) => {
            let all: Vec<_> = [own].into_iter().filter(|own| !own.is_empty()).chain(flags).collect();
            cargo.env("CARGO_ENCODED_RUSTFLAGS", all.join(FLAG_SEPARATOR))
        }
        Err(_) => cargo.args(["--config", &format!("{}.rustflags={}", table_in_use(folder), json!(flags))]),
    };
}

/// Flags for a target replace those under `[build]`, so ours go where the author's are.
fn table_in_use(folder: &Path) -> String {
    let folder = std::path::absolute(folder).unwrap_or_default();
    let places = folder.ancestors().map(|folder| folder.join(".cargo")).chain(cargo_home());
    let texts = places.filter_map(|place| std::fs::read_to_string(place.join("config.toml")).ok());
    let mut configs = texts.filter_map(|text| toml::from_str::<Value>(&text).ok());
    let variable = format!("CARGO_TARGET_{}_RUSTFLAGS", TARGET.to_uppercase().replace('-', "_"));
    let has_flags = |(name, table): (&String, &Value)| {
        (name == TARGET || name.starts_with("cfg(")) && !table["rustflags"].is_null()
    };
    let is_per_target = std::env::var_os(variable).is_some()
        || configs.any(|config| config["target"].as_object().is_some_and(|targets| targets.iter().any(has_flags)));
    if is_per_target { format!("target.{TARGET}") } else { "build".into() }
}

pub fn build(folder: &Path, file: &str) -> anyhow::Result<()> {
    let mut rustc = Command::new("rustc");
    let libraries = run(rustc.args(["--print", "target-libdir", "--target", TARGET]).current_dir(folder), INSTALL)?;
    ensure!(Path::new(libraries.trim()).is_dir(), "Rust's wasm target is missing; run `rustup target add {TARGET}`");

    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--target", TARGET, "--message-format=json-render-diagnostics"]);
    // This linker ships with rustc and emits a component, less than half the size of one for wasm32-wasip2.
    cargo.args(["--config", &format!("target.{TARGET}.linker=\"wasm-component-ld\"")]);
    add_flags(&mut cargo, folder, remapping_flags());
    let messages = run(cargo.current_dir(folder), INSTALL)?;

    let messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let files = messages.flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default());
    let built = files
        .filter_map(|file| file.as_str().map(str::to_owned))
        .rfind(|file| file.ends_with(".wasm"));
    let built = built.context("cargo built no .wasm file; set `crate-type = [\"cdylib\"]` under [lib]")?;
    std::fs::copy(built, folder.join(file))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn flags_are_added_to_the_projects_own() {
        let project = tempfile::tempdir().unwrap();
        std::fs::create_dir(project.path().join(".cargo")).unwrap();
        for table in ["build", "target.wasm32-unknown-unknown"] {
            std::fs::write(project.path().join(".cargo/config.toml"), format!("[{table}]\nrustflags = []")).unwrap();
            assert_eq!(super::table_in_use(project.path()), table);
        }
    }
}
