//! A plugin can do what its manifest declares, and a goal can hand steps to another.

use crate::assert_has;
use crate::support::*;

fn probe(site: &Site, goal: &str, script: Value, flags: &[&str]) -> Ran {
    site.run(&plugin(goal), &[&["--set", &format!("script={script}")], flags].concat())
}

#[test]
fn what_a_goal_does_not_declare_is_refused() {
    let page = "<input type=file onchange=hit('uploaded')><a href='/file?name=bill.txt'>Bill</a>";
    let script =
        json!([["ask", 1, 1], ["upload", "input", "cv.txt"], ["click", "a"], ["navigate", "$OTHER/hit?what=left"]]);
    for (goal, is_declared) in [("probe-goal", true), ("probe-bare", false)] {
        let (site, files) = (Site::new(page), folder());
        std::fs::write(path(&files, "cv.txt"), "A life.").unwrap();
        let flags = ["--allow=$OTHER", "--upload", &path(&files, "cv.txt"), "--downloads", &path(&files, "got")];
        let ran = probe(&site, goal, script.clone(), &flags).done();
        let happened = [
            !site.requests().is_empty(),
            site.hits().contains(&"uploaded".into()),
            files.path().join("got/bill.txt").exists(),
            site.hits().contains(&"left".into()),
        ];
        assert_eq!(happened, [is_declared; 4], "{}", ran.printed);
        if !is_declared {
            assert_has!(ran.printed, "declare `uploads`", "declare `downloads`", "among its `origins`");
        }
    }
    let shown = |goal| Ran::of(&mut bucle(&["plugin", "inspect", &plugin(goal)])).ok().stdout;
    for ability in ["ask the model", "upload files", "download files", "any origin"] {
        assert!(shown("probe-goal").contains(ability) && !shown("probe-bare").contains(ability), "{ability}");
    }
}

#[test]
fn a_policy_has_no_job_memory_unless_it_declares_one() {
    let flags = ["--policy", &plugin("probe-policy"), "--policy-set=probe-policy.on_click=job-memory"];
    let ran = Site::new(button("Go", "go")).probe(json!([["click", "button"]]), &flags).done();
    assert_has!(ran.printed, "does not declare `job_memory`");
}

#[test]
fn a_plugin_of_an_earlier_release_is_shown_by_its_imports() {
    let shown = |file: &str| {
        let file = root().join("host/tests/fixtures").join(file);
        Ran::of(bucle(&["plugin", "inspect"]).arg(file)).ok().stdout
    };
    assert_has!(shown("0.2/goal.wasm"), "ask the model", "download files", "any origin");
    assert!(!shown("0.2/goal.wasm").contains("upload files") && !shown("0.1/policy.wasm").contains("ask the model"));
}

#[test]
fn a_run_can_be_given_no_model_calls() {
    let site = Site::new("");
    assert_has!(site.task(&["--max-model-calls=0"]).ended(2, "invalid").message(), "--max-model-calls");
    site.probe(json!([["ask", 1, 1], ["page"]]), &["--max-model-calls=0"]).done();
    assert!(site.requests().is_empty());
}

#[test]
fn a_goal_names_its_downloads_but_not_their_folder() {
    let (site, files) = (Site::new("<a href='/file?name=export.txt'>Bill</a>"), folder());
    let script = json!([["download", "a", "../INV 17.txt"], ["click", "a"]]);
    let ran = site.probe(script, &["--downloads", &path(&files, "got")]).done();
    let names: Vec<_> = ran.result["downloads"].as_array().unwrap().iter().map(|file| &file["name"]).collect();
    assert_eq!(names, ["INV 17.txt", "export.txt"]);
}

fn errand(steps: usize) -> Value {
    let begin = [json!(["click", "button"]), json!(["begin", "task", {"instruction": "Go on."}])];
    begin.into_iter().chain(std::iter::repeat_n(json!(["delegate"]), steps)).collect()
}

#[test]
fn a_delegate_works_under_the_runs_policies_and_the_callers_manifest() {
    let page = [button("First", "first"), button("Odd", "odd"), button("Pay now", "paid")].concat();
    let moves =
        [click("Odd"), click("Pay now"), act("navigate", (), "$OTHER/hit?what=left"), act("done", (), "through")];
    let (site, files) = (Site::new(page).replies(moves), folder());
    let flags = ["--policy=no-payments", "--allow=$OTHER", "--trace", &path(&files, "trace")];
    let ran = probe(&site, "probe-caller", errand(4), &flags).done();
    assert_eq!(site.hits(), ["first", "odd"]);
    assert_eq!(ran.result["output"]["seen"], json!(["through"]));
    // Its history begins with its own step.
    assert_has!(site.prompt(1), "History:\n1. saw \"a page\"; click button \"Odd\"");
    Ran::of(&mut bucle(&["replay", &path(&files, "trace")])).ok();
}

#[test]
fn a_delegate_must_be_declared_and_shares_the_budget() {
    let site = Site::new(button("Go", "go")).script(|_| click("Go"));
    assert_has!(probe(&site, "probe-goal", errand(1), &[]).message(), "among its `delegates`");
    assert!(site.requests().is_empty());
    probe(&site, "probe-caller", errand(2), &["--max-model-calls=1"]).ended(1, "budget");
    assert_eq!(site.requests().len(), 1);
}
