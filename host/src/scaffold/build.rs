//! Builds a plugin project with its language's own tools.

use super::name_of;
use anyhow::{Context, bail, ensure};
use serde_json::Value;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const RUST_TARGET: &str = "wasm32-unknown-unknown";
const BUNDLE_CONFIG: &str = "bundle.config.js";

/// Returns the path of the component.
pub fn build(folder: &Path) -> anyhow::Result<PathBuf> {
    let file = format!("{}.wasm", name_of(folder)?);
    match ["Cargo.toml", "app.py", "plugin.js"]
        .into_iter()
        .find(|marker| folder.join(marker).is_file())
    {
        Some("Cargo.toml") => build_rust(folder, &file),
        Some("app.py") => build_python(folder, &file),
        Some(_) => build_javascript(folder, &file),
        None => {
            bail!("{} holds no Cargo.toml, app.py or plugin.js; `bucle plugin new` writes a project", folder.display())
        }
    }?;
    Ok(folder.join(file))
}

/// Returns what the tool prints. Its errors go straight to the user.
fn run(folder: &Path, program: impl AsRef<Path>, arguments: &[&str], how_to_install: &str) -> anyhow::Result<String> {
    let program = program.as_ref();
    let output = match Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .stderr(Stdio::inherit())
        .output()
    {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("{} is missing; {how_to_install}", program.display())
        }
        output => output.with_context(|| format!("cannot start {}", program.display()))?,
    };
    ensure!(output.status.success(), "{} failed; its messages are above", program.display());
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// The project's own copy of a tool, or else the one on the PATH.
fn tool(folder: &Path, own_folder: &str, name: &str) -> PathBuf {
    std::path::absolute(folder.join(own_folder).join(name))
        .ok()
        .filter(|own| own.is_file())
        .unwrap_or_else(|| name.into())
}

fn world(source: &Path, policy_marker: &str) -> anyhow::Result<&'static str> {
    Ok(if crate::files::read_text_file(source)?.contains(policy_marker) { "policy-plugin" } else { "goal-plugin" })
}

fn build_rust(folder: &Path, file: &str) -> anyhow::Result<()> {
    const INSTALL: &str = "install Rust from https://rustup.rs";
    let libraries = run(folder, "rustc", &["--print", "target-libdir", "--target", RUST_TARGET], INSTALL)?;
    ensure!(
        Path::new(libraries.trim()).is_dir(),
        "Rust's wasm target is missing; run `rustup target add {RUST_TARGET}`"
    );
    // This linker ships with rustc and emits a component, less than half the size of one for wasm32-wasip2.
    let linker = format!("target.{RUST_TARGET}.linker=\"wasm-component-ld\"");
    let arguments = [
        "build",
        "--release",
        "--target",
        RUST_TARGET,
        "--config",
        &linker,
        "--message-format=json-render-diagnostics",
    ];
    let messages = run(folder, "cargo", &arguments, INSTALL)?;
    let messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let files = messages.flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default());
    let built = files
        .filter_map(|file| file.as_str().map(str::to_owned))
        .rfind(|file| file.ends_with(".wasm"));
    std::fs::copy(
        built.context("cargo built no .wasm file; set `crate-type = [\"cdylib\"]` under [lib]")?,
        folder.join(file),
    )?;
    Ok(())
}

fn build_python(folder: &Path, file: &str) -> anyhow::Result<()> {
    let world = world(&folder.join("app.py"), "class Policy")?;
    let arguments = ["--wit-path", "wit", "--world", world, "componentize", "app", "--output", file];
    let install = "run `pip install \"componentize-py==0.25.*\"`";
    run(folder, tool(folder, ".venv/bin", "componentize-py"), &arguments, install).map(drop)
}

fn build_javascript(folder: &Path, file: &str) -> anyhow::Result<()> {
    let world = world(&folder.join("plugin.js"), "export const policy")?;
    // The host offers no HTTP, so the engine must not import it.
    let mut arguments = vec!["componentize", "plugin.js", "--wit", "wit", "--world-name", world, "--out", file];
    arguments.extend(["--disable", "http", "fetch-event"]);
    // Only a bundle can import the project's other files and its packages.
    arguments.push("--bundle");
    if folder.join(BUNDLE_CONFIG).is_file() {
        arguments.extend(["--bundle-config", BUNDLE_CONFIG]);
    }
    let install = format!("run `npm install` in {}", folder.display());
    run(folder, tool(folder, "node_modules/.bin", "jco"), &arguments, &install).map(drop)
}
