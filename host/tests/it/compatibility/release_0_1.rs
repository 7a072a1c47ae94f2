//! Release 0.1.

use super::serve_copy;
use crate::assert_has;
use crate::support::service::Service;
use crate::support::*;
use crate::traces::replay;

/// The stored secret and the saved login are bound to this port.
const FIXTURE_PORT: u16 = 28956;

fn fixture(name: &str) -> String {
    super::fixture("0.1", name)
}

#[test]
fn the_first_releases_plugins_run() {
    let site = Site::new(button("Pay", "paid") + "<a href=# onclick=hit('on')>On</a>");
    let script = json!([["click", "button"], ["click", "a"], ["page"], ["show", 1]]);
    let ran = site
        .run(&fixture("goal.wasm"), &["--set", &format!("script={script}"), "--policy", &fixture("policy.wasm")])
        .done();
    assert_eq!(
        (&ran.result["output"]["outcomes"], site.hits()),
        (&json!(["not-approved", "ok", "ok", "ok"]), vec!["on".into()])
    );
}

#[test]
fn the_first_releases_trace_replays_and_reports() {
    assert_eq!(
        replay(&fixture("trace"), &[]).done().result["output"]["outcomes"],
        json!(["ok", "ok", "ok", "ok", "ok", "not-approved"])
    );
    let out = folder();
    Ran::of(&mut bucle(&["report", &fixture("trace"), "--out", &path(&out, "r.html")])).ok();
    assert_has!(std::fs::read_to_string(path(&out, "r.html")).unwrap(), "base64,", "no-payments");
}

#[test]
fn the_first_releases_database_opens() {
    let mut service = Service::stopped(&Site::new(""), Setup::Alone, &[]);
    std::fs::copy(fixture("bucle.db"), service.data.path().join("bucle.db")).unwrap();
    service.restart();
    let tenant = service.with_token(&service.manage(&["rotate", "early"]));
    assert_eq!(tenant.get("/v1/runs").is(200).json["runs"][0]["output"], json!({"first_quote_author": "Grace Hopper"}));
    assert_eq!(tenant.get("/v1/secrets").is(200).json["secrets"][0]["name"], "PW");
    assert_eq!(tenant.get("/v1/tenant").is(200).json["quotas"]["daily_cost"], 2.5);
}

#[test]
fn the_first_releases_task_trace_replays() {
    let replayed = replay(&fixture("task-trace"), &[]).done().result;
    assert_eq!(replayed["output"], "fine");
    assert_eq!(replayed["matches"], true);
}

#[test]
fn the_first_releases_traces_keep_its_rule_for_stalls() {
    assert_eq!(replay(&fixture("stalled-trace"), &[]).ended(0, "stuck").result["steps"], 1);
}

#[test]
fn the_first_releases_run_files_run() {
    let mut demo = Spawned::start(&mut bucle(&["demo", "--serve", "--listen", "127.0.0.1:0"]));
    let url = format!("http://{}", demo.line_after("http://"));
    let run = |file: &str| Ran::of(&mut bucle(&["run", "--file", &fixture(file), "--url", &url, "--json"]));
    run("runs/check.toml").done();
    assert_eq!(run("runs/scrape.toml").done().result["records"].as_array().unwrap().len(), 30);
    assert_has!(run("runs/suggest.toml").ended(2, "invalid").message(), "task needs a model");
}

/// One test, since both need the same port.
#[test]
fn the_first_releases_login_and_data_folder_work_also_on_postgres() {
    let page =
        "<script>hit(document.cookie + ' ' + localStorage.theme)</script><input type=password oninput=hit(value)>";
    let site = Site::on_port(FIXTURE_PORT, page);
    site.probe(json!([]), &["--login", &fixture("login.json")]).done();
    assert_eq!(site.hits(), ["sid=abc dark"]);

    for start in [Service::restart, Service::migrate] {
        its_data_folder_works(&site, start);
    }
}

fn its_data_folder_works(site: &Site, start: fn(&mut Service)) {
    let service = serve_copy(&fixture("data"), site, start);
    let tenant = service.with_token(&service.manage(&["rotate", "early"]));
    let old_run = tenant.get("/v1/runs").is(200).json["runs"][0].clone();
    let part = |name: &str| tenant.get(&format!("/v1/runs/{}/{name}", old_run["id"].as_str().unwrap())).is(200);
    assert_eq!(part("records").json, json!({"n": 1}));
    assert_has!(part("report").text(), "probe-goal", "base64,");
    let unpacked = folder();
    tar::Archive::new(&part("trace").bytes[..]).unpack(unpacked.path()).unwrap();
    let journal = fixture(&format!("data/runs/{}/journal.jsonl", old_run["id"].as_str().unwrap()));
    assert!(std::fs::read(journal).unwrap() == std::fs::read(path(&unpacked, "journal.jsonl")).unwrap());
    assert_eq!(replay(&path(&unpacked, ""), &[]).done().result["output"], old_run["output"]);

    let uploaded = tenant.get("/v1/plugins").is(200).json["plugins"][0]["digest"].clone();
    let settings = json!({"script": [["secret", "input", "PW"]]});
    let id = tenant.start(json!({"goal": uploaded, "url": "$SITE/", "settings": settings, "secrets": ["PW"]}));
    tenant.ends(&id, "done");
    assert_eq!(site.hits().last().unwrap(), "from-the-first-release");
}
