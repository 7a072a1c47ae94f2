use super::*;
use crate::assert_has;
use crate::support::process::{children, descendants, is_running, signal_process};

const COUNTER: &str = "<script>document.write(document.cookie || 'stranger'); document.cookie = 'known=1'</script>";

fn server_of(client: &Client) -> u32 {
    children(client.process.id())[0]
}

fn browser_of(client: &Client) -> Vec<u32> {
    descendants(server_of(client)).into_iter().filter(|id| is_running(*id)).collect()
}

#[test]
fn the_browser_starts_on_first_use_and_closes_when_idle_keeping_its_login() {
    let site = Site::new(COUNTER);
    let mut client = Client::new(&site, &["--idle-timeout", "2s"]);
    client.list();
    assert!(browser_of(&client).is_empty());
    assert_has!(client.opens(&site.origin), "stranger");
    assert!(!browser_of(&client).is_empty());
    until("the browser has closed", || browser_of(&client).is_empty());
    assert_has!(client.fails("snapshot", json!({})), "without a call", site.origin);
    assert_has!(client.opens(&site.origin), "known=1");
}

#[test]
fn a_crash_is_told_and_the_next_navigation_works() {
    let site = Site::new(button("Save", "saved"));
    let mut client = Client::new(&site, &[]);
    client.opens(&site.origin);
    browser_of(&client).into_iter().for_each(|id| signal_process(id, libc::SIGKILL));
    assert_has!(client.fails("click", json!({"target": "Save"})), "the browser failed");
    client.opens(&site.origin);
    client.clicks("Save");
    assert_eq!(site.hits(), ["saved"]);
}

#[test]
fn the_browser_dies_with_the_client_and_a_login_is_saved() {
    let site = Site::new(COUNTER);
    let files = folder();
    let login = path(&files, "login.json");
    let mut client = Client::new(&site, &["--save-login", &login]);
    client.opens(&site.origin);
    client.does("close", json!({}));
    client.opens(&site.fill("$SITE/elsewhere"));
    let family = descendants(client.process.id());
    client.process.kill().unwrap();
    until("server and browser have ended", || !family.iter().any(|id| is_running(*id)));
    assert_has!(Client::new(&site, &["--login", &login]).opens(&site.origin), "known=1");
}

#[test]
fn a_login_is_saved_if_the_client_dies_during_a_call() {
    let busy = [
        "<a href=/?delay=60000 onclick=hit(1)>Go</a>",
        "<button onclick='hit(1); for (;;);'>Go</button>",
        "<a href=/stream download onclick=hit(1)>Go</a>",
    ];
    for control in busy {
        let site = Site::new(format!("{COUNTER}<script>localStorage.token = 'stored'</script>{control}"));
        let files = folder();
        let login = path(&files, "login.json");
        let mut client = Client::new(&site, &["--save-login", &login, "--downloads", &path(&files, "")]);
        client.opens(&site.origin);
        let family = descendants(client.process.id());
        let order = json!({"tool": "browser_click", "arguments": {"target": "Go"}, "patience": 120});
        writeln!(client.process.stdin.as_mut().unwrap(), "{order}").unwrap();
        until("the click is made", || !site.hits().is_empty());
        client.process.kill().unwrap();
        until("server and browser have ended", || !family.iter().any(|id| is_running(*id)));
        assert_has!(std::fs::read_to_string(&login).expect(control), "known", "stored");
    }
}
