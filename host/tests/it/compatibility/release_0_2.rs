//! Release 0.2.

use super::{copy_folder, serve_copy};
use crate::assert_has;
use crate::support::service::Service;
use crate::support::*;
use crate::traces::replay;

/// The login, the secret, the webhook and the batches are bound to this port.
const FIXTURE_PORT: u16 = 28957;
const INSTRUCTION: &str = "--set=instruction=Add {{name}}.";
const FORM: &str = "<h1>New customer</h1><label>Name <input id=n></label><p id=m role=status></p>\
    <button onclick=\"hit(n.value); m.textContent = 'Customer saved'\">Save</button>";

fn fixture(name: &str) -> String {
    super::fixture("0.2", name)
}

#[test]
fn its_plugins_run() {
    let site = Site::new(button("One", "kept") + "<a href=# onclick=hit('refused')>Two</a>");
    let script = format!("script={}", json!([["click", "button"], ["click", "a"]]));
    let settings = ["kind=request", "word=refused"].map(|setting| format!("--policy-set=probe-outflows.{setting}"));
    let flags = ["--set", &script, "--policy", &fixture("policy.wasm"), &settings[0], &settings[1]];
    assert_has!(site.run(&fixture("goal.wasm"), &flags).done().result["refused"], "probe denies");
    assert_eq!(site.hits(), ["kept"]);
}

#[test]
fn its_trace_replays_and_reports() {
    assert_eq!(replay(&fixture("task-trace"), &[]).done().result["matches"], true);
    let out = folder();
    Ran::of(&mut bucle(&["report", &fixture("task-trace"), "--out", &path(&out, "r.html")])).ok();
    assert_has!(std::fs::read_to_string(path(&out, "r.html")).unwrap(), "base64,", "Acme");
}

/// One test, since all need the same port.
#[test]
fn its_run_file_recipe_batch_login_and_data_folder_work_also_on_postgres() {
    let site = Site::on_port(FIXTURE_PORT, FORM)
        .page("/in", "<script>hit(document.cookie + ' ' + localStorage.theme)</script>");
    let work = folder();
    copy_folder(&fixture("job"), work.path());
    let run = |arguments: &[&str]| Ran::of(bucle(arguments).arg("--json").current_dir(&work));
    assert_eq!(
        run(&["run", "--file", "add.toml", "--url", &site.origin, "--param=name=Zed"])
            .done()
            .result["recipe"]["steps"],
        3
    );
    // Its results have the first two of three rows.
    let files = ["--recipe", "add.json", "--rows", "rows.csv", "--results", "results.jsonl"];
    run(&[&["batch", "task", "--url", &site.origin, INSTRUCTION], &files[..]].concat()).ok();
    site.probe(json!([]), &["--url", "$SITE/in", "--login", &fixture("login.json")]).done();
    assert_eq!(site.hits(), ["Zed", "Cobalt", "sid=abc dark"]);

    for start in [Service::restart, Service::migrate] {
        its_data_folder_works(&site, start);
    }
}

fn its_data_folder_works(site: &Site, start: fn(&mut Service)) {
    let (hits, writes) = (site.hits().len(), site.writes().len());
    let service = serve_copy(&fixture("data"), site, start);
    let tenant = service.with_token(&service.manage(&["rotate", "second"]));
    let batch = tenant.get("/v1/batches").is(200).json["batches"][0].clone();
    let batch_path = format!("/v1/batches/{}", batch["id"].as_str().unwrap());
    assert_eq!((&batch["rows"]["done"], &batch["rows"]["left"]), (&json!(1), &json!(1)));
    assert_has!(tenant.get(&format!("{batch_path}/results")).text(), r#""records":[{"n":"1"}]"#);
    tenant.call("POST", &format!("{batch_path}/resume"), json!({})).is(202);
    until("the row that was left is done", || tenant.get(&batch_path).json["rows"]["done"] == 2);
    let adding = json!({"goal": "task", "url": "$SITE/", "settings": {"instruction": "Add {{name}}."},
        "parameters": {"name": "Yew"}, "recipe": "add", "secrets": ["CODE"], "uploads": ["rows.csv"]});
    tenant.ends(&tenant.start(adding), "done");
    tenant.ends(&tenant.probe(json!([]), json!({"url": "$SITE/in", "login": "shop"})), "done");
    assert_eq!((&site.hits()[hits..], site.requests().len()), (&["Yew".to_owned(), "sid=abc dark".into()][..], 0));
    until("the webhook is told", || site.writes()[writes..].contains(&"POST /hook".into()));
}
