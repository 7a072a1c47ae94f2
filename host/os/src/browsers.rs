//! Where each system keeps browsers and their data, and how to get one.

use super::System;
use etcetera::BaseStrategy;
use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// In this order. The headless shell starts and opens contexts several times faster.
const ON_PATH: &[&str] = &[
    "chromium-headless-shell",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
    "microsoft-edge-stable",
    "msedge",
];

/// Playwright's builds, each with the names that its program has had, below one more folder.
const OF_PLAYWRIGHT: [(&str, &[&str]); 2] = [
    (
        "chromium_headless_shell-",
        &["chrome-headless-shell", "chrome-headless-shell.exe", "headless_shell", "headless_shell.exe"],
    ),
    (
        "chromium-",
        &[
            "chrome",
            "chrome.exe",
            "Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing",
            "Chromium.app/Contents/MacOS/Chromium",
        ],
    ),
];

/// Each make, with its data folder under Linux's folder for settings, macOS's Application Support, and Windows's local
/// AppData.
const DATA_FOLDERS: &[(&str, [&str; 3])] = &[
    ("chrome", ["google-chrome", "Google/Chrome", "Google/Chrome/User Data"]),
    ("chromium", ["chromium", "Chromium", "Chromium/User Data"]),
    ("edge", ["microsoft-edge", "Microsoft Edge", "Microsoft/Edge/User Data"]),
    ("brave", ["BraveSoftware/Brave-Browser", "BraveSoftware/Brave-Browser", "BraveSoftware/Brave-Browser/User Data"]),
];

/// Looks an environment variable up.
type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// The programs that are there, the best first.
pub fn programs() -> impl Iterator<Item = PathBuf> {
    let on_path = ON_PATH.iter().filter_map(|name| which::which(name).ok());
    on_path.chain(std::iter::once_with(|| installed(System::THIS, &|name| std::env::var_os(name))).flatten())
}

fn installed(system: System, variables: Variables) -> Vec<PathBuf> {
    // A relative folder would be looked for wherever the command is run.
    let folder = |name: &str| variables(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let at_home = |path: &str| Some(folder("HOME")?.join(path));
    let (roots, programs, cache): (Vec<_>, &[&str], _) = match system {
        System::Linux => (
            vec![Some("/opt".into())],
            &["google/chrome/chrome", "microsoft/msedge/msedge"],
            folder("XDG_CACHE_HOME").or(at_home(".cache")),
        ),
        System::MacOs => (
            vec![Some("/Applications".into()), at_home("Applications")],
            &[
                "Google Chrome.app/Contents/MacOS/Google Chrome",
                "Chromium.app/Contents/MacOS/Chromium",
                "Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
            ],
            at_home("Library/Caches"),
        ),
        System::Windows => (
            ["ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"].map(folder).into(),
            &[
                "Google/Chrome/Application/chrome.exe",
                "Chromium/Application/chrome.exe",
                "Microsoft/Edge/Application/msedge.exe",
            ],
            folder("LOCALAPPDATA"),
        ),
    };
    let usual = programs
        .iter()
        .flat_map(|program| roots.iter().flatten().map(move |root| root.join(program)));
    let playwright = folder("PLAYWRIGHT_BROWSERS_PATH").or(cache.map(|cache| cache.join("ms-playwright")));
    usual
        .chain(playwright.iter().flat_map(|folder| of_playwright(folder)))
        .filter(|path| path.is_file())
        .collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The newest of each kind first.
fn of_playwright(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for (prefix, programs) in OF_PLAYWRIGHT {
        let revision = |build: &Path| build.file_name()?.to_str()?.strip_prefix(prefix)?.parse::<u32>().ok();
        let mut builds = Vec::from_iter(entries(folder).filter(|build| revision(build).is_some()));
        builds.sort_by_key(|build| Reverse(revision(build)));
        for inner in builds.iter().flat_map(|build| entries(build)) {
            found.extend(programs.iter().map(|program| inner.join(program)));
        }
    }
    found
}

/// Those of one make, or with an empty name of all.
pub fn data_folders(wanted: &str) -> Vec<PathBuf> {
    let Ok(base) = etcetera::choose_base_strategy() else { return Vec::new() };
    let home = base.home_dir();
    let root = match System::THIS {
        System::Linux => base.config_dir(),
        System::MacOs => home.join("Library/Application Support"),
        System::Windows => home.join("AppData/Local"),
    };
    let is_wanted = |make: &str| wanted.is_empty() || make.eq_ignore_ascii_case(wanted);
    let makes = DATA_FOLDERS.iter().filter(|(make, _)| is_wanted(make));
    let folders = makes.map(|(_, folders)| root.join(folders[System::THIS as usize]));
    folders
        .chain(is_wanted("chromium").then(|| home.join("snap/chromium/common/chromium")))
        .collect()
}

pub fn how_to_install() -> &'static str {
    match System::THIS {
        System::Linux => {
            "`apt install chromium` on Debian, `dnf install chromium` on Fedora, or `npx playwright install chromium`"
        }
        System::MacOs => "`brew install --cask google-chrome` or `npx playwright install chromium`",
        System::Windows => "`winget install Google.Chrome` or `npx playwright install chromium`",
    }
}

/// Where the browser asks the system's own trust store, and takes no other: how to add to that.
pub fn how_to_trust() -> Option<&'static str> {
    match System::THIS {
        System::Linux => None,
        System::MacOs => Some("add it to the keychain with `security add-trusted-cert FILE`"),
        System::Windows => Some("add it to your store with `certutil -user -addstore Root FILE`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_finds_its_browsers_and_then_playwrights_newest() {
        for (system, expected) in [
            (
                System::Linux,
                [
                    ".cache/ms-playwright/chromium_headless_shell-1200/chrome-headless-shell-linux64/chrome-headless-shell",
                    ".cache/ms-playwright/chromium-1000/chrome-linux64/chrome",
                    ".cache/ms-playwright/chromium-999/chrome-linux/chrome",
                ],
            ),
            (
                System::MacOs,
                [
                    "Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
                    "Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
                    "Library/Caches/ms-playwright/chromium-1100/chrome-mac/Chromium.app/Contents/MacOS/Chromium",
                ],
            ),
            (
                System::Windows,
                [
                    "LOCALAPPDATA/Google/Chrome/Application/chrome.exe",
                    "ProgramFiles(x86)/Microsoft/Edge/Application/msedge.exe",
                    "LOCALAPPDATA/ms-playwright/chromium-1200/chrome-win64/chrome.exe",
                ],
            ),
        ] {
            let home = tempfile::tempdir().unwrap();
            let expected = expected.map(|program| home.path().join(program));
            for program in &expected {
                std::fs::create_dir_all(program.parent().unwrap()).unwrap();
                std::fs::write(program, "").unwrap();
            }
            let variables = |name: &str| match name {
                "HOME" => Some(home.path().into()),
                "LOCALAPPDATA" | "ProgramFiles(x86)" => Some(home.path().join(name).into()),
                _ => None,
            };
            let mut found = installed(system, &variables);
            found.retain(|program| program.starts_with(home.path()));
            assert_eq!(found, expected);
        }
    }
}
