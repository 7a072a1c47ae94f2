//! What a tenant can see is tested twice: with the server performing runs, and with workers.

use super::{click_and_think, slow_site};
use crate::assert_has;
use crate::support::process::{children, descendants, signal_process};
use crate::support::service::{METRICS_TOKEN, Service, WORKER_TOKEN};
use crate::support::*;
use std::process::Command;

on_both_databases!(schemathesis_finds_no_server_error);

in_both_modes!(
    a_run_from_upload_to_replay,
    every_route_needs_the_right_token,
    a_tenant_can_name_nothing_of_the_servers,
    escalations_and_cancellation,
    secrets_are_write_only,
    quotas_hold,
    scheduling_is_fair,
    imposed_policies_cannot_be_removed,
    hostile_goals_and_dead_browsers_cost_only_their_own_runs
);

fn a_run_from_upload_to_replay(setup: Setup) {
    let site = Site::new(button("Go", "go"));
    let service = Service::start(&site, setup, &[]);
    let ann = service.tenant("ann", &[]);
    let (goal, script) = (ann.upload("probe-goal"), json!([["click", "button"], ["emit", {"a": 1}, 2], ["show", 1]]));
    assert_eq!(ann.get("/v1/plugins").is(200).json["plugins"][0]["manifest"]["name"], "probe-goal");
    let submit = |url: &str| {
        let request = json!({"goal": goal, "url": url, "settings": {"script": script}});
        ann.send("POST", "/v1/runs", &[("idempotency-key", "k")], request.to_string().into())
    };
    let id = submit(&site.origin).is(202).json["id"].as_str().unwrap().to_owned();
    assert_eq!(submit(&site.origin).is(202).json["id"], *id);
    submit(&site.fill("$SITE/other")).is(422);
    ann.call("DELETE", &format!("/v1/plugins/{goal}"), json!(null)).is(204);

    let events = |after: &str| {
        ann.send("GET", &format!("/v1/runs/{id}/events"), &[("last-event-id", after)], Vec::new())
            .is(200)
            .text()
    };
    let live = events("0");
    assert_has!(live, "event: proposal", "event: screenshot", "event: record", "event: end");
    let third = live.split("id: ").nth(3).unwrap();
    assert!(
        live.ends_with(&events(third.lines().next().unwrap()))
            && !events(third.lines().next().unwrap()).contains(third)
    );
    let last = live.rsplit("id: ").next().unwrap().lines().next().unwrap();
    ann.send("GET", &format!("/v1/runs/{id}/events"), &[("last-event-id", last)], Vec::new())
        .is(204);
    assert_eq!(ann.get(&format!("/v1/runs/{id}/records?format=csv")).is(200).text(), "\"a\"\n1\n1\n");
    assert_eq!(ann.get(&format!("/v1/runs/{id}/records?format=json")).is(200).json, json!([{"a": 1}, {"a": 1}]));
    let run = ann.ends(&id, "done");
    assert_eq!((&run["steps"], &run["usage"]["cost_usd"], site.hits().len()), (&json!(4), &json!(0.01), 1));
    assert_eq!(ann.get("/v1/tenant").is(200).json["spending"][0]["cost_usd"], 0.01);
    assert_eq!(ann.get(&format!("/v1/runs/{id}/records")).is(200).text(), "{\"a\":1}\n{\"a\":1}\n");
    assert_has!(ann.get(&format!("/v1/runs/{id}/report")).is(200).text(), "base64,");
    let picture = live.split("\"file\":\"").nth(1).unwrap().split('"').next().unwrap();
    assert!(
        ann.get(&format!("/v1/runs/{id}/screenshots/{picture}"))
            .is(200)
            .bytes
            .starts_with(b"\x89PNG")
    );
    ann.get(&format!("/v1/runs/{id}/screenshots/..%2F..%2F..%2Fbucle.db")).is(404);
    let unpacked = folder();
    tar::Archive::new(&ann.get(&format!("/v1/runs/{id}/trace")).is(200).bytes[..])
        .unpack(&unpacked)
        .unwrap();
    crate::traces::replay(&path(&unpacked, ""), &[]).done();
    assert_has!(
        service.with_token(METRICS_TOKEN).get("/metrics").is(200).text(),
        "bucle_runs_ended_total{code=\"done\"} 1",
        "bucle_runs_ended_total{code=\"interrupted\"} 0"
    );
    ann.call("DELETE", &format!("/v1/runs/{id}"), json!(null)).is(204);
    assert_eq!(ann.get("/v1/tenant").json["stored_bytes"], 0);
}

fn every_route_needs_the_right_token(setup: Setup) {
    let service = Service::start(&Site::new(button("Pay", "paid")), setup, &[]);
    let (ann, bo) = (service.tenant("ann", &[]), service.tenant("bo", &[]));
    let (digest, id) = (ann.upload("probe-goal"), ann.probe(json!([["show", 1]]), json!({})));
    ann.call("PUT", "/v1/secrets/PW", json!({"value": "x", "origin": "$SITE"})).is(204);
    ann.ends(&id, "done");
    ann.call("PUT", "/v1/files/PW", json!({"n": 1})).is(204);
    ann.call("PUT", "/v1/recipes/PW", json!({})).is(204);
    ann.put("/v1/logins/PW", "127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t1").is(204);
    ann.call("PUT", "/v1/jobs/PW", json!({"goal": "first-author", "url": "$SITE/"})).is(204);
    let batch =
        ann.batch(json!({"run": {"goal": digest, "url": "$SITE/{{n}}", "settings": {"script": []}}, "rows": "PW"}));
    let webhook = ann.call("POST", "/v1/webhooks", json!({"url": "$SITE/"})).is(201).json["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let waiting = ann.probe(json!([["click", "button"]]), json!({"policies": ["no-payments"]}));
    ann.when(&waiting, "waiting");
    let events = ann.get(&format!("/v1/runs/{id}/events")).text();
    let picture = events.split("\"file\":\"").nth(1).unwrap().split('"').next().unwrap();
    let yearly = json!({"cron": "0 0 29 2 *", "timezone": "UTC", "run": {"goal": "first-author", "url": "$SITE/"}});
    let schedule = ann.call("POST", "/v1/schedules", yearly).is(201).json["id"].as_str().unwrap().to_owned();
    let (document, mut operations) = (ann.get("/openapi.json").json, 0);
    for (template, methods) in document["paths"].as_object().unwrap().iter().filter(|(path, _)| *path != "/healthz") {
        let path = template
            .replace("batches/{id}", &format!("batches/{batch}"))
            .replace("webhooks/{id}", &format!("webhooks/{webhook}"))
            .replace("schedules/{id}", &format!("schedules/{schedule}"))
            .replace("{id}", &id)
            .replace("{digest}", &digest)
            .replace("{name}", "PW")
            .replace("{file}", picture);
        for method in methods.as_object().unwrap().keys().map(|method| method.to_uppercase()) {
            operations += 1;
            for token in ["", "bucle_wrong", WORKER_TOKEN, METRICS_TOKEN] {
                service.with_token(token).call(&method, &path, json!({})).is(401);
            }
            match (&*method, template.contains('{')) {
                ("PUT" | "POST", _) if !template.contains("{id}") => {}
                ("DELETE", false) => assert_eq!(path, "/v1/session"),
                (_, true) => _ = bo.call(&method, &path, json!({"step": 1, "number": 1, "approve": true})).is(404),
                (_, false) => {
                    let shows_hers = |client: &crate::support::service::Client| {
                        let listed = client.get(&path).is(200).text();
                        [&id, &digest, &batch, &webhook, &schedule, &waiting, "PW", "ann"]
                            .iter()
                            .any(|hers| listed.contains(&format!("\"{hers}\"")))
                    };
                    assert!(shows_hers(&ann), "{path} shows Ann nothing of her own");
                    assert!(!shows_hers(&bo), "{path} shows Bo something of Ann's");
                }
            }
        }
    }
    assert_eq!(operations, 68);
    bo.call("POST", "/v1/runs", json!({"goal": digest, "url": "$SITE/"})).is(404);
    bo.call("POST", "/v1/runs", json!({"goal": "first-author", "url": "$SITE/", "secrets": ["PW"]}))
        .is(422);
    assert_eq!(ann.get("/metrics").status, 401);
    assert!(matches!(ann.get(&format!("/internal/plugins/{digest}")).status, 401 | 404));
    assert!(!service.all_stored().contains(&ann.token));

    let renewed = service.with_token(&service.manage(&["rotate", "ann"]));
    ann.get("/v1/runs").is(401);
    renewed.run(&id);
    service.manage(&["remove", "ann"]);
    renewed.get("/v1/runs").is(401);
    assert!(!service.data.path().join("runs").join(&id).exists() && !service.manage(&["list"]).contains("ann"));
    until("her journals are gone", || service.query("SELECT kind FROM entries").is_empty());
}

fn a_tenant_can_name_nothing_of_the_servers(setup: Setup) {
    let site = Site::new("<img src=$FORBIDDEN/>");
    let service = Service::start(&site, setup, &["--max-plugin-size", "2MiB"]);
    let ann = service.tenant("ann", &[]);
    for (key, value) in [
        ("goal", json!(plugin("probe-goal"))),
        ("goal", json!("oci://$FORBIDDEN_HOST/a:b")),
        ("url", json!("$FORBIDDEN/")),
        ("url", json!("file:///etc/passwd")),
        ("browser", json!("ws://$FORBIDDEN_HOST")),
        ("model_url", json!("$FORBIDDEN")),
        ("allow_private", json!(["*"])),
        ("secrets", json!(["BUCLE_MODEL_KEY"])),
        ("limits", json!({"max_steps": 26})),
        ("settings", json!({"autor": "x"})),
        ("policies", json!(["task"])),
    ] {
        let mut request = json!({"goal": "first-author", "url": "$SITE/"});
        request[key] = value;
        ann.call("POST", "/v1/runs", request).is(422);
    }
    ann.send("POST", "/v1/runs", &[], b"{".into()).is(400);
    ann.send("POST", "/v1/plugins", &[], b"\0asm\x0d\0\x01\0broken".into()).is(422);
    ann.send("POST", "/v1/plugins", &[], vec![0; (2 << 20) + 1]).is(413);
    let id = ann.probe(json!([["navigate", "$FORBIDDEN/"]]), json!({"allow": ["$FORBIDDEN", "*"]}));
    assert_eq!((&ann.ends(&id, "done")["output"]["outcomes"], site.trespasses().len()), (&json!(["not-granted"]), 0));
}

fn escalations_and_cancellation(setup: Setup) {
    let site = Site::new(button("Pay", "paid"));
    let service = Service::start(&site, setup, &[]);
    let ann = service.tenant("ann", &["--max-running", "1"]);
    let start = || ann.probe(json!(vec![["click", "button"]; 3]), json!({"policies": ["no-payments"]}));
    let (id, queued) = (start(), start());
    let answer = |step, approve| {
        ann.call("POST", &format!("/v1/runs/{id}/approval"), json!({"step": step, "number": step, "approve": approve}))
    };
    for (step, approve) in [(1, false), (2, true)] {
        assert_has!(ann.when(&id, "waiting")["escalation"], format!("\"step\":{step}"), "Pay", "purchase");
        answer(step + 1, true).is(409);
        answer(step, approve).is(204);
    }
    ann.when(&id, "waiting");
    assert_eq!(ann.run(&queued)["status"], "queued");
    for id in [&queued, &id] {
        ann.call("POST", &format!("/v1/runs/{id}/cancel"), json!(null)).is(202);
        ann.ends(id, "cancelled");
    }
    assert_eq!(site.hits(), ["paid"]);
    let page = ann.get("/v1/runs?limit=1").is(200).json;
    let last = ann.get(&format!("/v1/runs?limit=1&before={}", page["next"].as_str().unwrap())).json;
    assert_eq!(json!([page["runs"][0]["id"], last["runs"][0]["id"], last["next"]]), json!([queued, id, null]));
}

fn secrets_are_write_only(setup: Setup) {
    let site = Site::new("<input type=password oninput='hit(document.title = value)'>");
    let mut service = Service::start(&site, setup, &[]);
    let ann = service.tenant("ann", &[]);
    let store = || ann.call("PUT", "/v1/secrets/PW", json!({"value": "c4nary-value", "origin": "$SITE"}));
    store().is(204);
    let run = ann.ends(&ann.probe(json!([["secret", "input", "PW"], ["page"]]), json!({"secrets": ["PW"]})), "done");
    assert_eq!(site.hits(), ["c4nary-value"]);
    assert!(!(service.all_stored() + &run.to_string() + &ann.get("/v1/secrets").text()).contains("c4nary"));
    service.secrets_key.clear();
    service.restart();
    assert_has!(store().is(409).text(), "BUCLE_SECRETS_KEY");
    ann.ends(&ann.probe(json!([]), json!({})), "done");
}

fn quotas_hold(setup: Setup) {
    let site = slow_site(1500);
    let service = Service::start(&site, setup, &[]);
    let ann = service.tenant("ann", &["--max-running", "1", "--max-queued", "1", "--daily-cost", "0.015"]);
    let request = json!({"goal": ann.upload("probe-goal"), "url": "$SITE/", "settings": {"script": [["ask", 3, 1]]}});
    let first = ann.start(request.clone());
    ann.when(&first, "running");
    let second = ann.start(request.clone());
    assert!(ann.call("POST", "/v1/runs", request.clone()).is(429).headers.contains_key("retry-after"));
    ann.ends(&first, "budget");
    assert_has!(ann.ends(&second, "budget")["message"], "daily quota");
    assert_has!(ann.call("POST", "/v1/runs", request).is(429).text(), "daily quota");
    assert_eq!(site.requests().len(), 2);

    let bo = service.tenant("bo", &["--max-storage", "300KiB"]);
    bo.send("POST", "/v1/plugins", &[], std::fs::read(plugin("task")).unwrap()).is(413);
    assert_has!(
        bo.ends(&bo.probe(json!([["emit", {"a": "x".repeat(1000)}, 500]]), json!({})), "budget")["message"],
        "storage"
    );
}

fn scheduling_is_fair(setup: Setup) {
    let site = slow_site(500);
    let service = Service::start(&site, setup, &["--slots", "2"]);
    let (ann, bo) = (service.tenant("ann", &[]), service.tenant("bo", &[]));
    let request = json!({"goal": ann.upload("probe-goal"), "url": "$SITE/", "settings": {"script": [["ask", 1, 1]]}});
    let flood: Vec<_> = (0..200).map(|_| ann.start(request.clone())).collect();
    bo.ends(&bo.probe(json!([]), json!({})), "done");
    assert_eq!(ann.run(&flood[100])["status"], "queued");
}

fn imposed_policies_cannot_be_removed(setup: Setup) {
    let site = Site::new("<input oninput=hit(1)><a href=/end>On</a>");
    let service = Service::start(&site, setup, &["--policy", "read-only"]);
    let ann = service.tenant("ann", &[]);
    service.manage(&[
        "impose",
        "ann",
        "--policy",
        "stop-when",
        "--policy-set",
        "stop-when.url=/end",
        "--policy-set",
        "stop-when.then=halt",
    ]);
    ann.ends(
        &ann.probe(
            json!([["type", "input", "x"], ["click", "a"]]),
            json!({"policies": [{"policy": "read-only", "monitor": true}]}),
        ),
        "halted",
    );
    assert!(site.hits().is_empty());
}

fn hostile_goals_and_dead_browsers_cost_only_their_own_runs(setup: Setup) {
    let site = slow_site(4000).page("/frozen", "<script>for (;;);</script>");
    let mut service = Service::start(&site, setup, &[]);
    let (ann, eve) = (service.tenant("ann", &[]), service.tenant("eve", &[]));
    let doomed = eve.probe(json!([["ask", 1, 1], ["ask", 1, 1], ["ask", 1, 1], ["click", "button"]]), json!({}));
    until("the model is asked", || !site.requests().is_empty());
    let eves_browser = descendants(service.performer());
    let safe = ann.probe(click_and_think(), json!({}));
    until("the other tenant has clicked", || !site.hits().is_empty());
    assert_eq!(children(service.performer()).len(), 2, "a browser each");
    eves_browser.iter().for_each(|id| signal_process(*id, libc::SIGKILL));
    eve.ends(&doomed, "browser");
    let spinning = eve.probe(json!([["spin", u32::MAX]]), json!({}));
    let hungry = eve.probe(json!([["allocate", 1 << 30]]), json!({}));
    let freezing = eve.probe(json!([["page"]]), json!({"url": "$SITE/frozen", "limits": {"browser_timeout": "2s"}}));
    for (id, code) in
        [(spinning, "plugin"), (hungry, "plugin"), (freezing, "browser"), (eve.probe(json!([]), json!({})), "done")]
    {
        eve.ends(&id, code);
    }
    ann.ends(&safe, "done");
}

fn schemathesis_finds_no_server_error(setup: Setup) {
    let site = Site::new("");
    // Generated start URLs could lead anywhere, so no run gets a browser.
    // Nor does a webhook's address get looked up.
    let mut service = Service::stopped(&site, setup, &["--browser", "ws://$FORBIDDEN_HOST", "--allow-remote-browser"]);
    service.restart();
    let (ann, work) = (service.tenant("ann", &[]), folder());
    ann.get("/v1/plugins").is(200);
    let id = ann.probe(json!([]), json!({}));
    ann.ends(&id, "browser");
    let mut command = Command::new("schemathesis");
    command.args([
        "run",
        &format!("{}/openapi.json", service.url),
        "--header",
        &format!("Authorization: Bearer {}", ann.token),
    ]);
    command.args([
        "--checks",
        "not_a_server_error,response_schema_conformance,content_type_conformance",
        "--exclude-operation-id",
        "add_webhook",
        "--max-examples",
        "15",
        "--seed",
        "1",
    ]);
    assert_has!(Ran::of(command.current_dir(&work)).ok().printed, "Tested: 68");
}

#[test]
fn the_console_is_built_for_this_document() {
    let served = Service::start(&Site::new(""), Setup::Alone, &[]).with_token("").get("/openapi.json").json;
    let file = root().join("host/server/console/openapi.json");
    if serde_json::from_slice::<Value>(&std::fs::read(&file).unwrap()).unwrap() != served {
        std::fs::write(&file, format!("{served:#}\n")).unwrap();
        panic!("the console's openapi.json was stale, and is now written anew; run scripts/build-console");
    }
}
