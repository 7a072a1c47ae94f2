//! Batches: going on, doing nothing twice, and stopping in time.

use super::*;
use crate::assert_has;
use std::collections::BTreeSet;

fn firms(count: usize) -> String {
    (0..count).fold("name,city\n".into(), |rows, number| format!("{rows}Firm {number},Lyon\n"))
}

#[test]
fn the_first_row_learns_and_the_others_follow() {
    let job = Job::new(ADD);
    let site = Site::new(form()).replies(lesson());
    let flags = ["--jobs", "3", "--trace", &job.file("traces")];
    let ran = Ran::of(site.with_model(&mut job.batch(
        &site.origin,
        "Name;City\nAcme;Oslo\nBo;Bern\nCy;Cork\nDi;Graz\n",
        &flags,
    )))
    .done();
    assert_eq!(
        BTreeSet::from_iter(site.hits()),
        ["Acme/Oslo", "Bo/Bern", "Cy/Cork", "Di/Graz"].map(String::from).into()
    );
    assert_eq!((site.requests().len(), &ran.result["rows"]["done"]), (4, &json!(4)));
    assert_has!(Ran::of(&mut bucle(&["replay", &job.file("traces")])).ok().printed, "4 passed");
}

#[test]
fn after_a_kill_it_goes_on_and_does_nothing_twice() {
    let job = Job::of_form();
    let site = Site::new(form());
    let command = |flags: &[&str]| job.batch(&site.origin, &firms(12), &[&["--jobs", "2"], flags].concat());
    let mut first = Spawned::start(&mut command(&[]));
    until("some rows are saved", || site.hits().len() >= 3);
    first.signal(libc::SIGSTOP);
    assert_has!(Ran::of(&mut command(&[])).ended(2, "invalid").message(), "another batch is using it");
    first.kill();
    let results = job.file("results.jsonl");
    std::fs::write(&results, std::fs::read_to_string(&results).unwrap() + r#"{"row":9,"sta"#).unwrap();

    let summary = Ran::of(&mut command(&[])).result;
    let in_doubt: Vec<_> = summary["in_doubt"].as_array().unwrap().iter().map(Value::to_string).collect();
    assert!(in_doubt.len() <= 2 && summary["rows"]["done"] == 12 - in_doubt.len(), "{summary}");
    let saves = site.hits().len();
    assert_eq!(BTreeSet::from_iter(site.hits()).len(), saves);
    Ran::of(&mut command(&["--retry"]));
    assert_eq!(site.hits().len(), saves);
    let by_number = [&in_doubt[..], &["1".into()]].concat().join(",");
    Ran::of(&mut command(&["--retry-rows", &by_number])).done();
    assert_eq!(site.hits().len(), saves + in_doubt.len());
}

#[test]
fn only_a_row_that_is_retried_may_change() {
    let job = Job::of_form();
    let site = Site::new(form().replace("'Customer saved'", "c.value ? 'Customer saved' : 'Give a city'"));
    let run = |rows: &str, flags: &[&str]| Ran::of(&mut job.batch(&site.origin, &format!("name,city\n{rows}"), flags));
    run("Bo,Bern\nCy,\n", &[]).ended(1, "gave-up");
    assert_eq!(job.statuses(), ["done", "stopped"]);
    assert_has!(run("Bo,Bern\nCy,Cork\n", &[]).ended(2, "invalid").message(), "row 2 on line 3 is another one");
    assert_has!(run("Al,Bern\nBo,Bern\nCy,\n", &["--retry-rows=2"]).ended(2, "invalid").message(), "row 1");
    assert_has!(
        run("Bo,Bern\nCy,\n", &["--set=verify=false"]).ended(2, "invalid").message(),
        "another goal, URL or settings"
    );
    run("Bo,Bern\n\nCy,Cork\nDi,Graz\n", &["--retry-rows=2"]).done();
    assert_eq!(site.hits(), ["Bo/Bern", "Cy/", "Cy/Cork", "Di/Graz"]);
}

#[test]
fn failures_in_a_row_and_the_budget_stop_it() {
    let job = Job::of_form();
    let doubled = Site::new(form() + FIELDS);
    let ran = Ran::of(&mut job.batch(&doubled.origin, &firms(9), &["--max-failures", "3"])).ended(1, "stuck");
    assert_eq!(ran.result["rows"]["not_run"], 6);

    let job = Job::new("Look at {{name}} in {{city}}.");
    let site = Site::new("");
    Ran::of(site.with_model(&mut job.batch(&site.origin, &firms(9), &["--batch-max-cost", "0.025"])))
        .ended(1, "budget");
    assert_eq!(
        (site.requests().len(), job.statuses()),
        (3, ["done", "done", "done", "stopped"].map(String::from).into())
    );
}

#[test]
fn each_row_has_its_own_cookies_and_its_records_say_whose_they_are() {
    let site = Site::new(
        "<p></p><script>document.querySelector('p').textContent = '=' + decodeURIComponent(location.search) + document.cookie; document.cookie = 'a=1'</script>",
    );
    let files = folder();
    std::fs::write(path(&files, "rows.jsonl"), "{\"q\": \"a&b\"}\n{\"q\": 1.50}\n").unwrap();
    let url = format!("{}/?{{{{q}}}}", site.origin);
    let mut command = bucle(&[
        "batch",
        "extract",
        "--url",
        &url,
        "--set=item=p",
        r#"--set=fields={"text": ""}"#,
        "--set=paging=none",
    ]);
    command
        .args(["--rows", "rows.jsonl", "--results", "results.jsonl", "--out", "out.csv"])
        .current_dir(files.path());
    for _ in 0..2 {
        assert_has!(Ran::of(&mut command).ok().printed, "2 of 2 rows done");
        assert_eq!(
            std::fs::read_to_string(path(&files, "out.csv")).unwrap(),
            "\"row\",\"text\"\n1,\"'=?a&b\"\n2,\"'=?1.50\"\n"
        );
    }
}

#[test]
fn mistakes_are_found_before_any_page_opens() {
    let job = Job::of_form();
    let site = Site::new(form());
    let refusal = |url: &str, rows: &str, flags: &[&str]| {
        Ran::of(&mut job.batch(url, rows, flags)).ended(2, "invalid").message().to_owned()
    };
    assert_has!(refusal(&site.origin, "name,town\nA,B\n", &[]), "no column city", "town");
    assert_has!(refusal(&site.origin, &firms(1), &["--out", &job.file("rows.csv")]), "named twice");
    assert_has!(refusal("{{link}}", &format!("name,city,link\nA,B,{}\n", site.origin), &[]), "private address");
    std::fs::write(job.file("results.jsonl"), "my notes").unwrap();
    assert_has!(refusal(&site.origin, &firms(1), &[]), "no result of a batch");
    assert_eq!((site.visits(), std::fs::read_to_string(job.file("results.jsonl")).unwrap()), (0, "my notes".into()));
}
