//! What real jobs need of a server: parameters, recipes, batches, ways to sign in, and files.

use crate::access::{code_at, serving};
use crate::assert_has;
use crate::support::service::{Client, Service};
use crate::support::*;
use axum::http::StatusCode;
use axum::response::IntoResponse;

on_both_databases!(
    a_batch_stops_at_failures_and_repeats_no_row_unasked,
    rows_run_again_by_what_they_wrote_and_from_a_corrected_sheet,
    rows_that_a_quota_kept_from_beginning_are_left,
    a_run_whose_download_does_not_fit_says_so_and_stays_done
);

in_both_modes!(
    a_recipe_that_changed_during_the_run_is_kept,
    a_batch_learns_once_and_repeats,
    signing_in_by_login_code_and_challenge,
    files_go_up_and_down
);

const FORM: &str = "<h1>New customer</h1><label>Name <input id=n></label><p id=m role=status></p>\
    <button onclick=\"hit(n.value); m.textContent = 'Customer saved'\">Save</button>";

pub fn ended(tenant: &Client, batch: &str) -> Value {
    let is_over = |batch: &Value| batch["rows"]["queued"] == 0 && batch["rows"]["running"] == 0;
    eventually("the batch ends", || Some(tenant.get(&format!("/v1/batches/{batch}")).is(200).json).filter(is_over))
}

fn results(tenant: &Client, batch: &str) -> Vec<Value> {
    let text = tenant.get(&format!("/v1/batches/{batch}/results")).is(200).text();
    text.lines().map(|line| line.parse().unwrap()).collect()
}

fn a_recipe_that_changed_during_the_run_is_kept(setup: Setup) {
    let site = Site::new(FORM).replies([act("type", "Name", "Acme").after(2000), click("Save")]);
    let service = Service::start(&site, setup, &[]);
    let ann = service.tenant("ann", &[]);
    let settings = json!({"instruction": "Add {{name}}."});
    let run =
        json!({"goal": "task", "url": "$SITE/", "settings": settings, "parameters": {"name": "Acme"}, "recipe": "add"});
    let id = ann.start(run);
    until("the model is asked", || !site.requests().is_empty());
    let theirs = json!({"format": 1, "instruction": "Remove {{name}}.", "steps": []}).to_string();
    ann.put("/v1/recipes/add", theirs.clone()).is(204);
    let ended = ann.ends(&id, "done");
    assert_eq!(ended["unsaved"], json!(["recipe"]), "{ended}");
    assert_eq!(ann.get("/v1/recipes/add").text(), theirs);
}

fn a_batch_learns_once_and_repeats(setup: Setup) {
    let site = Site::new(FORM).replies([act("type", "Name", "Acme"), click("Save")]);
    let service = Service::start(&site, setup, &[]);
    let ann = service.tenant("ann", &[]);
    ann.put(
        "/v1/files/new%20ones.csv",
        "Customers, May;\r\n\r\nNAME;Town\r\nAcme;Oslo\r\nBorealis;Lyon\r\nCírculo;Lima\r\n",
    )
    .is(204);
    let mut run =
        json!({"goal": "task", "url": "$SITE/", "settings": {"instruction": "Add {{name}}."}, "recipe": "add"});
    let batch = ann.batch(json!({"run": run, "rows": "new ones.csv", "jobs": 3}));
    assert_eq!(ended(&ann, &batch)["rows"]["done"], 3);
    let told =
        |row: &Value| json!([row["row"], row["line"], row["parameters"]["name"], row["usage"]["model_calls"] == 0]);
    let expected = json!([[1, 4, "Acme", false], [2, 5, "Borealis", true], [3, 6, "Círculo", true]]);
    assert_eq!(Value::from_iter(results(&ann, &batch).iter().map(told)), expected);

    let recipe = ann.get("/v1/recipes/add").is(200);
    assert!(!recipe.text().contains("Acme"));
    let bo = service.tenant("bo", &[]);
    bo.put("/v1/recipes/add", recipe.bytes).is(204);
    run["parameters"] = json!({"name": "Delta"});
    assert_eq!(bo.ends(&bo.start(run), "done")["usage"]["model_calls"], 0);
    let mut added = site.hits();
    added.sort();
    assert_eq!(added, ["Acme", "Borealis", "Círculo", "Delta"]);

    for path in [&format!("/v1/batches/{batch}"), "/v1/recipes/add", "/v1/files/new%20ones.csv"] {
        ann.call("DELETE", path, json!(null)).is(204);
    }
    assert_eq!(
        (&ann.get("/v1/tenant").json["stored_bytes"], &ann.get("/v1/runs").json["runs"]),
        (&json!(0), &json!([]))
    );
}

fn a_batch_stops_at_failures_and_repeats_no_row_unasked(setup: Setup) {
    let site = Site::new("<button id=ok onclick=hit(location.search)>Go</button>");
    let service = Service::start(&site, setup, &[]);
    let ann = service.tenant("ann", &["--max-queued", "5"]);
    let script = json!([["click", "#{{id}}"], ["emit", {"n": "{{n}}"}, 2]]);
    let run = json!({"goal": ann.upload("probe-goal"), "url": "$SITE/?{{n}}", "settings": {"script": script}});
    let start = |sheet: &[u8]| {
        ann.put("/v1/files/rows", sheet).is(204);
        ann.call("POST", "/v1/batches", json!({"run": run, "rows": "rows", "max_failures": 2}))
    };
    assert_has!(start(b"n,key\n1,ok").is(422).text(), "no column id");
    assert_has!(start(b"PK\x03\x04 broken").is(422).text(), "no xlsx workbook");
    assert_has!(start(format!("n,id{}", "\n1,ok".repeat(6)).as_bytes()).is(422).text(), "your queue holds 5");

    let batch = start(b"n,id\n1,ok\n2,no\n3,no\n4,ok").is(202).json["id"].as_str().unwrap().to_owned();
    let stopped = ended(&ann, &batch);
    assert_eq!(stopped["rows"], json!({"queued": 0, "running": 0, "done": 1, "not_done": 2, "left": 1}));
    assert_has!(stopped["stop_reason"], "2 failures in a row");
    let resumed = |retry: bool| {
        ann.call("POST", &format!("/v1/batches/{batch}/resume"), json!({"retry": retry})).is(202);
        ended(&ann, &batch);
        results(&ann, &batch)
    };
    let (first, second) = (resumed(false), resumed(true));
    let is_same = |row: usize| first[row]["id"] == second[row]["id"];
    assert_eq!(([0, 1, 2, 3].map(is_same), site.hits()), ([true, false, false, true], vec!["?1".into(), "?4".into()]));
    assert_eq!(second[3]["records"], json!([{"n": "4"}, {"n": "4"}]));
    ann.call("DELETE", &format!("/v1/runs/{}", second[0]["id"].as_str().unwrap()), json!(null))
        .is(409);
}

fn rows_run_again_by_what_they_wrote_and_from_a_corrected_sheet(setup: Setup) {
    let statuses = [200, 429, 422, 502];
    let page = "<form method=post action=/save><label>Name <input name=name></label><button>Save</button></form>";
    let site = Site::new(page)
        .replies([act("type", "Name", "Acme"), click("Save")])
        .route("/save", move |count| {
            let status = StatusCode::from_u16(*statuses.get(count).unwrap_or(&200)).unwrap();
            (status, [("retry-after", "1")], axum::response::Html(if status.is_success() { "Saved" } else { "No" }))
        });
    let service = Service::start(&site, setup, &[]);
    let ann = service.tenant("ann", &[]);
    ann.put("/v1/files/first", "name\nAcme\nBo\nCy").is(204);
    ann.put("/v1/files/fixed", "name\nAcme\nBob\nCy\nDi").is(204);
    let run = json!({"goal": "task", "url": "$SITE/", "settings": {"instruction": "Add {{name}}."}, "recipe": "add"});
    let batch = ann.batch(json!({"run": run, "rows": "first"}));
    let first = ended(&ann, &batch);
    assert_eq!((&first["rows"]["done"], site.writes().len()), (&json!(1), 4), "{first}");
    let doubted = first["in_doubt"][0].clone();

    let resume = |body: Value| ann.call("POST", &format!("/v1/batches/{batch}/resume"), body);
    assert_has!(resume(json!({"rows": "fixed"})).is(409).text(), "row 2 has changed");
    resume(json!({"retry": true})).is(202);
    assert_eq!((&ended(&ann, &batch)["in_doubt"], site.writes().len()), (&json!([doubted]), 5));
    ann.put("/v1/files/fixed", if doubted == 2 { "name\nAcme\nBob\nCy\nDi" } else { "name\nAcme\nBo\nCyd\nDi" })
        .is(204);
    resume(json!({"retry_rows": [doubted], "rows": "fixed"})).is(202);
    assert_eq!((&ended(&ann, &batch)["rows"]["done"], site.writes().len()), (&json!(4), 7));
    assert!(results(&ann, &batch).iter().all(|row| row["wrote"] == "yes"));

    assert_has!(ann.call("POST", "/v1/batches", json!({"run": run, "rows": "fixed"})).is(409).text(), "again");
    ann.batch(json!({"run": run, "rows": "fixed", "again": true}));
}

#[test]
fn a_batch_outlasts_a_kill_and_can_be_cancelled() {
    let site = super::slow_site(60_000);
    let mut service = Service::start(&site, Setup::Alone, &[]);
    let ann = service.tenant("ann", &[]);
    ann.put("/v1/files/rows", "n\n1\n2\n3").is(204);
    let run = json!({"goal": ann.upload("probe-goal"), "url": "$SITE/?{{n}}", "settings": {"script": super::click_and_think()}});
    let batch = ann.batch(json!({"run": run, "rows": "rows", "max_failures": 1}));
    until("the first row has clicked", || site.hits().len() == 1);
    service.restart();
    until("the second has", || site.hits().len() == 2);
    ann.call("DELETE", &format!("/v1/batches/{batch}"), json!(null)).is(409);
    ann.call("POST", &format!("/v1/batches/{batch}/cancel"), json!(null)).is(202);
    assert_eq!(ended(&ann, &batch)["rows"]["left"], 1);
    let codes = Value::from_iter(results(&ann, &batch).iter().map(|row| row["code"].clone()));
    assert_eq!((codes, site.hits().len()), (json!(["interrupted", "cancelled", "cancelled"]), 2));
}

fn rows_that_a_quota_kept_from_beginning_are_left(setup: Setup) {
    let site = super::slow_site(0);
    let service = Service::start(&site, setup, &[]);
    let ann = service.tenant("ann", &["--daily-cost", "0.01"]);
    ann.put("/v1/files/rows", "n\n1\n2\n3").is(204);
    let run = json!({"goal": ann.upload("probe-goal"), "url": "$SITE/?{{n}}", "settings": {"script": super::click_and_think()}});
    let batch = ann.batch(json!({"run": run, "rows": "rows"}));
    assert_eq!(ended(&ann, &batch)["rows"]["left"], 2);
    service.manage(&["limit", "ann", "--no-daily-quota"]);
    ann.call("POST", &format!("/v1/batches/{batch}/resume"), json!({})).is(202);
    ended(&ann, &batch);
    assert_eq!(site.hits(), ["?1", "?2", "?3"]);
}

fn a_run_whose_download_does_not_fit_says_so_and_stays_done(setup: Setup) {
    let site = Site::new("<a href='/file?name=big.txt'>Big</a>").page("/file", "x".repeat(600 << 10));
    let service = Service::start(&site, setup, &[]);
    let run = |quota: &str| {
        let tenant = service.tenant(quota, &["--max-storage", quota]);
        let id = tenant.probe(json!([["click", "a"]]), json!({}));
        eventually("it ends", || Some(tenant.run(&id)).filter(|run| run["code"].is_string()))
    };
    let (cramped, roomy) = (run("500KiB"), run("5MiB"));
    assert_eq!(json!([cramped["code"], cramped["downloads"], cramped["unsaved"]]), json!(["done", [], ["download"]]));
    assert_eq!(
        json!([roomy["code"], roomy["downloads"][0]["name"], roomy["unsaved"]]),
        json!(["done", "big.txt", null])
    );
    assert_has!(cramped["message"], "the download big.txt is lost", "storage quota");
}

fn signing_in_by_login_code_and_challenge(setup: Setup) {
    const KEY: &str = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP";
    let guarded = serving(|_, headers| match headers.get("authorization") {
        // It is ann:c4nary.
        Some(given) if given == "Basic YW5uOmM0bmFyeQ==" => "Inside".into_response(),
        _ => (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=staging")]).into_response(),
    });
    let site =
        Site::new("<input oninput=\"if (value.length == 6) { hit(value); document.cookie = 'sid=c4' + 'nary' }\">")
            .page("/again", "<script>hit(document.cookie)</script>");
    let mut service = Service::stopped(&site, setup, &[]);
    service.model_flags.extend(["--allow-private".into(), guarded.clone()]);
    service.restart();
    if setup.has_workers() {
        service.add_worker(&[]);
    }
    let ann = service.tenant("ann", &[]);
    let store = |name: &str, kind: &str, value: &str, origin: &str| {
        ann.call("PUT", &format!("/v1/secrets/{name}"), json!({"kind": kind, "value": value, "origin": origin}))
    };
    store("CODE", "totp", "not a key!", "$SITE").is(422);
    store("CODE", "totp", KEY, "$SITE").is(204);
    store("STAGING", "http_auth", "ann:c4nary", &guarded).is(204);

    ann.ends(
        &ann.probe(json!([["secret", "input", "CODE"]]), json!({"secrets": ["CODE"], "save_login": "shop"})),
        "done",
    );
    assert!([-30, 0, 30].map(|shift| code_at(KEY, shift)).contains(&site.hits()[0]));
    ann.put("/v1/logins/brought", "127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tother-c4nary\r\n")
        .is(204);
    assert!(!ann.put("/v1/logins/broken", "sid=c4nary").is(422).text().contains("c4nary"));
    for login in [json!("shop"), json!("brought"), json!(null)] {
        ann.ends(&ann.probe(json!([]), json!({"url": "$SITE/again", "login": login})), "done");
    }
    assert_eq!(site.hits()[1..], ["sid=c4nary", "sid=other-c4nary", ""]);

    let seen = |more: Value| {
        let id = ann.probe(json!([["page"]]), more);
        eventually("it ends", || Some(ann.run(&id)).filter(|run| run["code"].is_string())).to_string()
    };
    assert!(!seen(json!({"url": guarded})).contains("Inside"));
    assert_has!(seen(json!({"url": guarded, "secrets": ["STAGING"]})), "Inside");
    assert_has!(seen(json!({"url": guarded.replace("//", "//ann:c4nary@")})), "Inside");
    let stored = service.all_stored();
    assert!(!stored.contains("c4nary") && !stored.contains(KEY));
}

fn files_go_up_and_down(setup: Setup) {
    let page = "<a href='/file?name=bill 1.txt'>Bill</a><input type=file aria-label=Attachment \
        onchange=\"files[0].text().then(text => hit(files[0].name + ' ' + text))\">";
    let replies = [act("upload", "Attachment", "cv ñ.txt"), click("Bill"), act("upload", "Attachment", "bill 1.txt")];
    let site = Site::new(page).page("/file", "Amount due").replies(replies);
    let service = Service::start(&site, setup, &["--max-file-size", "100KiB"]);
    let ann = service.tenant("ann", &[]);
    let request = json!({"goal": "task", "url": "$SITE/", "settings": {"instruction": "x"}, "uploads": ["cv ñ.txt"], "reuse_downloads": true});
    assert_has!(ann.call("POST", "/v1/runs", request.clone()).is(422).text(), "you have no file");
    ann.put("/v1/files/..%2Fbucle.db", "x").is(422);
    ann.put("/v1/files/large", vec![0; 101 << 10]).is(413);
    ann.put("/v1/files/cv%20%C3%B1.txt", "Ann's life").is(204);
    let run = ann.ends(&ann.start(request), "done");
    assert_eq!(site.hits(), ["cv ñ.txt Ann's life", "bill 1.txt Amount due"]);
    assert_eq!(ann.get(run["downloads"][0]["path"].as_str().unwrap()).is(200).text(), "Amount due");
    ann.get(&format!("/v1/runs/{}/downloads/..%2Fjournal.jsonl", run["id"].as_str().unwrap()))
        .is(404);
    assert!(!service.data.path().join("work").read_dir().is_ok_and(|mut left| left.next().is_some()));

    let bo = service.tenant("bo", &["--max-storage", "100KiB"]);
    bo.put("/v1/files/a", vec![1; 60 << 10]).is(204);
    bo.put("/v1/files/a", vec![2; 70 << 10]).is(204);
    assert_has!(bo.put("/v1/files/b", vec![3; 60 << 10]).is(413).text(), "storage quota");
    assert_eq!(bo.get("/v1/files/a").bytes[0], 2);
    assert!(setup == Setup::Cluster || files_in(&service.data.path().join("items")).len() == 2);
}
