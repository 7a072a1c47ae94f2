//! Starts a local Chromium.
//!
//! It speaks CDP over a pipe: no port is open for other programs to read its pages through, and it exits when the
//! pipe closes, so it cannot outlive a host that was killed.

use super::cdp::Connection;
use super::profile::Profile;
use super::program::{advice_for, find_program};
use super::transport::over_pipe;
use super::trust::{Certificate, create_store};
use anyhow::Context;
use bucle_core::{Identity, lock};
use bucle_os::{BROWSER_VARIABLES, PipeReader, ProcessGroup};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::io::AsyncReadExt;

const HEADLESS_FLAGS: &[&str] = &["--headless", "--mute-audio", "--hide-scrollbars"];
/// With room for the usual viewport below the toolbar.
const HEADED_FLAGS: &[&str] = &["--window-size=1280,1000"];
const FLAGS: &[&str] = &[
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-startup-window",
    "--no-default-browser-check",
    // WebGL is then drawn in software.
    "--disable-gpu",
    "--enable-unsafe-swiftshader",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-breakpad",
    "--password-store=basic",
    "--use-mock-keychain",
    "--disable-smooth-scrolling",
    // Otherwise pages are told that there is no mouse, and leave out what opens on hover.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
    "--disable-back-forward-cache",
    "--disable-popup-blocking",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    // Each site gets a process of its own, in the headless shell too.
    "--site-per-process",
    // No traffic of the browser's own. Runs have their own contexts, whose proxies resolve names.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    // WebRTC would go round the proxy. Full Chromium reads one spelling, and the shell the other.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    // The omnibox popups cost 33 MB per context.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,Translate,MediaRouter,OptimizationHints,\
        AutofillServerCommunication,HttpsUpgrades,PaintHolding",
];

const DISPLAY_VARIABLES: &[&str] = &["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY"];

/// A crash adds a long stack trace to its reason.
const KEPT_OUTPUT: usize = 16 << 10;

#[derive(Clone, Default)]
pub struct LaunchOptions {
    pub is_headed: bool,
    pub identity: Identity,
    pub trusted: Vec<Certificate>,
}

impl LaunchOptions {
    /// Flags reach what commands come too late for, such as a worker's own script.
    fn apply(&self, command: &mut Command, profile: &Path) -> anyhow::Result<()> {
        let Identity { user_agent, locale, .. } = &self.identity;
        command.args(if self.is_headed { HEADED_FLAGS } else { HEADLESS_FLAGS });
        command.arg(format!("--accept-lang={}", self.identity.languages()));
        command.args(user_agent.iter().map(|agent| format!("--user-agent={agent}")));
        command.args(locale.iter().map(|locale| format!("--lang={locale}")));
        if self.is_headed {
            // The file is looked for in the home folder, which may be another one below.
            command.envs(std::env::home_dir().map(|home| ("XAUTHORITY", home.join(".Xauthority"))));
            command.envs(DISPLAY_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        }
        if !self.trusted.is_empty() {
            create_store(profile, &self.trusted)?;
            command.env("HOME", profile);
        }
        Ok(())
    }
}

pub struct Process {
    program: PathBuf,
    group: ProcessGroup,
    stderr: Arc<Mutex<Vec<u8>>>,
    /// Dropped after the processes have been ended.
    _profile: Profile,
}

/// Chromium refuses to start as root with its own sandbox on.
pub fn lacks_own_sandbox() -> bool {
    bucle_os::is_root()
}

pub fn launch(options: &LaunchOptions) -> anyhow::Result<(Connection, Process)> {
    let program = find_program(options.is_headed)?;
    let profile = Profile::create().context("no room for a browser profile")?;
    let is_needed = |name: String| BROWSER_VARIABLES.iter().any(|kept| name.starts_with(kept));
    let inherited = std::env::vars_os().filter(|(name, _)| is_needed(name.to_string_lossy().to_uppercase()));
    let mut command = Command::new(&program);
    command.args(FLAGS).args(lacks_own_sandbox().then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}", profile.path().display()));
    command.env_clear().envs(inherited).stdin(Stdio::null()).stdout(Stdio::null());
    options.apply(&mut command, profile.path())?;
    // Its temporary files then go with the profile, unless that makes the path of its socket too long.
    if profile.path().as_os_str().len() < 55 {
        command.env("TMPDIR", profile.path());
    }
    let started = ProcessGroup::of_browser(command).with_context(|| format!("cannot start {}", program.display()));
    let (group, from_browser, to_browser, errors) = started?;
    let process = Process { program, group, stderr: Arc::default(), _profile: profile };
    tokio::spawn(keep_tail(errors, process.stderr.clone()));
    let _ = Profile::remove_abandoned();
    Ok((over_pipe(from_browser, to_browser), process))
}

async fn keep_tail(mut stderr: PipeReader, tail: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = [0; 4096];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        let mut tail = lock(&tail);
        tail.extend_from_slice(&chunk[..length]);
        let excess = tail.len().saturating_sub(KEPT_OUTPUT);
        tail.drain(..excess);
    }
}

impl Process {
    pub fn id(&self) -> u32 {
        self.group.id()
    }

    pub async fn last_words(&self) -> String {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let said = String::from_utf8_lossy(&lock(&self.stderr)).into_owned();
        let end = bucle_core::text::one_line(&said[said.ceil_char_boundary(said.len().saturating_sub(600))..], 600);
        match advice_for(&self.program, &said) {
            Some(advice) => format!("{advice}. It said: {end}"),
            None if end.is_empty() => "it exited without a word".into(),
            None => end,
        }
    }
}
