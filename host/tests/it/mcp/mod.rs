//! `bucle mcp`, driven by the protocol's official clients, and `bucle browse`.

mod debugging;
mod goals;
mod guards;
mod lifetime;
mod playwright;
mod repeats;
mod shell;
mod tools;

use crate::support::*;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

/// The client's modes: with the handshake of 2025, and with the revision that has none.
const MODES: [&str; 2] = ["legacy", "auto"];
const TOKEN: &str = "token-of-the-tests";

fn server(site: &Site, flags: &[&str]) -> Command {
    let mut command = bucle(&["mcp", "--allow", &site.origin]);
    command.args(flags.iter().map(|flag| site.fill(flag)));
    command
}

/// Returns the server, and its address.
fn listening(mut command: Command) -> (Spawned, String) {
    let mut server = Spawned::start(command.args(["--listen", "127.0.0.1:0"]).env("BUCLE_MCP_TOKEN", TOKEN));
    let url = server.line_after("listening on ");
    (server, url)
}

struct Client {
    process: Child,
    answers: BufReader<ChildStdout>,
    /// All that it was told.
    heard: String,
    /// The handle that stands for a session, where the protocol has none.
    session: Option<String>,
}

impl Client {
    fn new(site: &Site, flags: &[&str]) -> Self {
        Self::over_stdio(&server(site, flags), "auto", None)
    }

    /// `person` is what the person says to every question; without one, the client cannot ask.
    fn over_stdio(server: &Command, mode: &str, person: Option<&str>) -> Self {
        let words = [server.get_program()].into_iter().chain(server.get_args());
        let words: Vec<_> = words.map(|word| word.to_str().unwrap()).collect();
        let mut command = Self::command(json!({"command": words, "mode": mode, "person": person}));
        for (name, value) in server.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        Self::start(command)
    }

    fn over_http(url: &str, mode: &str, person: Option<&str>) -> Self {
        Self::start(Self::command(json!({"url": url, "token": TOKEN, "mode": mode, "person": person})))
    }

    fn command(setup: Value) -> Command {
        let mut command = Command::new("python3");
        command
            .arg(root().join("host/tests/it/mcp/client.py"))
            .arg(setup.to_string())
            .current_dir(scratch());
        command
    }

    fn start(mut command: Command) -> Self {
        let log = std::fs::File::options()
            .create(true)
            .append(true)
            .open(scratch().join("mcp.log"))
            .unwrap();
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        Self { process, answers, heard: String::new(), session: None }
    }

    fn order(&mut self, order: Value) -> Value {
        writeln!(self.process.stdin.as_mut().unwrap(), "{order}").unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        self.heard += &line;
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("the client ended; see mcp.log in {:?}", scratch()))
    }

    fn list(&mut self) -> Value {
        self.order(json!({"tool": null}))
    }

    fn call(&mut self, tool: &str, mut arguments: Value) -> Value {
        if let Some(session) = &self.session {
            arguments["session"] = session.as_str().into();
        }
        let answer = self.order(json!({"tool": tool, "arguments": arguments, "patience": 120}));
        if let Some((_, rest)) = answer["text"].as_str().and_then(|text| text.split_once("in every later call: ")) {
            self.session = rest.lines().next().map(Into::into);
        }
        answer
    }

    #[track_caller]
    fn browse(&mut self, tool: &str, arguments: Value, is_to_fail: bool) -> String {
        let answer = self.call(&format!("browser_{tool}"), arguments);
        assert_eq!(answer["error"], is_to_fail, "{tool}: {answer}");
        answer["text"].as_str().unwrap().into()
    }

    #[track_caller]
    fn does(&mut self, tool: &str, arguments: Value) -> String {
        self.browse(tool, arguments, false)
    }

    #[track_caller]
    fn fails(&mut self, tool: &str, arguments: Value) -> String {
        self.browse(tool, arguments, true)
    }

    #[track_caller]
    fn opens(&mut self, url: &str) -> String {
        self.does("navigate", json!({"url": url}))
    }

    #[track_caller]
    fn clicks(&mut self, target: &str) -> String {
        self.does("click", json!({"target": target}))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}

#[track_caller]
fn reference(page: &str, control: &str) -> String {
    let before = page
        .split_once(&format!("] {control}"))
        .unwrap_or_else(|| panic!("no {control} in {page}"))
        .0;
    before.rsplit('[').next().unwrap().into()
}
