//! The browser that a person has open, with its real dialog for consent.

use super::*;
use crate::assert_has;
use crate::support::desktop::{Screen, browser_with_window};

const ALLOW: &[&str] = &["Tab", "space"];
const CANCEL: &[&str] = &["space"];
const SIGN_IN: &str = "<script>document.cookie = `sid=of-${location.hostname}`; localStorage.token = `at-${location.hostname}`;\
    hit('signed in'); setInterval(() => fetch('/alive'), 100)</script>";

struct Person {
    _browser: Spawned,
    screen: Screen,
    /// Their folder for settings, in which the browser has its usual place.
    settings: tempfile::TempDir,
}

impl Person {
    fn signed_in_at(site: &Site) -> Self {
        let (screen, settings) = (Screen::start(), folder());
        let data = path(&settings, "chromium");
        std::fs::create_dir(&data).unwrap();
        let state = json!({"devtools": {"remote_debugging": {"user-enabled": true}}});
        std::fs::write(format!("{data}/Local State"), state.to_string()).unwrap();
        let mut command = Command::new(browser_with_window());
        command.args([
            "--no-sandbox",
            "--no-first-run",
            "--window-position=0,0",
            "--window-size=1200,900",
            "--password-store=basic",
        ]);
        command.args([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-background-timer-throttling",
        ]);
        command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost");
        command.args([format!("--user-data-dir={data}"), site.fill("$SITE/in"), site.fill("$OTHER/in")]);
        let _browser = Spawned::start(command.env("DISPLAY", &screen.display));
        until("both tabs have signed in", || site.hits().len() == 2);
        Self { _browser, screen, settings }
    }

    /// Presses these keys until the command has ended.
    fn answers(&self, keys: &[&str], command: &mut Command) -> Ran {
        let mut running = Spawned::start(command.env("XDG_CONFIG_HOME", self.settings.path()).arg("-v"));
        until("the dialog is answered", || {
            let mut hand = Command::new("xdotool");
            hand.args(["sleep", "2", "mousemove", "600", "240", "key"])
                .args(keys)
                .args(["sleep", "1"]);
            Ran::of(hand.env("DISPLAY", &self.screen.display)).ok();
            running.child.try_wait().unwrap().is_some() || running.printed().contains("connected to a browser")
        });
        running.wait()
    }

    /// A dialog that opens between the two keys is cancelled.
    fn allows(&self, command: impl Fn() -> Command) -> Ran {
        eventually("it is allowed", || {
            Some(self.answers(ALLOW, &mut command())).filter(|ran| !ran.printed.contains("did not allow"))
        })
    }
}

#[test]
fn a_login_is_copied_and_a_run_is_guarded_only_with_consent() {
    let page = "<script>hit(`${document.cookie} ${localStorage.token}`); fetch('$FORBIDDEN/x'); new WebSocket('ws://$FORBIDDEN_HOST')</script>\
        <a href=$OTHER/who>Other</a>";
    let site = Site::new(page)
        .page("/in", SIGN_IN)
        .page("/who", "<script>hit(`other ${document.cookie}`)</script>");
    let (person, files) = (Person::signed_in_at(&site), folder());
    let login = path(&files, "login.json");
    let copying = || bucle(&["login", &site.origin, "--from-chrome", "--save-login", &login]);
    assert_has!(person.answers(CANCEL, &mut copying()).printed, "did not allow");
    assert!(files_in(files.path()).is_empty());

    person.allows(copying).ok();
    let saved = std::fs::read_to_string(&login).unwrap();
    assert_has!(saved, "of-127.0.0.1", "at-127.0.0.1");
    assert!(!saved.contains("localhost"), "{saved}");

    // A run file's origin is granted, and lends no login.
    std::fs::write(path(&files, "run.toml"), site.fill("allow = ['$OTHER']")).unwrap();
    let flags = ["--browser=chrome", "--file", &path(&files, "run.toml"), "--allow-private=$OTHER"];
    person.allows(|| site.probe_command(json!([["click", "a"]]), &flags)).done();
    assert_eq!(site.hits()[2..], ["sid=of-127.0.0.1 at-127.0.0.1", "other "]);
    assert!(site.trespasses().is_empty());
    person
        .allows(|| site.probe_command(json!([]), &["--browser=chrome", "--allow=$FORBIDDEN"]))
        .done();
    assert!(!site.trespasses().is_empty());
    let visits = site.visits();
    until("the person's tabs still work", || site.visits() > visits);
}

#[test]
fn a_browser_that_is_closed_or_has_consent_off_is_explained() {
    let settings = folder();
    let copy = |profile: &[&str]| {
        let mut command =
            bucle(&["login", "http://127.0.0.1:9/", "--save-login", &path(&settings, "login.json"), "--from-chrome"]);
        Ran::of(command.args(profile).env("XDG_CONFIG_HOME", settings.path()).env("HOME", settings.path())).printed
    };
    assert_has!(copy(&[]), "chrome://inspect/#remote-debugging");
    assert_has!(copy(&["firefox"]), "is not chrome, chromium, edge, brave or a folder");
}
