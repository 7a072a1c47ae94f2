//! What a run leaves on disk is its user's alone, and holds none of the page's credentials.

use crate::support::*;
use std::os::unix::fs::PermissionsExt;

#[test]
fn all_that_a_run_writes_is_private() {
    let files = folder();
    let at = |name| path(&files, name);
    let site = Site::new("<a href='/file?name=bill.csv'>Bill</a>")
        .page("/file", "7")
        .replies([click("Bill")]);
    let flags = ["--trace", &at("trace"), "--downloads", &at("files"), "--recipe", &at("job.json")];
    let ran = site.task(&[&flags[..], &["--save-login", &at("login.json")]].concat()).done();
    assert_eq!(ran.result["recipe"]["saved"], true);
    Ran::of(&mut bucle(&["report", &at("trace")])).ok();
    Ran::of(&mut bucle(&["report", &at("trace"), "--out", &at("report.html")])).ok();
    let selectors = ["--set", "item=a", "--set", r#"fields={"name":""}"#, "--set", "paging=none"];
    for name in ["records.csv", "records.jsonl"] {
        site.run("extract", &[&selectors[..], &["--out", &at(name)]].concat()).done();
    }

    let mut written = files_in(files.path());
    written.extend([at("trace").into(), at("files").into()]);
    assert!(written.iter().any(|file| file.ends_with("files/bill.csv")), "{written:?}");
    written.retain(|file| file.metadata().unwrap().permissions().mode() & 0o077 != 0);
    assert!(written.is_empty(), "others can read {written:?}");
}

#[test]
fn a_trace_holds_none_of_the_pages_credentials_and_still_replays() {
    // The page works its tokens out, so that they stand nowhere in its source.
    let page = "<label>Name <input id=n></label><button onclick=go()>Go</button><script>function go() {
        const token = (kind) => kind + '-' + 7719 * 3;
        const post = (body, headers) => fetch('/api?access=' + token('query'), {method: 'POST', body, headers});
        const parts = new FormData();
        parts.set('p', token('part'));
        post(JSON.stringify({name: n.value, refresh_token: token('json')}), {'X-Mine': token('header')});
        post(new URLSearchParams({p: token('form')}));
        post(parts);
        post('<a>' + token('xml') + '</a>');
    }</script>";
    let files = folder();
    let trace = path(&files, "trace");
    let site = Site::new(page).replies([act("type", "Name", "Acme"), click("Go")]);
    let probe = crate::outflows::probing("request", "json-23157", "deny");
    Ran::of(site.task_command(&["--trace", &trace]).args(probe)).done();
    assert_eq!(site.writes().len(), 3, "the policy saw the token, and refused that request");

    let journal = std::fs::read_to_string(format!("{trace}/journal.jsonl")).unwrap();
    let requests = journal.lines().filter(|line| line.contains(r#""type":"request""#)).collect::<String>();
    crate::assert_has!(requests, "x-mine", "refresh_token", "Acme");
    assert!(!requests.contains("23157"), "{requests}");

    let replay = |flags: &[&str]| Ran::of(&mut bucle(&[&["replay", &trace, "--json"], flags].concat())).done().result;
    assert_eq!(replay(&[])["matches"], true);
    let judged = replay(&["--policy", "no-writes"]);
    crate::assert_has!(judged["verdicts"], "/api");
    crate::assert_has!(judged["warnings"], "without the values that the page put in");
}

#[test]
fn an_escalation_shows_a_requests_fields_without_its_credentials() {
    let page = "<form method=post action=/buy><input type=hidden name=item value=Lamp>\
        <input type=hidden name=csrf id=c><button>Go</button></form><script>c.value = 7719 * 3</script>";
    let files = folder();
    let trace = path(&files, "trace");
    let site = Site::new(page).replies([click("Go")]);
    let probe = crate::outflows::probing("request", "/buy", "escalate");
    Ran::of(site.task_command(&["--trace", &trace]).args(probe)).done();
    crate::assert_has!(std::fs::read_to_string(format!("{trace}/journal.jsonl")).unwrap(), "item=Lamp&csrf=[hidden]");
}
