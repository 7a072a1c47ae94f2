//! Saved jobs, and a batch as its sheet.

use super::jobs::ended;
use crate::assert_has;
use crate::support::service::{Client, Service};
use crate::support::*;
use axum::{http::StatusCode, response::Html};

on_both_databases!(no_row_of_a_saved_job_is_entered_twice_unasked, jobs_and_recipes_keep_their_versions);

fn sheet(tenant: &Client, batch: &str, query: &str) -> Vec<Value> {
    tenant.get(&format!("/v1/batches/{batch}/sheet?{query}")).is(200).json["rows"]
        .as_array()
        .unwrap()
        .clone()
}

fn no_row_of_a_saved_job_is_entered_twice_unasked(setup: Setup) {
    let statuses = [200, 502, 422];
    let page = "<form method=post action=/save><label>Name <input name=name></label><button>Save</button></form>";
    let site = Site::new(page)
        .replies([act("type", "Name", "Acme"), click("Save")])
        .route("/save", move |count| {
            let status = StatusCode::from_u16(*statuses.get(count).unwrap_or(&200)).unwrap();
            (status, Html(if status.is_success() { "Saved" } else { "No" }))
        });
    let service = Service::start(&site, setup, &[]);
    let ann = service.tenant("ann", &[]);
    let job = json!({"goal": "task", "url": "$SITE/", "settings": {"instruction": "Add {{name}}."}, "recipe": "add"});
    ann.call("PUT", "/v1/jobs/add", job.clone()).is(204);
    let acme = json!({"job": "add", "parameters": {"name": "Acme"}});
    ann.ends(&ann.start(acme.clone()), "done");
    ann.call("PUT", "/v1/jobs/add", json!({"goal": "task", "url": "$SITE/?", "settings": {"instruction": "{{name}}"}}))
        .is(204);
    ann.call("POST", "/v1/runs", acme).is(409);
    ann.call("PUT", "/v1/jobs/add", job).is(204);
    ann.call("POST", "/v1/runs", json!({"job": "add", "url": "$SITE/other"})).is(422);

    ann.put("/v1/files/all", "Town,NAME,Town\nOslo,Acme,\nLyon,Bo,Nice\n,Cy,\nLima,Di,")
        .is(204);
    let mut request = json!({"run": {"job": "add"}, "rows": "all", "max_failures": 2});
    assert_has!(ann.call("POST", "/v1/batches", request.clone()).is(409).text(), "1 of these rows, on line 2");
    request["skip_done"] = json!(true);
    let batch = ann.batch(request.clone());
    ended(&ann, &batch);
    let rows = sheet(&ann, &batch, "");
    let states = |rows: &[Value]| Value::from_iter(rows.iter().map(|row| row["state"].clone()));
    assert_eq!(states(&rows), json!(["skipped", "in-doubt", "not-done", "left"]));
    assert_eq!(rows[1]["cells"], json!(["Lyon", "Bo", "Nice"]));
    for query in ["state=in-doubt", "q=NICE+bo", "offset=1&limit=1"] {
        assert_eq!(sheet(&ann, &batch, query), rows[1..2], "{query}");
    }

    let on_row = |at: usize, verb: &str, body| {
        ann.call("POST", &format!("/v1/runs/{}/{verb}", rows[at]["run"].as_str().unwrap()), body)
    };
    on_row(0, "rerun", json!({})).is(409);
    assert_has!(on_row(1, "rerun", json!({"again": true})).is(409).text(), "settle it first");
    on_row(1, "settle", json!({"saved": true})).is(204);
    on_row(1, "rerun", json!({"again": true})).is(409);
    on_row(2, "settle", json!({"saved": true})).is(409);
    on_row(2, "rerun", json!({"parameters": {"Town": "Rome"}})).is(422);
    on_row(2, "rerun", json!({"parameters": {"name": "Cyd"}})).is(202);
    on_row(2, "rerun", json!({})).is(409);
    assert_eq!(ended(&ann, &batch)["rows"]["left"], 1);

    // The row that was left is done in another batch, before this one is resumed.
    ann.put("/v1/files/all", "name\nBo\nCyd\nDi").is(204);
    assert_eq!(ended(&ann, &ann.batch(request))["rows"]["skipped"], 2);
    ann.call("POST", &format!("/v1/batches/{batch}/resume"), json!({"retry": true})).is(202);
    ended(&ann, &batch);
    assert_eq!(states(&sheet(&ann, &batch, "")), json!(["skipped", "saved", "done", "skipped"]));
    assert_eq!(site.bodies(), ["name=Acme", "name=Bo", "name=Cy", "name=Cyd", "name=Di"]);
    let exported = ann.get(&format!("/v1/batches/{batch}/export?format=csv")).is(200).text();
    assert_has!(
        exported,
        r#""Town","NAME","Town (column 3)","status""#,
        r#""Lyon","Bo","Nice","saved","yes""#,
        r#""Cyd","","done""#
    );

    on_row(0, "rerun", json!({"again": true})).is(202);
    ended(&ann, &batch);
    assert_eq!(site.bodies()[5..], ["name=Acme"]);
}

fn jobs_and_recipes_keep_their_versions(setup: Setup) {
    let service = Service::start(&Site::new(""), setup, &[]);
    let ann = service.tenant("ann", &[]);
    let put = |query: &str, url: &str| {
        ann.call("PUT", &format!("/v1/jobs/look?{query}"), json!({"goal": "first-author", "url": url}))
    };
    put("replaces=0", "$SITE/1").is(204);
    put("replaces=0", "$SITE/2").is(409);
    put("replaces=1", "$SITE/2").is(204);
    put("replaces=1", "$SITE/3").is(409);
    put("", "http://ann:c4nary@127.0.0.1/").is(422);
    let versions = ann.get("/v1/jobs/look").is(200).json["jobs"].clone();
    assert_eq!((&versions[0]["version"], &versions[1]["run"]["url"]), (&json!(2), &json!(ann.site.fill("$SITE/1"))));

    ann.call("PUT", "/v1/recipes/add", json!({"steps": 1})).is(422);
    for number in 1..=13 {
        ann.call("PUT", "/v1/recipes/add", json!({"format": 1, "instruction": format!("Try {number}."), "steps": []}))
            .is(204);
    }
    let earlier = ann.get("/v1/recipes/add/versions").is(200).json["items"].clone();
    assert_eq!((&earlier[0]["name"], &earlier[9]["name"], &earlier[10]), (&json!("12"), &json!("3"), &Value::Null));
    assert_has!(ann.get("/v1/recipes/add/words?version=3").is(200).text(), "Job: Try 3.");
    assert_eq!(ann.get("/v1/recipes").json["items"].as_array().unwrap().len(), 1);
    for path in ["/v1/recipes/add", "/v1/jobs/look"] {
        ann.call("DELETE", path, json!(null)).is(204);
    }
    assert_eq!(ann.get("/v1/tenant").json["stored_bytes"], 0);
}
