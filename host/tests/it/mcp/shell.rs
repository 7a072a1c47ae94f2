//! `bucle browse` and `bucle skill`.

use crate::assert_has;
use crate::support::*;
use std::os::unix::fs::PermissionsExt;

/// Its sessions end with it.
struct Shell(tempfile::TempDir);

impl Shell {
    fn browse(&self, words: &[&str]) -> Ran {
        Ran::of(
            bucle(&["browse"])
                .args(words)
                .env("XDG_RUNTIME_DIR", self.0.path())
                .env("PW", "c4nary-7Qz"),
        )
    }

    fn socket(&self) -> std::path::PathBuf {
        self.0.path().join("bucle-sessions/default.socket")
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        for session in ["default", "other"] {
            self.browse(&["--session", session, "close"]);
        }
    }
}

const FORM: &str = "<form method=post action=/in><label>User <input name=u></label><label>Password <input type=password name=p></label>\
    <label>Size <select name=s><option>S<option>M</select></label><button>Send</button></form>";

#[test]
fn commands_share_a_session_and_a_failure_is_status_1() {
    let (site, shell) = (Site::new(FORM).page("/in", "Welcome"), Shell(folder()));
    assert_has!(shell.browse(&["snapshot"]).printed, "bucle browse open");
    assert_has!(
        shell.browse(&["open", &site.origin, "--secret", &site.fill("PW@$SITE")]).ok().stdout,
        "textbox \"User\""
    );
    shell.browse(&["--session", "other", "open", &site.origin, "--policy", "no-writes"]).ok();
    assert_has!(shell.browse(&["open", &site.origin, "--allow", "*"]).printed, "flags are fixed");

    shell.browse(&["fill-form", "User=a=b", "Size=M"]).ok();
    shell.browse(&["type", "Password", "{{PW}}"]).ok();
    assert_eq!(shell.browse(&["click", "Nothing"]).exit, 1);
    assert_eq!(shell.browse(&["navigate", &site.forbidden]).exit, 1);
    assert_eq!(shell.browse(&["--session", "other", "click", "Send"]).exit, 1);
    assert!(site.writes().is_empty() && site.trespasses().is_empty());
    assert_has!(shell.browse(&["click", "Send"]).ok().stdout, "Welcome");
    assert_eq!(site.bodies(), ["u=a%3Db&p=c4nary-7Qz&s=M"]);
    let picture = shell.browse(&["screenshot"]).ok().stdout;
    assert!(std::fs::read(picture.lines().last().unwrap()).unwrap().starts_with(b"\x89PNG"));
    shell.browse(&["close"]).ok();
    assert!(!shell.socket().exists());
}

#[test]
fn a_session_is_private_and_ends_when_idle() {
    let (site, shell) = (Site::new("Home"), Shell(folder()));
    shell.browse(&["open", &site.origin, "--idle-timeout", "3s"]).ok();
    let sessions = shell.socket().parent().unwrap().to_owned();
    assert_eq!(sessions.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert!(shell.socket().exists());
    until("the session has ended", || !shell.socket().exists());

    std::fs::set_permissions(&sessions, PermissionsExt::from_mode(0o755)).unwrap();
    assert_has!(shell.browse(&["open", &site.origin]).printed, "others can reach");
    assert_has!(shell.browse(&["--session", "../x", "snapshot"]).printed, "a session's name");
}

#[test]
fn a_bad_flag_at_open_is_told_and_leaves_no_session() {
    let shell = Shell(folder());
    let refused = shell.browse(&["open", "http://127.0.0.1:1", "--policy", "no-write"]);
    assert_eq!(refused.exit, 2);
    assert_has!(refused.printed, "no-writes");
    assert!(!shell.socket().exists());
}

#[test]
fn the_skill_names_each_command() {
    let skill = Ran::of(&mut bucle(&["skill"])).ok().stdout;
    assert!(skill.starts_with("---\nname: "));
    for tool in bucle_mcp::TOOLS.iter() {
        assert_has!(skill, format!("- `{}", tool.name.replace('_', "-")));
    }
}
