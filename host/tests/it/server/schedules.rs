//! Schedules. A moment is brought on by changing the database, and the times themselves have unit tests.

use super::hooks::Receiver;
use super::slow_site;
use crate::assert_has;
use crate::support::service::{Client, Service};
use crate::support::*;
use std::sync::{Arc, Mutex};

on_both_databases!(it_fires_skips_and_pauses, a_change_is_told_and_a_failure_is_none, a_batch_is_not_entered_twice);

/// Returns its route.
pub fn add(tenant: &Client, mut request: Value) -> String {
    (request["cron"], request["timezone"]) = ("0 0 29 2 *".into(), "Europe/Oslo".into());
    format!("/v1/schedules/{}", tenant.call("POST", "/v1/schedules", request).is(201).json["id"].as_str().unwrap())
}

/// As if many moments had been missed.
pub fn bring_on(service: &Service) {
    service.query("UPDATE schedules SET next_at = 1000 WHERE is_paused = 0");
    until("the moment has passed", || service.query("SELECT id FROM schedules WHERE next_at = 1000").is_empty());
}

fn last_of(tenant: &Client, route: &str) -> String {
    tenant.get(route).is(200).json["last_started"].as_str().unwrap().into()
}

fn it_fires_skips_and_pauses(setup: Setup) {
    let site = slow_site(100_000);
    let service = Service::start(&site, setup, &[]);
    let ann = service.tenant("ann", &[]);
    let run = json!({"goal": ann.upload("probe-goal"), "url": "$SITE/", "settings": {"script": [["ask", 1, 1]]}});
    let route = add(&ann, json!({"run": run}));
    assert_has!(ann.get(&route).json["next_at"], "-02-28T23:00:00Z");
    let started = || {
        ann.get(&route.replace("schedules/", "runs?schedule=")).json["runs"]
            .as_array()
            .unwrap()
            .len()
    };
    bring_on(&service);
    bring_on(&service);
    assert_has!(ann.get(&route).json["note"], "had not ended");
    ann.post(&format!("{route}/run")).is(409);
    assert_eq!(started(), 1);

    let first = last_of(&ann, &route);
    ann.post(&format!("/v1/runs/{first}/cancel")).is(202);
    ann.ends(&first, "cancelled");
    ann.post(&format!("{route}/pause")).is(204);
    ann.post(&format!("{route}/run")).is(202);
    assert_eq!((ann.get(&route).json["next_at"].take(), started()), (Value::Null, 2));
    ann.post(&format!("{route}/resume")).is(204);
    assert!(ann.get(&route).json["next_at"].is_string());
    ann.call("DELETE", &route, json!(null)).is(204);
    ann.get(&route).is(404);

    for (field, value, told) in [
        ("cron", json!("61 * * * *"), "`cron`"),
        ("timezone", json!("Oslo"), "Europe/Oslo"),
        ("run", json!(null), "either"),
        ("run", json!({"goal": "task", "url": "$SITE/"}), "instruction"),
        ("run", json!({"goal": "first-author", "url": site.origin.replace("//", "//a:pw@")}), "http_auth"),
    ] {
        let mut request = json!({"cron": "0 6 * * *", "timezone": "UTC", "run": run});
        request[field] = value;
        assert_has!(ann.call("POST", "/v1/schedules", request).is(422).text(), told);
    }
}

fn a_change_is_told_and_a_failure_is_none(setup: Setup) {
    let shown = Arc::new(Mutex::new((200, "")));
    let page = shown.clone();
    let site = Site::new("").route("/", move |_| {
        let (status, items) = *page.lock().unwrap();
        (axum::http::StatusCode::from_u16(status).unwrap(), axum::response::Html(items))
    });
    let receiver = Receiver::new(&[], String::new());
    let service = receiver.service(&site, setup, &[]);
    let ann = service.tenant("ann", &[]);
    ann.call("POST", "/v1/webhooks", json!({"url": receiver.origin, "events": ["run.ended", "schedule.changed"]}))
        .is(201);
    let settings = json!({"item": "p", "fields": {"name": "b", "price": "i"}, "key": ["name"], "paging": "none"});
    let route =
        add(&ann, json!({"notify": "change", "run": {"goal": "extract", "url": "$SITE/", "settings": settings}}));
    for page in [
        (200, "<p><b>Tea</b><i>3</i><p><b>Jam</b><i>4</i>"),
        (200, "<p><b>Jam</b><i>4</i><p><b>Tea</b><i>3</i>"),
        (503, "Down"),
        (200, "<p><b>Tea</b><i>5</i><p><b>Oil</b><i>9</i>"),
    ] {
        *shown.lock().unwrap() = page;
        bring_on(&service);
        let id = last_of(&ann, &route);
        until("it ends", || ann.run(&id)["code"].is_string());
    }
    let [failure, change] = &receiver.messages(2)[..] else { unreachable!() };
    assert!(failure["type"] == "run.ended" && failure["data"]["status"] != "done", "{failure}");
    let item = |name, price| json!({"name": name, "price": price});
    assert_eq!(
        ["added", "removed", "changed"].map(|list| change["data"][list].clone()),
        [
            json!([item("Oil", "9")]),
            json!([item("Jam", "4")]),
            json!([{"before": item("Tea", "3"), "after": item("Tea", "5")}])
        ]
    );
}

fn a_batch_is_not_entered_twice(setup: Setup) {
    let (site, receiver) = (slow_site(0), Receiver::new(&[], String::new()));
    let service = receiver.service(&site, setup, &[]);
    let ann = service.tenant("ann", &[]);
    ann.call("POST", "/v1/webhooks", json!({"url": receiver.origin, "events": ["schedule.failed"]}))
        .is(201);
    ann.put("/v1/files/rows", "n\n1").is(204);
    let run =
        json!({"goal": ann.upload("probe-goal"), "url": "$SITE/?{{n}}", "settings": {"script": [["click", "button"]]}});
    let route = add(&ann, json!({"batch": {"run": run, "rows": "rows"}}));
    for rows in ["n\n1", "n\n1", "n\n2"] {
        ann.put("/v1/files/rows", rows).is(204);
        bring_on(&service);
        super::jobs::ended(&ann, &last_of(&ann, &route));
    }
    assert_eq!(site.hits(), ["?1", "?2"]);
    assert_has!(receiver.messages(1)[0], "another batch");
}
