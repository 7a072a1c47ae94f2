//! A screen, and a person who works a browser on it with a real mouse and keyboard.

use super::*;
use futures_util::{SinkExt, StreamExt};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

pub struct Screen {
    _server: Spawned,
    pub display: String,
}

impl Screen {
    pub fn start() -> Self {
        let mut server = Spawned::start(Command::new("Xvfb").args([
            "-displayfd",
            "1",
            "-nolisten",
            "tcp",
            "-screen",
            "0",
            "1400x1100x24",
        ]));
        let number =
            eventually("Xvfb has a display", || server.printed().lines().find_map(|line| line.parse::<u32>().ok()));
        assert!(server.child.try_wait().unwrap().is_none());
        Self { _server: server, display: format!(":{number}") }
    }
}

pub fn browser_with_window() -> &'static str {
    let is_installed = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    ["chromium", "chromium-browser", "google-chrome"].into_iter().find(is_installed).unwrap()
}

/// Sees where things are through a debugging port of their own, and gives all input through the X server.
pub struct Person {
    screen: Screen,
    port: u16,
    files: tempfile::TempDir,
}

impl Person {
    pub fn new() -> Self {
        let (port, files) = (free_port(), folder());
        let script = format!("#!/bin/sh\nexec {} --remote-debugging-port={port} \"$@\"\n", browser_with_window());
        std::fs::write(path(&files, "browser"), script).unwrap();
        std::fs::set_permissions(path(&files, "browser"), PermissionsExt::from_mode(0o700)).unwrap();
        Self { screen: Screen::start(), port, files }
    }

    pub fn at<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env("DISPLAY", &self.screen.display)
            .env("BUCLE_CHROMIUM", path(&self.files, "browser"))
    }

    /// Starts `bucle record`, takes these steps, and presses Enter at the terminal.
    pub fn records(&self, command: &mut Command, steps: &[&str]) -> Ran {
        let mut recording = Spawned::with_input(self.at(command), Stdio::piped());
        recording.line_after("Then press Enter");
        self.does(steps);
        let _ = writeln!(recording.child.stdin.take().unwrap());
        recording.wait()
    }

    /// Each step is `click TARGET`, `double TARGET`, `see TARGET`, `type TEXT`, `key KEYS`, `window NAME` or
    /// `pause SECONDS`. `locate.js` says what a target is.
    pub fn does(&self, steps: &[&str]) {
        for step in steps {
            match step.split_once(' ').unwrap() {
                ("pause", seconds) => self.hand(&["sleep", seconds]),
                ("window", name) => {
                    until(name, || self.xdotool(&["search", "--onlyvisible", "--name", name]).exit == 0);
                    self.hand(&["sleep", "1"]);
                }
                ("type", text) => self.hand(&["type", "--delay", "40", text]),
                ("key", keys) => {
                    self.hand(&[&["key", "--delay", "150"], &Vec::from_iter(keys.split(' '))[..]].concat())
                }
                (verb, target) => {
                    let (x, y) = eventually(target, || RUNTIME.block_on(self.locate(target)));
                    self.hand(&["mousemove", &x.to_string(), &y.to_string(), "sleep", "0.4"]);
                    match verb {
                        "click" => self.hand(&["click", "1", "sleep", "0.4"]),
                        "double" => self.hand(&["click", "--repeat", "2", "--delay", "80", "1", "sleep", "0.4"]),
                        _ => assert_eq!(verb, "see"),
                    }
                }
            }
        }
    }

    fn hand(&self, words: &[&str]) {
        self.xdotool(words).ok();
    }

    fn xdotool(&self, words: &[&str]) -> Ran {
        Ran::of(
            Command::new("xdotool")
                .args(words)
                .env("DISPLAY", &self.screen.display)
                .env("LC_ALL", "C.UTF-8"),
        )
    }

    async fn locate(&self, target: &str) -> Option<(i64, i64)> {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let listed = client.get(format!("http://127.0.0.1:{}/json", self.port)).send().await.ok()?;
        let targets: Vec<Value> = serde_json::from_str(&listed.text().await.ok()?).ok()?;
        let expression = format!("{}; locate({})", include_str!("../../apps/locate.js"), json!(target));
        let call =
            json!({"id": 1, "method": "Runtime.evaluate", "params": {"expression": expression, "returnByValue": true}});
        for page in targets.iter().filter(|target| target["type"] == "page") {
            let (mut socket, _) =
                tokio_tungstenite::connect_async(page["webSocketDebuggerUrl"].as_str()?).await.ok()?;
            socket.send(call.to_string().into()).await.ok()?;
            let reply = tokio::time::timeout(Duration::from_secs(5), socket.next()).await.ok()??.ok()?;
            let reply: Value = serde_json::from_str(reply.to_text().ok()?).ok()?;
            if let Ok(point) = serde_json::from_value(reply["result"]["result"]["value"].clone()) {
                return Some(point);
            }
        }
        None
    }
}
