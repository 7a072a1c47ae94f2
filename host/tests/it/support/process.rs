use super::{Value, eventually, scratch};
use std::io::{Read, Seek, Write};
use std::os::fd::FromRawFd;
use std::process::{Child, Command, Stdio};

pub const MODEL_KEY: &str = "model-key-0123456789";

pub fn bucle(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bucle"));
    command
        .args(arguments)
        .env("BUCLE_CACHE_DIR", scratch().join("cache"))
        .current_dir(scratch());
    for key in [
        "BUCLE_MODEL_KEY",
        "OPENROUTER_API_KEY",
        "SCRAPELESS_API_KEY",
        "BUCLE_SECRETS_KEY",
        "TEMPORAL_API_KEY",
        "OPENAI_API_KEY",
        "ANTHROPIC_API_KEY",
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
    ] {
        command.env_remove(key);
    }
    command
}

pub struct Ran {
    pub exit: i32,
    pub result: Value,
    pub stdout: String,
    /// Both streams.
    pub printed: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        Spawned::start(command).wait()
    }

    #[track_caller]
    pub fn ended(self, exit: i32, code: &str) -> Self {
        assert_eq!((self.exit, self.result["code"].as_str()), (exit, Some(code)), "{}", self.printed);
        self
    }

    #[track_caller]
    pub fn done(self) -> Self {
        self.ended(0, "done")
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.exit, 0, "{}", self.printed);
        self
    }

    pub fn message(&self) -> &str {
        self.result["message"].as_str().unwrap()
    }
}

/// A process that is killed when this is dropped.
pub struct Spawned {
    pub child: Child,
    output: [tempfile::NamedTempFile; 2],
}

impl Spawned {
    pub fn start(command: &mut Command) -> Self {
        Self::with_input(command, Stdio::null())
    }

    pub fn with_input(command: &mut Command, input: Stdio) -> Self {
        let output = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
        command
            .stdin(input)
            .stdout(output[0].reopen().unwrap())
            .stderr(output[1].reopen().unwrap());
        let child = command
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}; scripts/test installs what is needed"));
        Self { child, output }
    }

    fn read(&self, stream: usize) -> String {
        let (mut file, mut bytes) = (self.output[stream].as_file(), Vec::new());
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
        String::from_utf8_lossy(&bytes).into()
    }

    pub fn printed(&self) -> String {
        self.read(0) + &self.read(1)
    }

    /// The rest of the first whole line that has this text.
    pub fn line_after(&mut self, marker: &str) -> String {
        eventually(marker, || {
            let (has_exited, printed) = (self.child.try_wait().unwrap().is_some(), self.printed());
            let found = printed.split_once(marker).and_then(|(_, rest)| Some(rest.split_once('\n')?.0.to_owned()));
            assert!(found.is_some() || !has_exited, "it exited before {marker:?}:\n{printed}");
            found
        })
    }

    pub fn signal(&self, signal: i32) {
        signal_process(self.child.id(), signal);
    }

    pub fn wait(&mut self) -> Ran {
        // Builds and long batches take minutes on a cold machine.
        let status = (0..150_000).find_map(|_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            self.child.try_wait().unwrap()
        });
        let (exit, stdout) =
            (status.unwrap_or_else(|| panic!("it hangs:\n{}", self.printed())).code().unwrap_or(-1), self.read(0));
        Ran { exit, result: serde_json::from_str(&stdout).unwrap_or_default(), printed: self.printed(), stdout }
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Spawned {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let printed = self.printed();
            eprintln!(
                "a process had printed:\n{}",
                &printed[printed.ceil_char_boundary(printed.len().saturating_sub(3000))..]
            );
        }
        self.kill();
    }
}

/// A process with a person at its terminal.
pub struct OnTerminal {
    child: Child,
    screen: std::fs::File,
    shown: String,
}

impl OnTerminal {
    pub fn start(command: &mut Command) -> Self {
        let (mut ours, mut theirs) = (0, 0);
        // SAFETY: openpty fills in two new descriptors, which the files then own.
        let (screen, terminal) = unsafe {
            assert_eq!(
                libc::openpty(&mut ours, &mut theirs, std::ptr::null_mut(), std::ptr::null(), std::ptr::null()),
                0
            );
            for end in [ours, theirs] {
                libc::fcntl(end, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            (std::fs::File::from_raw_fd(ours), std::fs::File::from_raw_fd(theirs))
        };
        let child = command
            .stdin(terminal.try_clone().unwrap())
            .stderr(terminal)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        // Or the screen would never end.
        command.stdin(Stdio::null()).stderr(Stdio::null());
        Self { child, screen, shown: String::new() }
    }

    fn read_more(&mut self) -> bool {
        let mut chunk = [0; 4096];
        let length = self.screen.read(&mut chunk).unwrap_or(0);
        self.shown += &String::from_utf8_lossy(&chunk[..length]);
        length > 0
    }

    /// Returns all that has been shown by then.
    pub fn wait_for(&mut self, text: &str, times: usize) -> &str {
        while self.shown.matches(text).count() < times {
            assert!(self.read_more(), "it ended before {text:?}:\n{}", self.shown);
        }
        &self.shown
    }

    pub fn type_line(&mut self, line: &str) {
        writeln!(self.screen, "{line}").unwrap();
    }

    /// Whether it succeeds.
    pub fn finish(&mut self) -> bool {
        while self.read_more() {}
        eprintln!("{}", self.shown);
        self.child.wait().unwrap().success()
    }
}

impl Drop for OnTerminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn signal_process(id: u32, signal: i32) {
    // SAFETY: kill has no preconditions.
    unsafe { libc::kill(id as i32, signal) };
}

pub fn children(id: u32) -> Vec<u32> {
    let threads = std::fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
    let listed = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok());
    listed
        .collect::<Vec<_>>()
        .join(" ")
        .split_whitespace()
        .map(|id| id.parse().unwrap())
        .collect()
}

pub fn descendants(id: u32) -> Vec<u32> {
    children(id)
        .into_iter()
        .flat_map(|child| [vec![child], descendants(child)].concat())
        .collect()
}

pub fn is_running(id: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z"))
}

pub fn command_line(id: u32) -> String {
    std::fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default()
}
