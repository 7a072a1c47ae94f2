//! Builds a Rust project with Cargo.

use super::tools::run;
use anyhow::{Context, ensure};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::process::Command;

const TARGET: &str = "wasm32-unknown-unknown";
const INSTALL: &str = "install Rust from https://rustup.rs";
const FLAG_SEPARATOR: &str = "\x1f";

/// Panic messages hold the paths of their sources, which should say nothing of the author's machine.
fn remapping_flags() -> Vec<String> {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    let cargo = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or(home.as_ref().map(|home| home.join(".cargo")));
    let mut folders = Vec::from_iter(home.map(|home| (home, "~")));
    if let Some(cargo) = cargo {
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
fn add_flags(cargo: &mut Command, flags: Vec<String>) {
    let encoded = std::env::var("CARGO_ENCODED_RUSTFLAGS");
    let spaced = || std::env::var("RUSTFLAGS").map(|own| Vec::from_iter(own.split_whitespace()).join(FLAG_SEPARATOR));
    match encoded.or_else(|_| spaced()) {
        Ok(own) => {
            let all: Vec<_> = [own].into_iter().filter(|own| !own.is_empty()).chain(flags).collect();
            cargo.env("CARGO_ENCODED_RUSTFLAGS", all.join(FLAG_SEPARATOR))
        }
        Err(_) => cargo.args(["--config", &format!("target.{TARGET}.rustflags={}", json!(flags))]),
    };
}

pub fn build(folder: &Path, file: &str) -> anyhow::Result<()> {
    let mut rustc = Command::new("rustc");
    let libraries = run(rustc.args(["--print", "target-libdir", "--target", TARGET]).current_dir(folder), INSTALL)?;
    ensure!(Path::new(libraries.trim()).is_dir(), "Rust's wasm target is missing; run `rustup target add {TARGET}`");

    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--target", TARGET, "--message-format=json-render-diagnostics"]);
    // This linker ships with rustc and emits a component, less than half the size of one for wasm32-wasip2.
    cargo.args(["--config", &format!("target.{TARGET}.linker=\"wasm-component-ld\"")]);
    add_flags(&mut cargo, remapping_flags());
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
