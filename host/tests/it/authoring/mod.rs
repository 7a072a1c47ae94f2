//! From `plugin new` to a registry, in three languages.

mod cases;
mod examples;
mod languages;
mod manual;
mod registries;

use crate::assert_has;
use crate::support::*;
use std::path::Path;
use std::process::Command;

/// With the tools that build plugins.
fn for_building(command: &mut Command) -> &mut Command {
    let own = Path::new(env!("CARGO_BIN_EXE_bucle")).parent().unwrap().display();
    let tools = std::env::var("WASM_PATH").or(std::env::var("PATH")).unwrap();
    command
        .env("PATH", format!("{own}:{tools}:{}", std::env::var("PATH").unwrap()))
        .env("CARGO_TARGET_DIR", scratch().join("projects"))
        .env("BUCLE_CACHE_DIR", scratch().join("cache"))
}

fn author(arguments: &[&str]) -> Ran {
    Ran::of(for_building(&mut bucle(arguments)))
}

fn write(file: impl AsRef<Path>, content: &str) {
    std::fs::create_dir_all(file.as_ref().parent().unwrap()).unwrap();
    std::fs::write(file, content).unwrap();
}

#[track_caller]
fn edit(file: &str, old: &str, new: &str) {
    let source = std::fs::read_to_string(file).unwrap();
    assert_has!(source, old);
    write(file, &source.replacen(old, new, 1));
}

fn copy(from: &Path, to: &str) {
    assert!(Command::new("cp").arg("-r").arg(from).arg(to).status().unwrap().success());
}

/// Each case has to fail once its pages are emptied.
#[track_caller]
fn cases_pass_and_need_their_pages(project: &Path, plugin: &str) {
    let scratch = folder();
    copy(&project.join("tests"), &path(&scratch, "tests"));
    let test = || author(&["plugin", "test", &path(&scratch, ""), "--plugin", plugin]);
    assert_has!(test().ok().stdout, " passed, 0 failed");
    for page in files_in(scratch.path()).iter().filter(|file| file.extension().unwrap() == "html") {
        write(page, "");
    }
    let emptied = test();
    assert!(emptied.exit == 1 && emptied.stdout.contains("\n0 passed"), "{}", emptied.printed);
}

#[test]
fn missing_tools_and_used_folders_are_explained() {
    let projects = folder();
    for (language, told) in [("rust", "rustup.rs"), ("python", "pip install"), ("javascript", "npm install")] {
        let project = path(&projects, language);
        Ran::of(&mut bucle(&["plugin", "new", &project, "--language", language])).ok();
        assert_has!(Ran::of(bucle(&["plugin", "build", &project]).env("PATH", "/nowhere")).printed, told);
        assert_has!(Ran::of(&mut bucle(&["plugin", "new", &project])).printed, "not empty");
    }
}

#[test]
fn inspect_list_completions_and_the_reference() {
    let facts = Ran::of(&mut bucle(&["plugin", "inspect", "first-author", "--json"])).ok().result;
    assert_eq!(
        (&facts["name"], &facts["settings"]["properties"]["author"]["default"]),
        (&json!("first-author"), &json!("Albert Einstein"))
    );
    assert!(
        facts["abilities"].to_string().contains("chat.ask") && !facts["abilities"].to_string().contains("fill-secret")
    );
    assert_eq!(Ran::of(&mut bucle(&["plugin", "list"])).ok().stdout.lines().count(), 16);
    assert_has!(Ran::of(&mut bucle(&["completions", "bash"])).ok().stdout, "--max-steps");
    let reference = Ran::of(&mut bucle(&["reference"])).ok().stdout;
    assert!(
        reference == std::fs::read_to_string(root().join("docs/cli.md")).unwrap(),
        "run `bucle reference > docs/cli.md`"
    );
}
