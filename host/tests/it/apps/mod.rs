//! Real jobs in real applications. Each is judged by the application's own data, never by Bucle's word.
//!
//! The model is scripted, but it gets its numbers as a real one would: from the outline.

mod batches;
mod by_points;
mod datasette;
mod django;
mod faulty_network;
mod gitea;
mod no_writes;
mod recording;

use crate::support::*;
use std::collections::VecDeque;
use std::process::Command;

const PASSWORD: &str = "correct-horse-9";

/// Makes a reply from the prompt.
type Decision = Box<dyn FnOnce(&str) -> Answer + Send>;

fn doing(actions: Value) -> Decision {
    Box::new(|_| plan(actions))
}

fn seeing(decide: impl FnOnce(&str) -> Value + Send + 'static) -> Decision {
    Box::new(|prompt| plan(decide(prompt)))
}

fn outline_in(prompt: &str) -> &str {
    prompt.split_once("Outline:\n").unwrap().1
}

/// The mark of the control that reads like `control`, in the first line of the outline that has `words` too.
fn mark(prompt: &str, words: &str, control: &str) -> u32 {
    let mut lines = outline_in(prompt).lines().filter(|line| line.contains(words));
    let before = lines
        .find_map(|line| line.split_once(&format!("] {control}")))
        .unwrap_or_else(|| panic!("{words} {control}\n{prompt}"))
        .0;
    before.rsplit('[').next().unwrap().parse().unwrap()
}

/// The cells of each row of the outline that has these words.
fn rows(prompt: &str, words: &str) -> Vec<Vec<String>> {
    let lines = outline_in(prompt).lines().filter(|line| line.starts_with('|') && line.contains(words));
    lines
        .map(|line| line[1..line.len() - 1].split('|').map(|cell| cell.trim().into()).collect())
        .collect()
}

struct App {
    _server: Spawned,
    origin: String,
    data: tempfile::TempDir,
}

impl App {
    fn start(name: &str) -> Self {
        let data = folder();
        let port = free_port();
        let mut command = Command::new(std::env::var("APPS_PYTHON").expect("scripts/test installs the applications"));
        command.arg("-B").arg(root().join("host/tests/apps/serve.py")).args([
            name,
            &path(&data, ""),
            &port.to_string(),
        ]);
        let mut server = Spawned::start(&mut command);
        server.line_after("the data is ready");
        Self { _server: server, origin: format!("http://127.0.0.1:{port}"), data }
    }

    fn sign_in(self, page: &str) -> Self {
        let login =
            doing(json!([["type", "Username", "ann"], ["type", "Password", "{{PW}}"], ["press", null, "Enter"]]));
        self.job(page, vec![login]);
        self
    }

    fn run(&self, model: &Site, goal: &str, page: &str, flags: &[&str]) -> Ran {
        Ran::of(&mut self.command(model, goal, page, flags)).done()
    }

    fn command(&self, model: &Site, goal: &str, page: &str, flags: &[&str]) -> Command {
        let login = path(&self.data, "login.json");
        let mut command =
            model.command(&plugin(goal), &[&["--url", &format!("{}{page}", self.origin)], flags].concat());
        command
            .args(["--strict-network", "--secret", &format!("PW@{}", self.origin)])
            .env("PW", PASSWORD);
        command.args(["--downloads", &path(&self.data, "downloads"), "--save-login", &login]);
        // The applications share two cores with the other tests.
        command.args(["--settle-timeout", "20s", "--target-timeout", "10s"]);
        if std::path::Path::new(&login).exists() {
            command.args(["--login", &login]);
        }
        command
    }

    /// Returns the run, and its last prompt.
    fn job(&self, page: &str, decisions: Vec<Decision>) -> (Ran, String) {
        let mut decisions = VecDeque::from(decisions);
        let model = Site::new("").script(move |request| {
            let prompt = request["messages"][1]["content"][0]["text"].as_str().unwrap();
            decisions.pop_front().map_or_else(|| act("done", (), ()), |decide| decide(prompt))
        });
        let ran = self.run(&model, "task", page, &["--set", "instruction=Do the job."]);
        assert!(!model.last_prompt().contains("FAILED"), "{}", model.last_prompt());
        (ran, model.last_prompt())
    }

    fn extract(&self, page: &str, settings: Value) -> Value {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let flags: Vec<_> = settings
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| format!("--set={name}={}", text(value)))
            .collect();
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();
        self.run(&Site::new(""), "extract", page, &flags).result["records"].clone()
    }

    /// The first column of each row, which the query has to make text.
    fn query(&self, sql: &str) -> Vec<String> {
        stores::query(&path(&self.data, "data.db"), sql)
    }

    fn query_json(&self, sql: &str) -> Value {
        self.query(sql).iter().map(|row| serde_json::from_str::<Value>(row).unwrap()).collect()
    }
}
