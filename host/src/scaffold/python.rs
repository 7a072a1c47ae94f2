//! Builds a Python project with componentize-py.

use super::package::Package;
use super::stubs;
use super::tools::{run, tool};
use anyhow::Context;
use bucle_core::files::{read_text_file, toml_file};
use serde_json::Value;
use std::path::Path;
use std::process::Command;

const MANIFEST: &str = "pyproject.toml";
const ENTRY: &str = "bucle_entry";
const INSTALL: &str = "run `pip install \"componentize-py==0.25.*\"`";

fn package(folder: &Path) -> anyhow::Result<Package> {
    let path = folder.join(MANIFEST);
    let manifest = toml_file::parse(&read_text_file(&path)?).with_context(|| format!("cannot use {MANIFEST}"))?;
    let manifest = Value::from(manifest);
    Package::of(&manifest["tool"]["bucle"], &manifest["project"], MANIFEST)
}

fn componentize_py(folder: &Path) -> Command {
    let mut command = tool(folder, &format!(".venv/{}", bucle_os::System::THIS.python_scripts()), "componentize-py");
    command.args(["--wit-path", "wit"]);
    command
}

fn write_stubs(folder: &Path, destination: &Path) -> anyhow::Result<()> {
    let mut command = componentize_py(folder);
    for world in stubs::WORLDS {
        command.args(["--world", world]);
    }
    run(command.arg("bindings").arg(destination), INSTALL).map(drop)
}

pub fn build(folder: &Path, file: &str) -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let package = package(folder)?;
    stubs::provide(folder, |destination| write_stubs(folder, destination))?;
    // A JSON object of texts is a Python dict as well.
    // A project has its own copy of the SDK, with the exports of its own WIT.
    let entry = format!("from bucle.glue import *\nprepare(\"{}\", {})\n", package.kind, package.about);
    std::fs::write(scratch.path().join(ENTRY).with_extension("py"), entry)?;
    let mut command = componentize_py(folder);
    command.args(["--world", package.world(), "componentize", ENTRY, "--output", file]);
    command.args(["--python-path", ".", "--python-path"]).arg(scratch.path());
    let own_packages = std::path::absolute(folder.join(".venv"))?;
    if own_packages.is_dir() {
        command.env("VIRTUAL_ENV", own_packages);
    }
    run(&mut command, INSTALL).map(drop)
}
