//! A message does not know its reader: only the command line may word a fix as a flag.

use crate::support::{Ran, bucle, files_in, root};
use std::collections::BTreeSet;

fn flags_in(text: &str) -> BTreeSet<String> {
    let words = text.split(|letter: char| !letter.is_ascii_lowercase() && letter != '-');
    words
        .filter(|word| word.starts_with("--") && word.contains(char::is_alphabetic))
        .map(Into::into)
        .collect()
}

#[test]
fn only_the_command_line_names_flags() {
    let known = flags_in(&std::fs::read_to_string(root().join("docs/cli.md")).unwrap());
    assert!(known.contains("--max-steps"));
    // The last two pass flags of the same names to other programs.
    let exempt = ["host/tests/", "host/src/cli/", "scaffold/javascript.rs", "connection/launch.rs"];
    let mut sources = files_in(&root().join("host"));
    sources.retain(|file| file.extension().is_some_and(|extension| extension == "rs"));
    sources.retain(|file| exempt.iter().all(|part| !file.to_str().unwrap().contains(part)));
    assert!(sources.len() > 200);
    for file in sources {
        let text = std::fs::read_to_string(&file).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests").next().unwrap().lines();
        let code: String = lines.filter(|line| !line.trim().starts_with("//")).collect();
        assert_eq!(&flags_in(&code) & &known, BTreeSet::new(), "in {file:?}");
    }
}

#[test]
fn a_run_file_in_place_of_a_goal_is_pointed_to_its_flag() {
    crate::assert_has!(Ran::of(&mut bucle(&["run", "list.toml", "--json"])).ended(2, "invalid").message(), "--file");
}
