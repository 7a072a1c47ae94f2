//! Finds a Chromium on this machine, and knows the usual reasons why one does not start.

use bucle_core::{Fix, Message};
use std::path::{Path, PathBuf};

pub fn find_program(is_headed: bool) -> anyhow::Result<PathBuf> {
    let fits = |program: &Path| {
        program
            .file_name()
            .is_some_and(|name| !is_headed || !name.to_string_lossy().contains("headless"))
    };
    if let Some(chosen) = std::env::var_os("BUCLE_CHROMIUM").map(PathBuf::from).filter(|path| fits(path)) {
        return Ok(chosen);
    }
    let candidates = || bucle_os::browsers::programs().filter(|path| fits(path));
    let found = candidates().find(|path| !is_snap(path)).or_else(|| candidates().next());
    let kind = if is_headed { " that can show a window" } else { "" };
    Ok(found.ok_or_else(|| {
        Message::with_fix(format!("no Chromium, Chrome or Edge{kind} was found"), Fix::ProvideBrowser)
    })?)
}

pub const SNAP_ADVICE: &str = "Chromium from a snap has a temporary folder of its own, where Bucle cannot reach its \
    profile or downloads; install Chrome or chrome-headless-shell, and name it in BUCLE_CHROMIUM";

/// Ubuntu's `chromium-browser` is a script that starts the snap.
pub fn is_snap(program: &Path) -> bool {
    let script = bucle_core::files::read_capped(program, 1 << 14).unwrap_or_default();
    program.starts_with("/snap") || String::from_utf8_lossy(&script).contains("/snap/bin/")
}

/// `said` is what the program wrote before it ended.
pub fn advice_for(program: &Path, said: &str) -> Option<&'static str> {
    if said.contains("No usable sandbox") {
        return Some(
            "AppArmor keeps it from setting up its sandbox, as on Ubuntu 23.10 and later. Use Google's own Chrome, or \
             set CHROME_DEVEL_SANDBOX=/opt/google/chrome/chrome-sandbox, or give this program an AppArmor profile \
             with `userns,`",
        );
    }
    if said.contains("Missing X server") {
        return Some("there is no display to show it on; set DISPLAY");
    }
    if said.contains("error while loading shared libraries") {
        return Some("install the library that it names");
    }
    is_snap(program).then_some(SNAP_ADVICE)
}
