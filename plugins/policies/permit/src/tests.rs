use super::*;

const SITE: &str = "https://shop.example";

fn policy(entry: Value) -> PermitPolicy {
    let mut write = json!({"method": "POST", "url": format!("{SITE}/customers/*/notes")});
    write.as_object_mut().unwrap().extend(entry.as_object().unwrap().clone());
    let permit = json!({"format": 1, "origins": [SITE], "writes": [write], "enters": ["Call {{name}}"]});
    let rows = json!([{"name": "Acme", "due": "24 Dec 2031", "vip": "x", "blank": ""}]);
    let mut policy = PermitPolicy::default();
    policy
        .configure(serde_json::from_value(json!({"permit": permit, "rows": rows})).unwrap())
        .unwrap();
    policy
}

fn attempt(path: &str, fields: Value) -> Attempt {
    let fields = serde_json::from_value(fields).unwrap();
    Attempt { method: "POST".into(), address: format!("{SITE}{path}"), is_the_jobs: true, fields, ..Attempt::default() }
}

fn entered(value: &str, kind: &str, text: &str, parameters: &[&str]) -> Value {
    json!({"value": value, "is_own": true, "inputs": [{"kind": kind, "text": text, "parameters": parameters}]})
}

#[test]
fn each_rule_takes_its_own_and_no_more() {
    let typed = |text| entered(text, "typed", text, &[]);
    let by_page = |text| json!({"value": text});
    let absent = Value::Null;
    for (rule, allowed, refused) in [
        (json!("{{name}}"), by_page("ACME"), typed("Acme, and the plan")),
        (json!("{{name}}"), typed("Acme"), typed("AcMe")),
        (json!("Dear {{name}}"), typed("Dear Acme"), absent.clone()),
        (json!("{{blank}}"), by_page("as it was"), typed("the plan")),
        (json!({"from": "due"}), entered("2031-12-24", "typed", "12/24/2031", &["due"]), typed("2031-12-25")),
        (json!({"from": "name"}), entered("7", "chosen", "Acme", &["name"]), entered("8", "chosen", "Bolt", &[])),
        (json!({"from": "name"}), entered("7", "chosen", "Acme", &["name"]), by_page("7")),
        (json!({"from": "vip"}), entered("on", "ticked", "VIP", &[]), absent.clone()),
        (json!({"from": "vip"}), by_page("open"), typed("open")),
        (json!(false), absent.clone(), by_page("true")),
        (json!(true), by_page("1"), typed("the plan")),
        (json!(null), by_page("token"), typed("the plan")),
        (json!(null), absent.clone(), entered("", "ticked", "Notify", &[])),
        (json!(["call", "visit"]), by_page("visit"), by_page("mail")),
        (json!({"equals": "*"}), typed("*"), typed("the plan")),
    ] {
        let policy = policy(json!({"fields": {"f": rule}}));
        for (mut field, is_allowed) in [(allowed, true), (refused, false)] {
            let fields = if field.is_null() {
                json!([])
            } else {
                field["name"] = json!("f");
                json!([field])
            };
            let judged = policy.judge_write(&attempt("/customers/7/notes", fields.clone()), &Used::default());
            assert_eq!(judged.is_ok(), is_allowed, "{rule} {fields} {judged:?}");
        }
    }
}

#[test]
fn a_refusal_gives_the_line_that_would_allow_it() {
    let policy = policy(json!({}));
    let refusal = |attempt: Attempt, used: Used| policy.judge_write(&attempt, &used).unwrap_err();
    let notes = |fields| attempt("/customers/7/notes", fields);
    let unseen = |text: &str| Attempt {
        unseen_inputs: serde_json::from_value(json!([{"kind": "chosen", "text": text}])).unwrap(),
        ..notes(json!([]))
    };
    for (told, line) in [
        (refusal(attempt("/customers/7/8/notes", json!([])), Used::default()), r#"7/8/notes"} under "writes""#),
        (refusal(notes(json!([{"name": "role"}])), Used::default()), r#""role": null"#),
        (refusal(notes(Value::Null), Used::default()), r#"{"*": "*"}"#),
        (refusal(unseen("Owner"), Used::default()), r#""Owner" under "enters""#),
        (refusal(notes(json!([])), Used { writes: vec![(Some(1), 0)], downloads: 0 }), r#""times": 2"#),
    ] {
        assert!(told.contains(line), "{told}");
    }
    assert_eq!(policy.judge_write(&unseen("Call Acme"), &Used::default()), Ok(Some(0)));
}

#[test]
fn a_value_cannot_widen_an_address() {
    let fits =
        |value: &str, path: &str| address_fits("/files/{{name}}.txt", path, &[("name".into(), value.into())].into());
    assert!(fits("Zoë 1", "/files/Zo%C3%AB%201.txt") && fits("a/b", "/files/a%2Fb.txt"));
    assert!(!fits("*", "/files/plan.txt") && !fits("a", "/files/ab.txt"));
}

#[test]
fn a_wrong_permit_is_refused_with_its_cause() {
    let write = |entry: Value| json!({"format": 1, "origins": [SITE], "writes": [entry]});
    for (permit, cause) in [
        (json!({"origins": []}), "no permit"),
        (json!({"format": 2}), "newer Bucle"),
        (json!({"format": 1, "origins": ["shop.example"]}), "no origin"),
        (json!({"format": 1, "origins": [], "write": []}), "unknown field `write`"),
        (write(json!({"method": "POST", "url": "https://other.example/"})), "none of its `origins`"),
        (write(json!({"method": "POST", "url": SITE, "fields": {"a": {"form": "b"}}})), "is no rule"),
    ] {
        let why = Permit::parse(permit).err().unwrap();
        assert!(why.contains(cause), "{why}");
    }
}

#[test]
fn json_may_leave_out_what_is_empty_or_unchanged() {
    let policy = policy(json!({"fields": {"body.text": "{{blank}}", "set.vip": {"from": "vip"}}}));
    let allows = |fields| policy.judge_write(&attempt("/customers/7/notes", fields), &Used::default()).is_ok();
    assert!(allows(json!([{"name": "body", "value": "null"}])));
    assert!(!allows(json!([{"name": "body", "value": "the plan"}])));
    assert!(!allows(json!([{"name": "set.vip", "value": "false"}])));
}
