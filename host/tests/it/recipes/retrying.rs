//! Which rows of a batch are run again, by what they wrote.

use super::*;
use axum::http::StatusCode;

const POSTING: &str = "<h1>New customer</h1><form method=post action=/save><label>Name <input name=name></label>\
    <label>City <input name=city></label><button>Save</button></form>";
const THREE: &str = "name,city\nBo,Bern\nCy,Cork\nDi,Graz\n";

/// Answers its POSTs with these statuses, and then with a redirect.
fn shop(statuses: &'static [u16]) -> Site {
    Site::new(POSTING).page("/list", "<h1>Customers</h1>").route("/save", move |count| {
        let status = StatusCode::from_u16(*statuses.get(count).unwrap_or(&303)).unwrap();
        (status, [("location", "/list"), ("retry-after", "1")], "No")
    })
}

fn learnt() -> Job {
    let job = Job::new(ADD);
    job.with_model(&shop(&[]).replies(lesson()), ACME).done();
    job
}

fn verdicts(job: &Job) -> Vec<String> {
    let told = |line: &Value| format!("{} {}", line["status"].as_str().unwrap(), line["wrote"].as_str().unwrap());
    last_words(&job.file("results.jsonl")).iter().map(told).collect()
}

#[test]
fn retry_runs_what_wrote_nothing_and_the_rest_only_by_number() {
    let (job, site) = (learnt(), shop(&[422, 502]));
    let run = |flags: &[&str]| Ran::of(&mut job.batch(&site.origin, THREE, flags));
    let first = run(&[]).result;
    assert_eq!(json!([first["wrote_nothing"], first["in_doubt"]]), json!([[1], [2]]));
    assert_eq!(verdicts(&job), ["stopped no", "stopped maybe", "done yes"]);
    run(&[]);
    assert_eq!(site.writes().len(), 3);
    assert_eq!(run(&["--retry"]).result["in_doubt"], json!([2]));
    assert_eq!(verdicts(&job), ["done yes", "stopped maybe", "done yes"]);
    run(&["--retry-rows", "2,3"]).done();
    assert_eq!(site.writes().len(), 5);
}

#[test]
fn a_row_that_is_told_to_slow_down_waits_and_runs_again() {
    let (job, site) = (learnt(), shop(&[429, 429]));
    Ran::of(&mut job.batch(&site.origin, THREE, &[])).done();
    assert_eq!(site.writes().len(), 5);
}

#[test]
fn unfinished_rows_of_format_1_may_have_written() {
    let (job, site) = (learnt(), shop(&[422]));
    Ran::of(&mut job.batch(&site.origin, THREE, &[]));
    let results = job.file("results.jsonl");
    let as_before = |mut line: Value| {
        line["format"] = 1.into();
        line.as_object_mut()
            .unwrap()
            .retain(|name, _| !["wrote", "writes"].contains(&name.as_str()));
        format!("{line}\n")
    };
    std::fs::write(&results, String::from_iter(last_words(&results).into_iter().map(as_before))).unwrap();
    assert_eq!(Ran::of(&mut job.batch(&site.origin, THREE, &["--retry"])).result["in_doubt"], json!([1]));
    assert_eq!(site.writes().len(), 3);
}

#[test]
fn a_model_that_takes_over_neither_repeats_a_write_nor_teaches_its_failure() {
    let job = learnt();
    let recipe = job.recipe();
    let again = [act("navigate", (), "$SITE/"), act("type", "Name", "Borealis"), act("type", "City", "Lyon")];
    let site = shop(&[502]).replies([&again[..], &[click("Save")]].concat());
    let ran = job.with_model(&site, BOREALIS);
    assert_eq!(json!([ran.result["status"], ran.result["wrote"]]), json!(["stopped", "maybe"]), "{}", ran.printed);
    assert_eq!((site.writes().len(), job.recipe()), (1, recipe));
}

#[test]
fn a_step_counts_only_with_its_write() {
    let job = learnt();
    let sign_in = "<label>User <input></label><label>Password <input type=password></label>";
    let to_sign_in = Site::new(POSTING).page("/login", sign_in);
    for (site, code, wrote) in [
        (to_sign_in.route("/save", |_| (StatusCode::FOUND, [("location", "/login")])), "signed-out", "no"),
        (Site::new(POSTING).page("/save", POSTING), "rejected", "no"),
        (shop(&[]).page("/", POSTING.replace("<form", "<form onsubmit='return false'")), "page-changed", "no"),
        (shop(&[]).page("/", POSTING.replace("name=city", "")), "bad-value", "no"),
        (shop(&[]).page("/", POSTING.replace("name=city", "name=street")), "bad-value", "yes"),
    ] {
        let ran = Ran::of(&mut job.command("run", &site.origin, BOREALIS)).ended(1, code);
        assert_eq!(ran.result["wrote"], wrote, "{code}");
    }
}
