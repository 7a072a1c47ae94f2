//! What a run says of its writes, held against what the site got.

use crate::assert_has;
use crate::support::faulty::{Fault, FaultyProxy};
use crate::support::relay::Chromium;
use crate::support::*;
use axum::http::StatusCode;

const FORM: &str = "<form method=post action=/save><label>Name <input name=name></label><button>Save</button></form>";
const POST: &str = "fetch('/save', {method: 'POST', body: JSON.stringify({name: n.value})})";

/// A page that says "Saved", whatever comes of its script.
fn app(script: &str) -> String {
    format!(
        "<label>Name <input id=n></label><p id=m></p><button onclick=\"{script}; m.textContent = 'Saved'\">Save</button>"
    )
}

fn saving(page: &str) -> Site {
    Site::new(page).replies([act("type", "Name", "Acme"), click("Save")])
}

fn outcomes(ran: &Ran) -> Value {
    let writes = ran.result["writes"].as_array().unwrap().iter();
    json!([ran.result["wrote"], Value::from_iter(writes.map(|write| json!([write["outcome"], write["carries"]])))])
}

#[test]
fn a_write_is_in_the_result_the_prompt_the_replay_and_the_report() {
    let (site, files) = (saving(FORM), folder());
    let trace = path(&files, "trace");
    let ran = site.task(&["--trace", &trace]).done();
    let receipt = json!({"step": 2, "method": "POST", "url": site.fill("$SITE/save"), "status": 200,
        "outcome": "answered", "carries": {"name": "Acme"}});
    assert_eq!(json!([ran.result["wrote"], ran.result["writes"]]), json!(["yes", [receipt]]));
    assert_has!(site.last_prompt(), "/save was answered with HTTP status 200");
    let replayed = Ran::of(&mut bucle(&["replay", &trace, "--json"])).done();
    assert_eq!(outcomes(&replayed), outcomes(&ran));
    Ran::of(&mut bucle(&["report", &trace])).ok();
    assert_has!(all_bytes_in(files.path()), "was answered with HTTP status 200");
}

#[test]
fn a_model_cannot_call_a_failed_write_done() {
    for (status, body, wrote) in [
        (500, "{}", "maybe"),
        (422, "{}", "no"),
        (200, r#"{"ok": false}"#, "no"),
        (200, r#"{"data": null, "errors": [{"message": "taken"}]}"#, "no"),
    ] {
        let answer = (StatusCode::from_u16(status).unwrap(), [("content-type", "application/json")], body);
        let site = saving(&app(POST)).route("/save", move |_| answer);
        let ran = site.task(&[]).ended(1, "rejected");
        assert_eq!(outcomes(&ran), json!([wrote, [["failed", {"name": "Acme"}]]]), "{body}");
        assert_eq!(site.requests().len(), 4, "its first done is sent back, once");
    }
}

#[test]
fn writes_from_frames_workers_and_tabs_count_on_local_and_remote_browsers() {
    let chromium = Chromium::start();
    let worker = "onmessage = (it) => fetch('/save', {method: 'POST', body: JSON.stringify({name: it.data})})";
    for page in [
        "<iframe src=$OTHER/form></iframe>".to_owned(),
        app("worker.postMessage(n.value)") + "<script>const worker = new Worker('/worker.js')</script>",
        FORM.replace("<form", "<form target=_blank"),
    ] {
        for browser in [&[][..], &["--browser", &chromium.endpoint]] {
            let site = saving(&page).page("/form", FORM).page("/worker.js", worker);
            let ran = site.task(&[&["--allow", "$OTHER"], browser].concat()).done();
            assert_eq!(outcomes(&ran), json!(["yes", [["answered", {"name": "Acme"}]]]), "{page} {browser:?}");
        }
    }
}

#[test]
fn what_a_page_sends_by_itself_is_not_the_jobs() {
    let heartbeat = "<script>setInterval(() => fetch('/alive', {method: 'POST', body: 'alive'}), 300)</script>";
    let site = Site::new(app("") + heartbeat).replies([act("wait", (), 1), click("Save")]);
    assert_eq!(outcomes(&site.task(&[]).done()), json!(["no", []]));
    assert!(!site.writes().is_empty());
}

#[test]
fn done_waits_for_an_autosave() {
    let page = format!(
        "<label>Name <input id=n oninput=\"clearTimeout(window.t); t = setTimeout(() => {POST}, 2000)\"></label>"
    );
    let site = Site::new(page).replies([act("type", "Name", "Acme")]);
    assert_eq!(outcomes(&site.task(&[]).done()), json!(["yes", [["answered", {"name": "Acme"}]]]));
    assert_eq!(site.writes(), ["POST /save"]);
}

#[test]
fn a_post_that_a_307_sends_on_is_one_write() {
    let site = saving(FORM).route("/save", |_| (StatusCode::TEMPORARY_REDIRECT, [("location", "/real")]));
    assert_eq!(outcomes(&site.task(&[]).done()), json!(["yes", [["answered", {"name": "Acme"}]]]));
    assert_eq!(site.writes(), ["POST /save", "POST /real"]);
}

#[test]
fn a_post_whose_connection_breaks_is_in_doubt_and_is_not_sent_again() {
    for page in [FORM.to_owned(), app(POST)] {
        let site = saving(&page);
        let proxy = FaultyProxy::start(&site.origin, 0);
        proxy.plan((Fault::Drop, true));
        let ran = site.task(&["--url", &proxy.origin]);
        assert_eq!(ran.result["status"], "stopped", "{}", ran.printed);
        assert_eq!(outcomes(&ran), json!(["maybe", [["unanswered", {"name": "Acme"}]]]));
        assert_eq!(site.writes(), ["POST /save"]);
    }
}

#[test]
fn a_write_that_a_policy_holds_wrote_nothing() {
    let site = saving(&app(POST));
    let ran = site.task(&["--policy", "no-writes"]);
    assert_eq!((outcomes(&ran), site.writes()), (json!(["no", [["held", {"name": "Acme"}]]]), vec![]));
}
