//! Runs the listings of docs/writing-plugins.md.

use super::registries::Registry;
use super::{for_building, write};
use crate::assert_has;
use crate::support::*;
use std::process::Command;

struct Listing {
    language: String,
    file: Option<String>,
    text: String,
}

fn listings() -> Vec<Listing> {
    let manual = std::fs::read_to_string(root().join("docs/writing-plugins.md")).unwrap();
    let blocks = manual.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    let listing = |(info, text): (&str, &str)| Listing {
        language: info.split(' ').next().unwrap().into(),
        file: info.split('"').nth(1).map(String::from),
        text: format!("{text}\n"),
    };
    blocks.map(listing).collect()
}

/// Writes the listings whose titles are under this folder into a project.
pub fn write_listings(title: &str, project: &str) {
    let mut written = 0;
    for Listing { file, text, .. } in listings() {
        if let Some(file) = file.as_ref().and_then(|file| file.strip_prefix(&format!("{title}/"))) {
            write(format!("{project}/{file}"), &text);
            written += 1;
        }
    }
    assert!(written > 0, "{title}");
}

#[test]
fn the_tutorial_runs_with_cosign() {
    let (registry, demo) = (Registry::start(false), format!("127.0.0.1:{}", free_port()));
    let _site = Spawned::start(&mut bucle(&["demo", "--serve", "--listen", &demo]));
    let mut printed = String::new();
    for Listing { language, file, text } in listings() {
        if let Some(file) = file {
            // The other tests here run those of the reference.
            assert!(["quotes/", "ask", "once"].iter().any(|known| file.starts_with(known)), "{file}");
            write(registry.files.path().join(file), &text);
            continue;
        }
        assert_eq!(language, "sh");
        let script = text.replace("127.0.0.1:8000", &demo).replace("localhost:5000", &registry.address);
        printed += &registry.run(for_building(Command::new("bash").args(["-ec", &script]))).ok().printed;
    }
    assert_has!(printed, "ok      two-pages", "\"Ada Lovelace\",", "found (integer, required): How many");
    assert_has!(std::fs::read_to_string(path(&registry.files, "results.xml")).unwrap(), r#"tests="1" failures="0""#);
}
