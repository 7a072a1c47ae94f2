//! Starts a local Chromium.
//!
//! It speaks CDP over a pipe: no port is open for other programs to read its pages through, and it exits when the
//! pipe closes, so it cannot outlive a host that was killed.

use super::cdp::Connection;
use super::program::{advice_for, find_program};
use super::transport::over_pipe;
use super::trust::{Certificate, create_store};
use anyhow::Context;
use bucle_core::{Identity, lock};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::{fs::MetadataExt, process::CommandExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tempfile::TempDir;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

/// Nothing can be read in the PDF viewer, so a PDF is downloaded.
const PREFERENCES: &str = r#"{"plugins": {"always_open_pdf_externally": true}}"#;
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

/// The rest of the environment holds keys and secrets.
const INHERITED: &[&str] =
    &["PATH", "HOME", "USER", "LANG", "LC_", "TZ", "XDG_", "FONTCONFIG_", "LD_LIBRARY_PATH", "CHROME_"];

const DISPLAY_VARIABLES: &[&str] = &["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY"];

/// A crash adds a long stack trace to its reason.
const KEPT_OUTPUT: usize = 16 << 10;
const PROFILE_PREFIX: &str = "bucle-profile-";
const LOCK_FILE: &str = "in-use";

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
    child: Child,
    stderr: Arc<Mutex<Vec<u8>>>,
    profile: TempDir,
    _in_use: File,
}

/// Chromium refuses to start as root with its own sandbox on.
pub fn lacks_own_sandbox() -> bool {
    // SAFETY: geteuid has no preconditions.
    unsafe { libc::geteuid() == 0 }
}

/// A host that was killed could not remove its profile, but it did let go of the lock in it.
fn remove_abandoned_profiles(own: &Path) -> std::io::Result<()> {
    let user = own.metadata()?.uid();
    for entry in std::fs::read_dir(std::env::temp_dir())?.flatten() {
        if entry.file_name().to_string_lossy().starts_with(PROFILE_PREFIX)
            && entry.metadata().is_ok_and(|folder| folder.is_dir() && folder.uid() == user)
            && File::open(entry.path().join(LOCK_FILE)).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
    Ok(())
}

pub fn launch(options: &LaunchOptions) -> anyhow::Result<(Connection, Process)> {
    let program = find_program(options.is_headed)?;
    let profile = tempfile::Builder::new()
        .prefix(PROFILE_PREFIX)
        .tempdir()
        .context("no room for a browser profile")?;
    // Locked before it gets its name, or another host could take the profile for abandoned.
    let in_use = tempfile::NamedTempFile::new_in(&profile)?;
    in_use.as_file().lock()?;
    let in_use = in_use.persist(profile.path().join(LOCK_FILE))?;

    std::fs::create_dir(profile.path().join("Default"))?;
    std::fs::write(profile.path().join("Default/Preferences"), PREFERENCES)?;

    let (commands, to_browser) = std::io::pipe()?;
    let (from_browser, replies) = std::io::pipe()?;
    let (errors_out, errors_in) = std::io::pipe()?;
    let inherited =
        std::env::vars_os().filter(|(name, _)| INHERITED.iter().any(|kept| name.to_string_lossy().starts_with(kept)));
    let mut command = Command::new(&program);
    command.args(FLAGS).args(lacks_own_sandbox().then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}", profile.path().display()));
    command
        .env_clear()
        .envs(inherited)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(errors_in);
    options.apply(&mut command, profile.path())?;
    // Its temporary files then go with the profile, unless that makes the path of its socket too long.
    if profile.path().as_os_str().len() < 55 {
        command.env("TMPDIR", profile.path());
    }
    let ends = [commands.as_raw_fd(), replies.as_raw_fd()];
    // SAFETY: the hook makes only system calls that are safe after a fork.
    unsafe {
        // Its own group keeps Ctrl-C from reaching it, and lets all its processes be ended together.
        command.process_group(0).pre_exec(move || {
            // Downloads are private from their first byte.
            libc::umask(0o077);
            // Chromium expects descriptors 3 and 4. Going by way of copies keeps one end from overwriting the other.
            for (copy, number) in ends.map(|end| libc::fcntl(end, libc::F_DUPFD_CLOEXEC, 10)).into_iter().zip([3, 4]) {
                if libc::dup2(copy, number) < 0 {
                    return Err(std::io::Error::last_os_error());
                }
            }
            Ok(())
        })
    };
    let child = command.spawn().with_context(|| format!("cannot start {}", program.display()))?;
    let process = Process { program, child, stderr: Arc::default(), profile, _in_use: in_use };
    tokio::spawn(keep_tail(pipe::Receiver::from_owned_fd(errors_out.into())?, process.stderr.clone()));
    let _ = remove_abandoned_profiles(process.profile.path());
    let receiver = pipe::Receiver::from_owned_fd(from_browser.into())?;
    let sender = pipe::Sender::from_owned_fd(to_browser.into())?;
    Ok((over_pipe(receiver, sender), process))
}

async fn keep_tail(mut stderr: pipe::Receiver, tail: Arc<Mutex<Vec<u8>>>) {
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
        self.child.id()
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

impl Drop for Process {
    fn drop(&mut self) {
        // SAFETY: the group is the child's own, and its id stays reserved until the wait below.
        unsafe { libc::killpg(self.child.id() as libc::pid_t, libc::SIGKILL) };
        let _ = self.child.wait();
        // A dying process can still add a file.
        for _ in 0..20 {
            if std::fs::remove_dir_all(&self.profile).is_ok() {
                break;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
