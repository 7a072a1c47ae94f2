//! Builds a JavaScript project with jco.

use super::package::Package;
use super::stubs;
use super::tools::{run, tool};
use anyhow::Context;
use bucle_core::files::read_text_file;
use bucle_sandbox::PluginKind;
use serde_json::Value;
use std::io::Write;
use std::path::Path;
use std::process::Command;

const MANIFEST: &str = "package.json";
const BUNDLE_CONFIG: &str = "bundle.config.js";

fn package(folder: &Path) -> anyhow::Result<Package> {
    let path = folder.join(MANIFEST);
    let manifest: Value =
        serde_json::from_str(&read_text_file(&path)?).with_context(|| format!("cannot use {MANIFEST}"))?;
    Package::of(&manifest["bucle"], &manifest, MANIFEST)
}

/// A project carries its own copy of the WIT, which may be older than the host's.
fn wit_version(wit: &str) -> anyhow::Result<&str> {
    let version = wit.lines().find_map(|line| line.strip_prefix("package bucle:plugin@")?.strip_suffix(';'));
    version.context("wit/plugin.wit names no version of bucle:plugin")
}

/// A world has only its own interfaces, so the SDK cannot import them itself.
fn entry_module(Package { kind, about }: &Package, wit: &str) -> anyhow::Result<String> {
    let version = wit_version(wit)?;
    let own: &[&str] = match kind {
        PluginKind::Goal => &["delegation", "downloads", "inputs", "parameters", "records"],
        PluginKind::Policy => &["job-memory", "oversight", "verdicts"],
    };
    let mut interfaces = [&["browser", "memory", "model", "run"], own].concat();
    interfaces.retain(|name| wit.contains(&format!("interface {name} {{")));
    let identifier = |name: &&str| name.replace("-m", "M");
    let imports = interfaces
        .iter()
        .map(|name| format!("import * as {} from \"bucle:plugin/{name}@{version}\";\n", identifier(name)));
    let listed = Vec::from_iter(interfaces.iter().map(identifier)).join(", ");
    Ok(String::from_iter(imports)
        + "import { connect } from \"./bucle/glue.js\";\nimport plugin from \"./plugin.js\";\n"
        + &format!(
            "export const {{ lifecycle, goal, policy, outflowPolicy, outflowObserver }} = connect(plugin, \"{kind}\", {about}, {{ {listed} }});\n"
        ))
}

fn jco(folder: &Path) -> Command {
    tool(folder, "node_modules/.bin", "jco")
}

fn how_to_install(folder: &Path) -> String {
    format!("run `npm install` in {}", folder.display())
}

fn write_stubs(folder: &Path, destination: &Path) -> anyhow::Result<()> {
    for world in stubs::WORLDS {
        let mut command = jco(folder);
        command.args(["guest-types", "wit", "--quiet", "--world-name", world, "--out-dir"]);
        run(command.arg(destination), &how_to_install(folder))?;
    }
    Ok(())
}

pub fn build(folder: &Path, file: &str) -> anyhow::Result<()> {
    let package = package(folder)?;
    stubs::provide(folder, |destination| write_stubs(folder, destination))?;
    let source = entry_module(&package, &read_text_file(&folder.join("wit/plugin.wit"))?)?;
    let mut entry = tempfile::Builder::new().prefix(".entry-").suffix(".js").tempfile_in(folder)?;
    entry.write_all(source.as_bytes())?;

    let mut command = jco(folder);
    command.arg("componentize").args(entry.path().file_name());
    command.args(["--wit", "wit", "--world-name", package.world(), "--out", file]);
    // The host offers no HTTP, so the engine must not import it.
    command.args(["--disable", "http", "fetch-event"]);
    // Only a bundle can import the project's other files and its packages.
    command.arg("--bundle");
    if folder.join(BUNDLE_CONFIG).is_file() {
        command.args(["--bundle-config", BUNDLE_CONFIG]);
    }
    run(&mut command, &how_to_install(folder)).map(drop)
}
