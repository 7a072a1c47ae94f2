//! Finding runs.

use super::slow_site;
use crate::support::service::Service;
use crate::support::*;

on_both_databases!(runs_are_listed_by_what_they_are);

fn runs_are_listed_by_what_they_are(setup: Setup) {
    let site = slow_site(100_000);
    let service = Service::start(&site, setup, &[]);
    let (ann, bo) = (service.tenant("ann", &["--max-running", "1"]), service.tenant("bo", &[]));
    let done = ann.probe(json!([]), json!({}));
    ann.ends(&done, "done");
    let task =
        |instruction| ann.start(json!({"goal": "task", "url": "$SITE/", "settings": {"instruction": instruction}}));
    let [running, queued, stopped] = ["Pay the ÅRS invoice.", "Add 50% to the invoice.", "Add a_b."].map(task);
    ann.post(&format!("/v1/runs/{stopped}/cancel")).is(202);
    ann.when(&running, "running");
    ann.put("/v1/files/rows", "name\nAcme").is(204);
    let batch = ann.batch(json!({"rows": "rows", "run": {"goal": "first-author", "url": "$SITE/{{name}}"}}));
    let row = ann.get("/v1/runs").json["runs"][0]["id"].as_str().unwrap().to_owned();
    for (query, expected) in [
        ("status=done", vec![&done]),
        ("status=running", vec![&running]),
        ("status=queued", vec![&row, &queued]),
        ("status=stopped", vec![&stopped]),
        ("status=waiting", vec![]),
        ("goal=probe-goal", vec![&done]),
        (&format!("batch={batch}"), vec![&row]),
        ("q=INVOICE", vec![&queued, &running]),
        (&format!("q=invoice&goal=task&before={queued}"), vec![&running]),
        ("q=invoice+%C3%A5rs", vec![&running]),
        ("q=%25", vec![&queued]),
        ("q=_", vec![&stopped]),
        ("q=acme", vec![&row]),
        ("q=%00&goal=%00", vec![]),
    ] {
        let listed = ann.get(&format!("/v1/runs?{query}")).is(200).json["runs"].take();
        assert_eq!(
            Value::from_iter(listed.as_array().unwrap().iter().map(|run| run["id"].clone())),
            json!(expected),
            "{query}"
        );
        assert_eq!(bo.get(&format!("/v1/runs?{query}")).is(200).json["runs"], json!([]));
    }
    ann.get("/v1/runs?status=fine").is(422);
}
