//! What was built or stored with a release must work in every later one. These fixtures are never made again.

use crate::assert_has;
use crate::support::service::Service;
use crate::support::*;
use crate::traces::replay;
use sha2::Digest;

fn fixture(name: &str) -> String {
    root().join("host/tests/fixtures/0.1").join(name).to_str().unwrap().into()
}

#[test]
fn the_fixtures_are_unchanged() {
    let sums = std::fs::read_to_string(fixture("SHA256SUMS")).unwrap();
    assert!(sums.lines().count() > 4);
    for (sum, name) in sums.lines().filter_map(|line| line.split_once("  ")) {
        assert_eq!(hex::encode(sha2::Sha256::digest(std::fs::read(fixture(name)).unwrap())), sum, "{name}");
    }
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
    let mut service = Service::stopped(&Site::new(""), false, &[]);
    std::fs::copy(fixture("bucle.db"), service.data.path().join("bucle.db")).unwrap();
    service.restart();
    let tenant = service.with_token(&service.manage(&["rotate", "early"]));
    assert_eq!(tenant.get("/v1/runs").is(200).json["runs"][0]["output"], json!({"first_quote_author": "Grace Hopper"}));
    assert_eq!(tenant.get("/v1/secrets").is(200).json["secrets"][0]["name"], "PW");
    assert_eq!(tenant.get("/v1/tenant").is(200).json["quotas"]["daily_cost"], 2.5);
}
