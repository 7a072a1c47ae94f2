pub mod desktop;
pub mod faulty;
pub mod process;
pub mod relay;
pub mod service;
pub mod site;
pub mod stores;

pub use process::{Ran, Spawned, bucle};
pub use serde_json::{Value, json};
pub use service::Setup;
pub use site::{Answer, Site};
pub use std::time::Duration;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Instant;

pub static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    tokio::runtime::Runtime::new().unwrap()
});

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn folder() -> tempfile::TempDir {
    tempfile::tempdir().unwrap()
}

pub fn path(folder: &tempfile::TempDir, name: &str) -> String {
    folder.path().join(name).to_str().unwrap().into()
}

pub fn scratch() -> PathBuf {
    env!("CARGO_TARGET_TMPDIR").into()
}

/// A plugin as `scripts/build-plugins` has just built it.
pub fn plugin(name: &str) -> String {
    let file = root().join(format!("plugins/target/wasm32-unknown-unknown/release/{}.wasm", name.replace('-', "_")));
    assert!(file.is_file(), "{name} has not been built; run scripts/test");
    file.to_str().unwrap().into()
}

/// A reply to the `task` goal.
pub fn act(action: &str, target: impl Into<Value>, value: impl Into<Value>) -> Answer {
    json!({"observation": "a page", "action": action, "target": target.into(), "value": value.into()})
        .to_string()
        .into()
}

/// A reply with several actions, each a list of its kind, target and value.
pub fn plan(actions: Value) -> Answer {
    let spelt_out = |action: &Value| json!({"action": action[0], "target": action[1], "value": action[2]});
    let mut actions = actions.as_array().unwrap().iter().map(spelt_out);
    let mut reply = actions.next().unwrap();
    reply["then"] = actions.collect();
    reply.to_string().into()
}

pub fn click(target: &str) -> Answer {
    act("click", target, ())
}

pub fn button(label: &str, event: &str) -> String {
    format!("<button onclick=\"hit('{event}')\">{label}</button>")
}

/// The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn eventually<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

pub fn all_bytes_in(folder: &Path) -> String {
    let read = |file| String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned();
    files_in(folder).into_iter().map(read).collect()
}

/// Asserts that a text holds each of some parts.
#[macro_export]
macro_rules! assert_has {
    ($text:expr, $($part:expr),+) => {{
        let text = $text.to_string();
        $(assert!(text.contains::<&str>($part.as_ref()), "{:?} is not in:\n{text}", $part);)+
    }};
}

/// The last line about each row in a batch's results.
pub fn last_words(results: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(results).unwrap();
    let lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let by_row: std::collections::BTreeMap<_, _> = lines.map(|line| (line["row"].as_u64().unwrap(), line)).collect();
    by_row.into_values().collect()
}
