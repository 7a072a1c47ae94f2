//! A policy's memory over a whole job.

use crate::assert_has;
use crate::support::service::Service;
use crate::support::*;

const PAGE: &str = "<input><button onclick='fetch(`/add`, {method: `POST`, body: previousSibling.value})'>Add</button>";

fn script() -> Value {
    json!([["type", "input", "{{name}}"], ["click", "button"]])
}

fn rows(count: usize) -> String {
    (0..count).fold("name\n".into(), |rows, number| format!("{rows}Firm {number}\n"))
}

#[test]
fn a_cap_holds_over_rows_at_once_and_when_the_batch_goes_on() {
    let (site, files) = (Site::new(PAGE), folder());
    let batch = |count, cap: u32, flags: &[&str]| {
        std::fs::write(path(&files, "rows.csv"), rows(count)).unwrap();
        let mut command =
            bucle(&["batch", &plugin("probe-goal"), "--url", &site.origin, "--jobs=3", "--policy=write-cap"]);
        command.args([format!("--set=script={}", script()), format!("--policy-set=write-cap.writes={cap}")]);
        Ran::of(
            command
                .args(["--rows=rows.csv", "--results=results.jsonl"])
                .args(flags)
                .current_dir(files.path()),
        )
    };
    batch(4, 2, &["--trace=traces"]);
    assert_eq!(site.writes().len(), 2);
    assert_has!(Ran::of(&mut bucle(&["replay", &path(&files, "traces")])).ok().printed, "row-4");
    batch(6, 3, &[]);
    assert_eq!(site.writes().len(), 3);
    std::fs::remove_file(path(&files, "results.jsonl")).unwrap();
    batch(2, 1, &[]);
    assert_eq!(site.writes().len(), 4);
}

pub fn cap_on_a_server(setup: Setup) {
    let site = Site::new(PAGE);
    let service = Service::start(&site, setup, &["--policy=write-cap", "--policy-set=write-cap.writes=2"]);
    let ann = service.tenant("ann", &[]);
    ann.put("/v1/files/rows.csv", rows(4));
    // The tenant's namesake has a memory of its own.
    let own = json!({"policy": "write-cap", "settings": {"writes": 3}});
    let run =
        json!({"goal": ann.upload("probe-goal"), "url": "$SITE/", "settings": {"script": script()}, "policies": [own]});
    let id = ann.batch(json!({"rows": "rows.csv", "jobs": 3, "run": run}));
    until("the batch ends", || {
        let rows = &ann.get(&format!("/v1/batches/{id}")).json["rows"];
        rows["queued"] == 0 && rows["running"] == 0
    });
    assert_eq!(site.writes().len(), 2);
}

#[test]
fn a_cap_holds_over_a_servers_batch() {
    cap_on_a_server(Setup::Alone);
}

#[test]
fn a_write_that_a_policy_cannot_count_does_not_leave() {
    for (on_write, writes) in [("count", 1), ("panic", 0)] {
        let site = Site::new(PAGE);
        let flags =
            ["--policy", &plugin("probe-observer"), &format!("--policy-set=probe-observer.on_write={on_write}")];
        site.probe(json!([["click", "button"]]), &flags);
        assert_eq!(site.writes().len(), writes);
    }
}
