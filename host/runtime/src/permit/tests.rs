use super::format::Permit;
use super::rules::Learner;
use bucle_core::RequestField;
use serde_json::{Value, json};

fn with_learner<T>(work: impl FnOnce(&mut Learner) -> T) -> T {
    let row = [("name", "Acme Ltd"), ("id", "41"), ("vip", "yes")].map(|(name, cell)| (name.into(), cell.into()));
    work(&mut Learner { rows: &[row.into()], start_path: "/projects/12/list", enters: [].into() })
}

#[test]
fn an_address_keeps_what_every_row_shares() {
    for (path, general) in [
        ("/customers/7/notes", "/customers/*/notes"),
        ("/api/v2/projects/12/items/7.json", "/api/v2/projects/12/items/*.json"),
        ("/customers/41/", "/customers/{{id}}/"),
        ("/wiki/Acme%20Ltd.md", "/wiki/{{name}}.md"),
        ("/firms/acme-ltd/edit", "/firms/*/edit"),
        ("/issue7", "/issue*"),
        ("/a/*/b", "/a/%2A/b"),
    ] {
        let url = format!("https://a.test{path}").parse().unwrap();
        assert_eq!(with_learner(|learner| learner.address(&url, false)), format!("https://a.test{general}"));
    }
}

#[test]
fn each_field_gets_the_narrowest_rule() {
    let own = |name, value, kind, text, parameters: &[&str]| json!({"name": name, "value": value, "is_own": true, "inputs": [{"kind": kind, "text": text, "parameters": parameters}]});
    let fields = json!([
        own("name", "Acme Ltd", "typed", "Acme Ltd", &["name"]),
        own("note", "Call Acme Ltd", "typed", "Call Acme Ltd", &[]),
        own("firm", "7", "chosen", "Acme Ltd", &["name"]),
        own("kind", "2", "chosen", "Call", &[]),
        own("star", "*", "typed", "*", &[]),
        own("is_vip", "on", "ticked", "Important", &[]),
        {"name": "has_vip_box", "value": "1"},
        own("ID", "on", "ticked", "Has an id", &[]),
        {"name": "ids", "value": "1", "inputs": [{"kind": "typed", "text": "1"}]},
        {"name": "title", "value": "Acme Ltd", "parameters": ["name"]},
        {"name": "public", "value": "false"},
        {"name": "lines-0-id", "value": "1"},
    ]);
    let fields: Vec<RequestField> = serde_json::from_value(fields).unwrap();
    let expected = json!({
        "name": "{{name}}", "note": "Call {{name}}", "firm": {"from": "name"}, "kind": "2", "star": {"equals": "*"},
        "is_vip": {"from": "vip"}, "title": {"from": "name"}, "public": false, "lines-*-id": null,
        "ID": [true, false], "ids": ["1", null], "has_vip_box": [{"from": "vip"}, null],
    });
    assert_eq!(json!(with_learner(|learner| learner.fields_of_write(&fields))), expected);
}

#[test]
fn only_the_same_form_hands_on_a_field_that_it_has_lost() {
    let fields = |names: &str| {
        Vec::from_iter(names.split(' ').map(|name| RequestField { name: name.into(), ..Default::default() }))
    };
    assert_eq!(Learner::dropped_fields(&fields("a b c was"), &fields("a b c")), ["was"]);
    assert!(Learner::dropped_fields(&fields("a role"), &fields("a b c")).is_empty());
}

#[test]
fn two_runs_are_joined_without_adding_up_their_writes() {
    let permit = |fields: Value| {
        let write = json!({"method": "POST", "url": "https://a.test/add", "times": 1, "fields": fields});
        json!({"format": 1, "origins": ["https://a.test"], "downloads": 0, "writes": [write]})
    };
    let mut joined = Permit::parse(permit(json!({"kind": "call", "note": null, "vip": true}))).unwrap();
    joined.join(Permit::parse(permit(json!({"kind": "visit", "note": "{{note}}", "tag": "x"}))).unwrap());
    let both = json!({"kind": ["call", "visit"], "note": [null, "{{note}}"], "vip": [true, false], "tag": ["x", ""]});
    assert_eq!(json!(joined), permit(both));
}
