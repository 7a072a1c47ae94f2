//! A visible browser under Xvfb, with xdotool as the person's hand.

use super::*;
use crate::assert_has;
use crate::support::desktop::Screen;
use crate::support::process::OnTerminal;

const DOOR: &str = "<body><script>if (document.cookie) document.write('Welcome back')</script><button style='position:fixed;inset:40px 0 0' \
    onclick=\"document.cookie = 'in=1'; hit('person'); document.body.append('Solved'); location.search ? window.close() : this.remove()\">I am human</button>";

impl Screen {
    fn click_until_hit(&self, site: &Site) {
        until("the page feels the click", || {
            Ran::of(
                Command::new("xdotool")
                    .args(["mousemove", "600", "600", "click", "1", "sleep", "0.5"])
                    .env("DISPLAY", &self.display),
            )
            .ok();
            !site.hits().is_empty()
        });
    }
}

#[test]
fn a_person_signs_in_and_a_run_uses_that_login() {
    let screen = Screen::start();
    // The second page closes its window, as people do.
    for page in ["$SITE", "$SITE/?close"] {
        let (site, files) = (Site::new(DOOR), folder());
        let login = path(&files, "login.json");
        let mut command = bucle(&["login", &site.fill(page), "--save-login", &login, "--timeout", "100s"]);
        let mut terminal = OnTerminal::start(command.env("DISPLAY", &screen.display));
        terminal.wait_for("press Enter", 1);
        screen.click_until_hit(&site);
        terminal.type_line("");
        assert!(terminal.finish());
        site.task(&["--login", &login]).done();
        assert_has!(site.outline(0), "Welcome back");
    }
}

#[test]
fn with_no_display_or_no_enter_nothing_is_saved() {
    let (screen, site, files) = (Screen::start(), Site::new(DOOR), folder());
    let mut command = bucle(&["login", &site.origin, "--save-login", &path(&files, "login.json")]);
    assert_has!(Ran::of(command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY")).printed, "set DISPLAY");
    assert_has!(Ran::of(command.env("DISPLAY", &screen.display)).printed, "nothing was saved");
    assert!(files_in(files.path()).is_empty());
}

#[test]
fn a_goal_hands_over_to_the_person_and_goes_on() {
    let replies = || [act("hand-over", (), "Solve the puzzle")];
    let (screen, site, files) = (Screen::start(), Site::new(DOOR).replies(replies()), folder());
    let mut command = site.task_command(&["--headed", "--trace", &path(&files, "trace"), "--timeout", "100s"]);
    let mut terminal = OnTerminal::start(command.env("DISPLAY", &screen.display));
    assert_has!(terminal.wait_for("[y/N]", 1), "Solve the puzzle");
    screen.click_until_hit(&site);
    terminal.type_line("y");
    assert!(terminal.finish());
    assert_has!(site.last_prompt(), "Solved");
    assert_has!(site.requests()[0]["response_format"], "hand-over");
    Ran::of(&mut bucle(&["replay", &path(&files, "trace")])).ok();

    let unwatched = Site::new(DOOR).replies(replies());
    assert_has!(unwatched.task(&[]).printed, "nobody is watching", "--headed");
    assert!(!unwatched.requests()[0].to_string().contains("hand-over"));
}
