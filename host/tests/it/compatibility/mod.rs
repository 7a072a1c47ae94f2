//! What was built or stored with a release must work in every later one. These fixtures are never made again.

mod release_0_1;
mod release_0_2;

use crate::support::*;
use sha2::Digest;
use std::path::Path;

const RELEASES: [&str; 2] = ["0.1", "0.2"];

fn fixture(release: &str, name: &str) -> String {
    root().join("host/tests/fixtures").join(release).join(name).to_str().unwrap().into()
}

fn copy_folder(from: &str, to: &Path) {
    for file in files_in(Path::new(from)) {
        let copy = to.join(file.strip_prefix(from).unwrap());
        std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
        std::fs::copy(file, copy).unwrap();
    }
}

#[test]
fn the_fixtures_are_unchanged() {
    for release in RELEASES {
        let fixture = |name: &str| fixture(release, name);
        let sums = std::fs::read_to_string(fixture("SHA256SUMS")).unwrap();
        assert_eq!(sums.lines().count() + 1, files_in(Path::new(&fixture(""))).len(), "every fixture has its sum");
        for (sum, name) in sums.lines().filter_map(|line| line.split_once("  ")) {
            assert_eq!(hex::encode(sha2::Sha256::digest(std::fs::read(fixture(name)).unwrap())), sum, "{name}");
        }
    }
}

#[test]
fn each_releases_flags_are_taken() {
    let flags = RELEASES
        .map(|release| std::fs::read_to_string(fixture(release, "flags.txt")).unwrap())
        .concat();
    let mut help_pages = std::collections::HashMap::new();
    for line in flags.lines() {
        let (command, flag) = line.rsplit_once(' ').unwrap_or(("", line));
        let help = help_pages
            .entry(command)
            .or_insert_with(|| Ran::of(bucle(&[]).args(command.split_whitespace()).arg("--help")).ok().stdout);
        // A flag that another's description mentions does not count.
        let defines_it = |text: &str| {
            let words: Vec<_> = text.split([' ', ',', ']', '.']).filter(|word| !word.is_empty()).collect();
            let is_listed = words.iter().take(2).any(|word| *word == flag) && words[0].starts_with('-');
            is_listed || text.contains("alias") && words.contains(&flag)
        };
        assert!(help.lines().any(defines_it), "`bucle {command}` has lost {flag}");
    }
    assert!(help_pages.len() > 15);
}

/// Where `new` lacks something that `old` has. Wording is free to change.
fn losses(old: &Value, new: &Value, place: &str) -> Vec<String> {
    match old {
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, value)| !(value.is_string() && ["description", "summary"].contains(&key.as_str())))
            .flat_map(|(key, value)| losses(value, &new[key], &format!("{place}/{key}")))
            .collect(),
        Value::Array(items) => {
            let is_kept = |item| new.as_array().into_iter().flatten().any(|now| losses(item, now, "").is_empty());
            items
                .iter()
                .filter(|item| !is_kept(*item))
                .map(|item| format!("{place}: {item}"))
                .collect()
        }
        _ if old == new => Vec::new(),
        _ => vec![format!("{place}: {old} is now {new}")],
    }
}
