//! Release 0.3.

use super::{copy_folder, serve_copy};
use crate::assert_has;
use crate::support::service::Service;
use crate::support::*;
use crate::traces::replay;

/// The permit, the login, the secret and the batches are bound to this port.
const FIXTURE_PORT: u16 = 28958;
const FORM: &str = "<form method=post action=/save><label>Name <input name=name></label><button>Save</button></form>";

fn fixture(name: &str) -> String {
    super::fixture("0.3", name)
}

/// Its plugins are the release's own, so this runs those too.
#[test]
fn its_trace_replays_and_reports() {
    let replayed = replay(&fixture("trace"), &[]).done().result;
    assert_eq!((&replayed["matches"], &replayed["wrote"]), (&json!(true), &json!("yes")));
    let out = folder();
    Ran::of(&mut bucle(&["report", &fixture("trace"), "--out", &path(&out, "r.html")])).ok();
    assert_has!(std::fs::read_to_string(path(&out, "r.html")).unwrap(), "write-cap", "Acme");
}

/// One test, since all need the same port.
#[test]
fn its_run_file_recipe_permit_batch_login_and_data_folder_work_also_on_postgres() {
    let site = Site::on_port(FIXTURE_PORT, FORM)
        .page("/save", "Saved")
        .page("/in", "<script>hit(document.cookie + ' ' + localStorage.theme)</script>");
    let work = folder();
    copy_folder(&fixture("job"), work.path());
    // Its results have the first of three rows as done, and the second as perhaps saved.
    let job =
        ["batch", "--file", "add.toml", "--url", &site.origin, "--rows", "rows.csv", "--results", "results.jsonl"];
    let resumed = Ran::of(bucle(&job).args(["--retry", "--json"]).current_dir(&work));
    assert_eq!((&resumed.result["in_doubt"], site.bodies()), (&json!([2]), vec!["name=Cobalt".into()]));
    site.probe(json!([]), &["--url", "$SITE/in", "--login", &fixture("login.json")]).done();
    assert_eq!(site.hits(), ["sid=abc dark"]);

    for start in [Service::restart, Service::migrate] {
        its_data_folder_works(&site, start);
    }
}

fn its_data_folder_works(site: &Site, start: fn(&mut Service)) {
    let service = serve_copy(&fixture("data"), site, start);
    let tenant = service.with_token(&service.manage(&["rotate", "third"]));
    let batch = tenant.get("/v1/batches").is(200).json["batches"][0].clone();
    let sheet = tenant.get(&format!("/v1/batches/{}/sheet", batch["id"].as_str().unwrap())).is(200).json;
    assert_eq!((&sheet["rows"][0]["cells"], &sheet["rows"][0]["state"]), (&json!(["Ash", "a note"]), &json!("done")));
    assert_has!(
        tenant
            .get(&format!("/v1/runs/{}/report", sheet["rows"][0]["run"].as_str().unwrap()))
            .text(),
        "Ash"
    );
    assert_eq!(tenant.get("/v1/schedules").is(200).json["schedules"][0]["request"]["run"]["job"], "add");

    let adding = |name: &str| json!({"job": "add", "parameters": {"name": name}});
    tenant.call("POST", "/v1/runs", adding("Ash")).is(409);
    tenant.ends(&tenant.start(adding("Yew")), "done");
    assert_eq!((site.bodies().pop().unwrap(), site.requests().len()), ("name=Yew".into(), 0));
}
