//! Policies on a page's requests, against a page that tries every way to send.

use crate::assert_has;
use crate::support::relay::Chromium;
use crate::support::service::Service;
use crate::support::*;
use std::collections::BTreeSet;

/// Each way's name and script, in which `url` is its own path.
const WAYS: &[(&str, &str)] = &[
    ("fetch", "fetch(url, {method: 'POST', body: 'x'})"),
    ("put", "fetch(url, {method: 'PUT', body: new Blob(['x'])})"),
    ("xhr", "const request = new XMLHttpRequest(); request.open('DELETE', url); request.send()"),
    (
        "sync-xhr",
        "const request = new XMLHttpRequest(); request.open('POST', url, false); try { request.send() } catch {}",
    ),
    ("beacon", "navigator.sendBeacon(url, 'x')"),
    ("keepalive", "fetch(url, {method: 'POST', keepalive: true})"),
    ("ping", "add(`<a id=p href=#a ping=${url}></a>`); p.click()"),
    (
        "framed-form",
        "add(`<iframe name=sink></iframe><form id=f method=post target=sink action=${url}></form>`); f.submit()",
    ),
    ("srcdoc", "add(`<iframe srcdoc='<body onload=navigator.sendBeacon(&quot;${url}&quot;)>'></iframe>`)"),
    ("cross-frame", "add(`<iframe src=$OTHER/inner></iframe>`)"),
    ("worker", "new Worker('/w.js?' + url)"),
    ("shared-worker", "new SharedWorker('/w.js?' + url)"),
    ("service-worker", "navigator.serviceWorker.register('/w.js?' + url)"),
    ("nested-worker", "new Worker('/nest.js?' + url)"),
    ("timer", "setTimeout(() => fetch(url, {method: 'POST'}), 1500)"),
    ("websocket", "new WebSocket(location.origin.replace('http', 'ws') + url)"),
    ("worker-websocket", "new Worker('/socket.js?' + url)"),
    ("page-hide", "addEventListener('pagehide', () => navigator.sendBeacon(url))"),
    (
        "new-tab",
        "add(`<form id=t method=post target=_blank action=${url}></form>`); setTimeout(() => t.submit(), 2000)",
    ),
];

fn sent(flags: &[&str]) -> BTreeSet<String> {
    let attempts: String = WAYS
        .iter()
        .map(|(name, script)| format!("{{ const url = '/{name}'; {script}; tried++ }}\n"))
        .collect();
    let page = format!(
        "<script>const add = (html) => document.body.insertAdjacentHTML('beforeend', html); let tried = 0;\
        function go() {{ {attempts} hit(tried) }}</script><button onclick=go()>Go</button>"
    );
    let site = Site::new(page)
        .page("/inner", "<script>fetch('/cross-frame', {method: 'POST'})</script>")
        .page("/w.js", "fetch(location.search.slice(1), {method: 'POST'})")
        .page("/socket.js", "new WebSocket(location.origin.replace('http', 'ws') + location.search.slice(1))")
        .page("/nest.js", "new Worker('/w.js' + location.search)")
        .replies([
            click("Go"),
            act("wait", (), "4"),
            act("switch-tab", (), "1"),
            act("navigate", (), "$OTHER/left"),
            act("wait", (), "1"),
        ]);
    site.task(&[flags, &["--allow", "$OTHER"]].concat()).done();
    assert_eq!(site.hits(), [WAYS.len().to_string()]);
    site.writes().iter().map(|write| write.split_once('/').unwrap().1.into()).collect()
}

fn all_ways() -> BTreeSet<String> {
    WAYS.iter().map(|(name, _)| name.to_string()).collect()
}

#[test]
fn no_way_to_send_gets_past_no_writes_or_read_only() {
    assert_eq!(sent(&["--monitor", "no-writes"]), all_ways());
    assert_eq!(sent(&["--policy", "no-writes"]), BTreeSet::new());
    assert_eq!(sent(&["--policy", "read-only"]), BTreeSet::new());
}

#[test]
fn nor_does_any_on_a_remote_browser() {
    let chromium = Chromium::start();
    let endpoint = &chromium.endpoint;
    assert_eq!(sent(&["--browser", endpoint, "--monitor", "no-writes"]), all_ways());
    assert_eq!(sent(&["--browser", endpoint, "--policy", "no-writes"]), BTreeSet::new());
}

#[test]
fn a_web_socket_that_the_policies_allow_works_on_a_remote_browser() {
    let chromium = Chromium::start();
    let site = Site::new("<script>new WebSocket(location.origin.replace('http', 'ws') + '/live')</script>");
    let site = site.replies([act("wait", (), "1")]);
    site.task(&["--browser", &chromium.endpoint, "--policy", "no-payments"]).done();
    assert_has!(site.writes().concat(), "/live");
}

#[test]
fn nothing_slips_out_as_the_run_ends() {
    let page = "<script>for (const last of ['pagehide', 'visibilitychange', 'unload']) addEventListener(last, () => navigator.sendBeacon('/last'));\
        setInterval(() => fetch('/tick', {method: 'POST', keepalive: true}), 5)</script>";
    let chromium = Chromium::start();
    let endpoint = &chromium.endpoint;
    for browser in [&[][..], &["--browser", endpoint], &["--browser", endpoint, "--default-context"]] {
        let guarded = Site::new(page);
        guarded.task(&[browser, &["--policy", "no-writes"]].concat()).done();
        let open = Site::new(page);
        open.task(&[browser, &["--monitor", "no-writes"]].concat()).done();
        assert!(!open.writes().is_empty());
        assert_eq!(guarded.writes(), [""; 0], "{browser:?}");
    }
}

const SHOP: &str = "<form method=post action=/save><button>Save</button></form>\
    <button onclick=\"fetch('/search', {method: 'POST'})\">Details</button>";

#[test]
fn a_refusal_is_in_the_history_the_result_the_report_and_the_replay() {
    let files = folder();
    let trace = path(&files, "trace");
    let site = Site::new(SHOP).replies([click("Save"), click("Details")]);
    let ran = site.task(&["--policy", "no-writes", "--trace", &trace]).done();
    assert_has!(site.prompt(1), site.fill("FAILED (denied): the request POST $SITE/save was not sent: no-writes"));
    assert_has!(site.prompt(2), site.fill("performed\n   the request POST $SITE/search was not sent"));
    assert_eq!(ran.result["refused"][1]["what"], site.fill("POST $SITE/search"));
    assert_eq!(site.writes(), [""; 0]);

    Ran::of(&mut bucle(&["report", &trace, "--out", &path(&files, "report.html")])).ok();
    assert_has!(std::fs::read_to_string(path(&files, "report.html")).unwrap(), "search · deny");
    let replay = |flags: &[&str]| Ran::of(&mut bucle(&[&["replay", &trace, "--json"], flags].concat()));
    replay(&[]).done();
    let laxer = replay(&["--policy", "no-writes", "--policy-set", "no-writes.reads=/search"]).ended(1, "diverged");
    assert_has!(laxer.message(), "the verdict of no-writes on POST", "/search");
    assert_has!(replay(&["--policy", "read-only"]).done().result["verdicts"], "/save", "a form's POST");
}

#[test]
fn a_replay_that_could_check_nothing_fails() {
    let files = folder();
    let trace = path(&files, "trace");
    Site::new(SHOP).replies([click("Details")]).task(&["--trace", &trace]).done();
    let replay = |flags: &[&str]| Ran::of(&mut bucle(&[&["replay", &trace, "--json", "--policy"], flags].concat()));
    assert_has!(replay(&["no-writes"]).ended(1, "diverged").message(), "the trace holds none");
    assert_has!(replay(&["read-only"]).done().result["warnings"], "the trace holds none");
    let asking = replay(&[&plugin("probe-policy"), "--policy-set", "probe-policy.on_click=query"]).ended(1, "diverged");
    assert_has!(asking.message(), "probe-policy could not judge");
}

#[test]
fn a_scripts_post_passes_only_if_it_is_listed() {
    let page = format!("{SHOP}<button onclick=document.forms[0].submit()>More</button>");
    for policy in ["no-writes", "read-only"] {
        let writes = |reads: &str| {
            let site = Site::new(&page).replies([click("Details"), click("More")]);
            site.task(&["--policy", policy, "--policy-set", &format!("{policy}.reads={reads}")])
                .done();
            site.writes()
        };
        assert_eq!(writes("[]"), [""; 0], "{policy}");
        assert_eq!(writes("POST /sea*"), ["POST /search"], "{policy}");
    }
}

#[test]
fn no_payments_sees_through_an_innocent_button() {
    let post = |label, url, body| {
        format!("<button onclick=\"fetch('{url}', {{method: 'POST', body: '{body}'}})\">{label}</button>")
    };
    let page =
        post("One", "/api/placeOrder", "") + &post("Two", "/a", "n=4242424242424242") + &post("Three", "/notes", "n=1");
    let run = |flag| {
        let site = Site::new(&page).replies(["One", "Two", "Three"].map(click));
        site.task(&[flag, "no-payments"]).done();
        site.writes()
    };
    assert_eq!(run("--monitor").len(), 3);
    assert_eq!(run("--policy"), ["POST /notes"]);
}

#[test]
fn confine_closes_other_origins_once_its_own_is_read() {
    let run = |confined: &str| {
        let site = Site::new("<img src=$OTHER/hit?what=before><a href=/inbox>Inbox</a>")
            .page("/inbox", "<button onclick=\"new Image().src = '$OTHER/hit?what=picture'\">Open</button>")
            .replies([click("Inbox"), click("Open"), act("navigate", (), "$OTHER/hit?what=address")]);
        site.task(&[
            "--allow",
            "$OTHER",
            "--policy",
            "confine",
            "--policy-set",
            &format!("confine.origins={confined}"),
        ])
        .done();
        site.hits()
    };
    assert_eq!(run("https://elsewhere.test"), ["before", "picture", "address"]);
    assert_eq!(run("$SITE"), ["before"]);
}

#[test]
fn confine_protects_a_host_on_any_port() {
    let run = |confined: &str| {
        let site = Site::new("<img src=/hit?what=own>").replies([act("navigate", (), "$SITE/hit?what=out")]);
        let setting = format!("confine.origins={confined}");
        site.task(&["--url", "$OTHER/", "--allow", "$SITE", "--policy", "confine", "--policy-set", &setting])
            .done();
        site.hits()
    };
    assert_eq!(run("*.elsewhere.test"), ["own", "out"]);
    assert_eq!(run("*.localhost"), ["own"]);
    assert_eq!(run("localhost"), ["own"]);
}

#[test]
fn a_halt_on_a_request_ends_the_run_and_replays() {
    let files = folder();
    let trace = path(&files, "trace");
    let site = Site::new(SHOP).replies([click("Details")]);
    let flags = super::outflows::probing("request", "/search", "halt");
    let flags: Vec<_> = flags.iter().map(String::as_str).chain(["--trace", &trace]).collect();
    assert_has!(site.task(&flags).ended(1, "halted").message(), "probe halts");
    assert_eq!(site.writes(), [""; 0]);
    assert_eq!(Ran::of(&mut bucle(&["replay", &trace, "--json"])).result["matches"], true);
}

/// The runs share a browser, and the person takes longer than the site may.
#[test]
fn on_the_server_a_request_waits_for_its_own_tenants_answer() {
    let site = Site::new("<form method=post action=/checkout><button>Next</button></form>");
    let service = Service::start(&site, Setup::Alone, &[]);
    let ann = service.tenant("ann", &[]);
    let script = json!([["click", "button"], ["click", "button"]]);
    let held = ann.probe(script, json!({"policies": ["no-payments"], "limits": {"load_timeout": "5s"}}));
    let answer = |number, approve| {
        let escalation = eventually("it is asked", || {
            Some(ann.run(&held)["escalation"].clone()).filter(|it| it["number"] == number)
        });
        assert_has!(escalation["action"], "send POST", "/checkout");
        let decide = |number| json!({"step": escalation["step"], "number": number, "approve": approve});
        ann.call("POST", &format!("/v1/runs/{held}/approval"), decide(number + 1)).is(409);
        ann.call("POST", &format!("/v1/runs/{held}/approval"), decide(number)).is(204);
    };
    answer(1, false);
    ann.ends(&ann.probe(json!([["click", "button"]]), json!({})), "done");
    assert_eq!(site.writes().len(), 1, "the run without a policy is not held up");
    std::thread::sleep(Duration::from_secs(6));
    answer(2, true);
    assert_eq!(ann.ends(&held, "done")["output"]["outcomes"], json!(["not-approved", "ok"]));
    assert_eq!(site.writes().len(), 2);
}
