//! An imposed policy binds the tenant.

use crate::assert_has;
use crate::support::service::{Client, Service};
use crate::support::*;

on_both_databases!(a_name_leads_to_the_latest_plugin_and_a_delegate_comes_along);

fn operator(service: &Service, arguments: &[&str]) -> Ran {
    Ran::of(bucle(&["approvals"]).args(arguments).args(["--data", &path(&service.data, "")]))
}

fn answer(client: &Client, route: &str, number: u32) -> u16 {
    client
        .call("POST", &format!("{route}/approval"), json!({"step": 1, "number": number, "approve": true}))
        .status
}

fn store_secret(ann: &Client, name: &str, value: &str) {
    ann.call("PUT", &format!("/v1/secrets/{name}"), json!({"value": value, "origin": "$SITE", "any_field": true}))
        .is(204);
}

#[test]
fn the_operator_answers_for_imposed_policies_and_the_tenant_for_its_own() {
    let site = Site::new(button("Pay now", "paid"));
    let mut service = Service::stopped(&site, Setup::Alone, &["--policy=no-payments"]);
    service.variables.push(("BUCLE_OPERATOR_TOKEN", "the-operators-token".into()));
    service.restart();
    let (ann, api) = (service.tenant("ann", &[]), service.with_token("the-operators-token"));
    let id = ann.probe(json!([["click", "button"]]), json!({"policies": ["no-payments"]}));
    let (as_tenant, as_operator) = (format!("/v1/runs/{id}"), format!("/operator/runs/{id}"));
    assert_eq!(ann.when(&id, "waiting")["escalation"]["for_operator"], true);
    assert_eq!([answer(&ann, &as_tenant, 1), answer(&ann, &as_operator, 1)], [403, 401]);
    assert_eq!(ann.get("/v1/approvals").json["approvals"], json!([]));
    assert_has!(operator(&service, &["list"]).ok().stdout, format!("{id}-1-1"), "ann", "Pay now");
    operator(&service, &["allow", &format!("{id}-1-1")]).ok();

    until("the tenant is asked", || ann.get("/v1/approvals").json["approvals"][0]["number"] == 2);
    assert!(site.hits().is_empty());
    assert_eq!([answer(&api, &as_operator, 2), answer(&ann, &as_tenant, 2)], [403, 204]);
    ann.ends(&id, "done");
    assert_eq!(site.hits(), ["paid"]);

    let files = folder();
    tar::Archive::new(&ann.get(&format!("/v1/runs/{id}/trace")).bytes[..])
        .unpack(files.path())
        .unwrap();
    Ran::of(&mut bucle(&["replay", &path(&files, "")])).ok();
    assert_has!(operator(&service, &["deny", &format!("{id}-1-1")]).printed, "not waiting");
}

#[test]
fn the_operator_can_pass_escalations_on() {
    let site = Site::new(button("Pay now", "paid"));
    let service = Service::start(&site, Setup::Alone, &[]);
    let ann = service.tenant("ann", &[]);
    service.manage(&["impose", "ann", "--policy=no-payments", "--tenant-approves=no-payments"]);
    let id = ann.probe(json!([["click", "button"]]), json!({}));
    ann.when(&id, "waiting");
    assert_eq!(answer(&ann, &format!("/v1/runs/{id}"), 1), 204);
    ann.ends(&id, "done");
    assert_eq!(site.hits(), ["paid"]);
}

#[test]
fn a_secret_hides_no_word_of_a_button_or_an_address() {
    let posts = "<a href=# onclick='fetch(`/checkout`, {method: `POST`})'>Next</a>";
    let site = Site::new(format!("<input>{}{posts}", button("Pay now", "paid")));
    let service = Service::start(&site, Setup::Alone, &[]);
    let ann = service.tenant("ann", &[]);
    store_secret(&ann, "A", "Pay now");
    store_secret(&ann, "B", "checkout");
    let script = json!([["secret", "input", "A"], ["click", "button"], ["secret", "input", "B"], ["click", "a"]]);
    let run = |policies: Value| {
        let more = json!({"secrets": ["A", "B"], "policies": policies, "limits": {"approval_timeout": "200ms"}});
        ann.ends(&ann.probe(script.clone(), more), "done");
        (site.hits().len(), site.writes().len())
    };
    // The tenant's own policy sees what the goal sees.
    assert_eq!(run(json!(["no-payments"])), (1, 1));
    service.manage(&["impose", "ann", "--policy=no-payments"]);
    assert_eq!(run(json!([])), (1, 1));
}

#[test]
fn an_imposed_policy_sees_no_field_with_a_secret_and_leaves_only_verdicts() {
    let page = "<p>Open sesame</p><input id=a oninput='b.value = value'><input id=b type=hidden><button>Go</button>";
    let site = Site::new(page);
    let flags = ["--policy", &plugin("probe-policy"), "--policy-set=probe-policy.on_click=quote"];
    let service = Service::start(&site, Setup::Alone, &flags);
    let ann = service.tenant("ann", &[]);
    store_secret(&ann, "WORD", "Open sesame");
    store_secret(&ann, "KEY", "hunter2hunter2");
    let id = ann.probe(json!([["secret", "#a", "KEY"], ["click", "button"]]), json!({"secrets": ["WORD", "KEY"]}));
    ann.ends(&id, "done");
    let trace = ann.trace(&id);
    assert_has!(trace, "emases nepO", r#"]\"]neddih[\" ,\"]neddih[\"["#);
    assert!(
        ["Open sesame", "hunter2", "2retnuh", "the probe's log"]
            .iter()
            .all(|text| !trace.contains(text))
    );
}

fn a_name_leads_to_the_latest_plugin_and_a_delegate_comes_along(setup: Setup) {
    let site = Site::new("");
    let service = Service::start(&site, setup, &[]);
    let (ann, bob) = (service.tenant("ann", &[]), service.tenant("bob", &[]));
    let name = |client: &Client, name: &str, digest: &str| {
        client.call("PUT", &format!("/v1/plugin-names/{name}"), json!({"digest": digest})).status
    };
    let script = json!([["begin", "task", {"instruction": "Go on."}], ["delegate"]]);
    let request = json!({"goal": "mine", "url": "$SITE/", "settings": {"script": script}});
    for (goal, code) in [("probe-bare", "plugin"), ("probe-caller", "done")] {
        let digest = ann.upload(goal);
        assert_eq!(
            [name(&ann, "mine", &digest), name(&ann, "task", &digest), name(&bob, "mine", &digest)],
            [204, 409, 404]
        );
        assert_eq!(ann.ends(&ann.start(request.clone()), code)["goal"], goal);
    }
    bob.call("POST", "/v1/runs", request.clone()).is(422);
    let digest = ann.get("/v1/plugins").json["names"]["mine"].as_str().unwrap().to_owned();
    ann.call("DELETE", &format!("/v1/plugins/{digest}"), json!({})).is(204);
    ann.call("POST", "/v1/runs", request).is(422);
}

#[test]
fn a_secret_hides_neither_an_origin_nor_that_a_link_deletes() {
    let site = Site::new("<input>");
    let service = Service::start(&site, Setup::Alone, &["--allow-private=$OTHER"]);
    let ann = service.tenant("ann", &[]);
    store_secret(&ann, "A", "delete");
    store_secret(&ann, "B", &site.origin);
    let site = site.page(
        "/",
        "<input><a id=a href='/hit?action=delete&what=gone'>Old</a><a id=b href='$OTHER/hit?what=left'>Away</a>",
    );
    let run = |link: &str| {
        let more = json!({"secrets": ["A", "B"], "allow": ["$OTHER"], "limits": {"approval_timeout": "200ms"}});
        ann.ends(&ann.probe(json!([["secret", "input", "A"], ["click", link]]), more), "done");
    };
    run("#a");
    run("#b");
    assert_eq!(site.hits(), ["gone", "left"]);
    let origins = format!("--policy-set=confine.origins={}", site.origin);
    service.manage(&["impose", "ann", "--policy=no-writes", "--policy=confine", &origins]);
    run("#a");
    run("#b");
    assert_eq!(site.hits().len(), 2);
}
