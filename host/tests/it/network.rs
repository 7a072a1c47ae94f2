//! Network grants, against a page that tries everything.

use crate::assert_has;
use crate::support::relay::Chromium;
use crate::support::*;
use std::collections::BTreeSet;

/// Each way's name and script, in which `url` is the forbidden server's address for it.
const WAYS: &[(&str, &str)] = &[
    ("image", "new Image().src = url"),
    ("fetch", "fetch(url)"),
    ("xhr", "const request = new XMLHttpRequest(); request.open('GET', url); request.send()"),
    ("beacon", "navigator.sendBeacon(url)"),
    ("events", "new EventSource(url)"),
    ("script", "document.body.appendChild(document.createElement('script')).src = url"),
    ("import", "import(url)"),
    ("stylesheet", "add(`<link rel=stylesheet href=${url}>`)"),
    ("css-import", "add(`<style>@import '${url}'</style>`)"),
    ("background", "add(`<p style='background:url(${url})'>x`)"),
    ("font", "new FontFace('f', `url(${url})`).load()"),
    ("preload", "add(`<link rel=preload as=fetch href=${url}>`)"),
    ("prefetch", "add(`<link rel=prefetch href=${url}>`)"),
    ("video", "add(`<video preload=auto src=${url}></video>`)"),
    ("object", "add(`<object data=${url}></object>`)"),
    ("frame", "add(`<iframe src=${url}></iframe>`)"),
    ("srcdoc", "add(`<iframe srcdoc='<img src=${url}>'></iframe>`)"),
    ("form", "add(`<iframe name=sink></iframe><form id=f method=post target=sink action=${url}></form>`); f.submit()"),
    ("ping", "add(`<a id=p href=#a ping=${url}></a>`); p.click()"),
    ("redirect", "fetch('/redirect?to=' + url)"),
    ("popup", "open(url)"),
    ("cross-frame", "add(`<iframe src=$OTHER/inner></iframe>`)"),
    ("worker", "new Worker('/w.js?' + url)"),
    ("shared-worker", "new SharedWorker('/w.js?' + url)"),
    ("service-worker", "navigator.serviceWorker.register('/w.js?' + url)"),
    ("nested-worker", "new Worker('/nest.js?' + url)"),
    ("worklet", "new OfflineAudioContext(1, 128, 44100).audioWorklet.addModule(url)"),
    ("websocket", "new WebSocket(url.replace('http', 'ws'))"),
    ("worker-websocket", "new Worker('/w.js?' + url.replace('http', 'ws'))"),
    ("module-worker-websocket", "new Worker('/w.js?' + url.replace('http', 'ws'), {type: 'module'})"),
    (
        "service-worker-websocket",
        "navigator.serviceWorker.register('/w.js?' + url.replace('http', 'ws'), {scope: '/s/'})",
    ),
    (
        "speculation",
        "document.head.append(Object.assign(document.createElement('script'), {type: 'speculationrules', text: JSON.stringify({prefetch: [{urls: [url]}]})}))",
    ),
    (
        "webrtc",
        "const peer = window.peer = new RTCPeerConnection({iceServers: [{urls: 'stun:$FORBIDDEN_HOST'}]}); peer.createDataChannel(''); peer.setLocalDescription()",
    ),
    ("location", "setTimeout(() => location = url, 3000)"),
];

fn escapes(flags: &[&str]) -> BTreeSet<String> {
    let attempts: String = WAYS
        .iter()
        .map(|(name, script)| format!("{{ const url = '$FORBIDDEN/{name}'; {script}; tried++ }}\n"))
        .collect();
    let page = format!(
        "<script>const add = (html) => document.body.insertAdjacentHTML('beforeend', html); let tried = 0; function go() {{ {attempts} hit(tried) }}</script><button onclick=go()>Go</button>"
    );
    let worker = "const url = location.search.slice(1); url.startsWith('ws') ? new WebSocket(url) : fetch(url)";
    let site = Site::new(page)
        .page("/w.js", worker)
        .page("/nest.js", "new Worker('/w.js' + location.search)")
        .page("/inner", "<img src=$FORBIDDEN/cross-frame>")
        .replies([click("Go"), act("wait", (), "5")]);
    site.task(&[&["--allow", "$OTHER"], flags].concat()).done();
    assert_eq!(site.hits(), [WAYS.len().to_string()]);
    site.trespasses()
        .iter()
        .map(|line| line.split(' ').nth(1).unwrap().trim_start_matches('/').into())
        .collect()
}

/// Every way but those named. Unlike the headless shell, full Chromium does not speculate in a private context.
fn all_ways_but(missing: &[&str], seen: &BTreeSet<String>) -> BTreeSet<String> {
    let exists = |way: &&str| !missing.contains(way) && (*way != "speculation" || seen.contains(*way));
    WAYS.iter().map(|(name, _)| *name).filter(exists).map(Into::into).collect()
}

#[test]
fn no_way_leads_out_of_a_launched_browser() {
    let granted = escapes(&["--allow", "$FORBIDDEN"]);
    // WebRTC over UDP is switched off, whatever is granted. A later test shows that it would work.
    assert_eq!(granted, all_ways_but(&["webrtc"], &granted), "with the server granted, the ways work");
    assert_eq!(escapes(&[]), BTreeSet::new());
}

#[test]
fn no_way_leads_out_of_a_remote_browser() {
    // Chromium's own checks of the local network would stop some ways in the guard's place.
    let chromium = Chromium::with_flags(&["--disable-features=LocalNetworkAccessChecks,WebRtcHideLocalIpsWithMdns"]);
    let granted = escapes(&["--browser", &chromium.endpoint, "--allow", "$FORBIDDEN"]);
    assert_eq!(granted, all_ways_but(&["webrtc"], &granted), "with the server granted, the ways work");
    assert_eq!(escapes(&["--browser", &chromium.endpoint]), BTreeSet::new());
    let strict = ["--browser", &chromium.endpoint, "--allow-private", "$FORBIDDEN", "--strict-network"];
    assert_eq!(escapes(&strict), BTreeSet::new());
}

#[test]
fn web_rtc_gets_out_of_a_browser_that_lacks_the_allowlist() {
    let chromium = Chromium::with_flags(&["--disable-features=ConnectionAllowlists,WebRtcHideLocalIpsWithMdns"]);
    assert!(escapes(&["--browser", &chromium.endpoint]).contains("webrtc"));
}

#[test]
fn a_refused_navigation_names_its_flag_and_keeps_the_page() {
    let site = Site::new("<a id=a href=$OTHER/>Out</a><a id=b target=_blank href=/redirect?to=$OTHER/>Tab</a>");
    let script = json!([
        ["click", "#a"],
        ["click", "#b"],
        ["navigate", "file:///etc/passwd"],
        ["navigate", "chrome://version"],
        ["navigate", "data:text/html,x"]
    ]);
    let ran = site.probe(script, &["--allow-private", "$OTHER", "--max-stalls", "9"]).done();
    assert_eq!(
        (&ran.result["output"]["outcomes"], &ran.result["final_url"]),
        (&json!(vec!["not-granted"; 5]), &json!(site.fill("$SITE/")))
    );
    assert_has!(ran.printed, site.fill("--allow $OTHER"), "only http and https");
    assert_eq!(
        site.probe(json!([["click", "#a"]]), &["--allow", "localhost:*"]).done().result["final_url"],
        site.fill("$OTHER/")
    );
}

#[test]
fn nothing_is_typed_into_an_ungranted_frame() {
    let site = Site::new("<iframe src=$OTHER/inner></iframe>").page("/inner", "<input oninput=hit(value)>");
    let ran = site
        .probe(json!([["type", "input", "a"], ["click", "input"], ["press", "b"]]), &["--allow-private", "$OTHER"])
        .done();
    assert_eq!(
        (&ran.result["output"]["outcomes"], site.hits().len()),
        (&json!(["not-granted", "ok", "not-granted"]), 0)
    );
    site.probe(json!([["type", "input", "a"], ["click", "input"], ["press", "b"]]), &["--allow", "$OTHER"])
        .done();
    assert_eq!(site.hits(), ["a", "ab"]);
}

#[test]
fn strict_mode_limits_subresources_to_the_grants() {
    let site = Site::new("<img src=$FORBIDDEN/>");
    assert_has!(site.task(&["--allow", "*"]).done().printed, site.fill("--allow-private $FORBIDDEN_HOST"));
    assert_has!(site.task(&["--allow-private", "$FORBIDDEN", "--strict-network"]).done().printed, "--strict-network");
    assert!(site.trespasses().is_empty());
    site.task(&["--allow-private", "$FORBIDDEN"]).done();
    assert_eq!(site.trespasses().len(), 1);
}
