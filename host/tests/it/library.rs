//! Runs from Rust, through the library's public items.

use crate::assert_has;
use crate::support::*;
use bucle::{Canceller, Code, Outcome, Run, Runtime};
use std::sync::{Arc, Mutex};

fn probe(site: &Site, script: Value) -> Run {
    Run::new(plugin("probe-goal"), &site.origin).set("script", script)
}

fn outcome_of(run: Run) -> Outcome {
    RUNTIME.block_on(Runtime::new().unwrap().run(run))
}

#[track_caller]
fn outcomes(run: Run) -> Value {
    let outcome = outcome_of(run);
    assert_eq!(outcome.code, Code::Done, "{}", outcome.message);
    outcome.output["outcomes"].clone()
}

#[test]
fn an_approver_decides_and_a_monitor_only_watches() {
    let site = Site::new(button("Pay now", "paid"));
    let paying = probe(&site, json!([["click", "button"]]));
    let guarded = paying.clone().policy("no-payments");
    assert_eq!(outcomes(guarded.clone()), json!(["not-approved"]));
    assert_eq!(outcomes(guarded.clone().approver(async |_| false)), json!(["not-approved"]));
    assert!(site.hits().is_empty());
    let approving = guarded.approver(async |asked| asked.step == 1 && asked.action.contains("Pay now"));
    assert_eq!(outcomes(approving), json!(["ok"]));

    let verdicts = Arc::new(Mutex::new(Vec::new()));
    let heard = verdicts.clone();
    let watched = paying.monitor("no-payments").on_event(move |event| {
        if event.kind == "verdict" && event.step == 1 {
            heard.lock().unwrap().push(event.data);
        }
    });
    assert_eq!(outcomes(watched), json!(["ok"]));
    assert_has!(json!(*verdicts.lock().unwrap()), "escalate", "\"monitor\":true");
    assert_eq!(site.hits(), ["paid", "paid"]);
}

#[test]
fn a_cancelled_run_does_not_act_and_leaves_a_whole_trace() {
    let site = Site::new(button("Go", "go"));
    let trace = folder();
    let canceller = Canceller::new();
    let run = probe(&site, json!([["click", "button"], ["click", "button"]]))
        .trace(trace.path())
        .canceller(&canceller);
    let outcome = outcome_of(run.on_event(move |event| {
        if event.kind == "proposal" && event.step == 2 {
            canceller.cancel();
        }
    }));
    assert_eq!(outcome.code, Code::Cancelled);
    assert_eq!(site.hits(), ["go"]);
    crate::traces::replay(&path(&trace, ""), &[]).ended(0, "cancelled");
}

#[test]
fn logins_uploads_and_downloads_work() {
    let page = "<script>hit(document.cookie); document.cookie = 'a=1'</script><a href=/file?name=bill.txt>Bill</a>\
        <label>CV <input type=file onchange='hit(files[0].name)'></label>";
    let site = Site::new(page)
        .page("/file", "due")
        .replies([click("Bill"), act("upload", "CV", "cv.txt")]);
    let files = folder();
    std::fs::write(path(&files, "cv.txt"), "hello").unwrap();
    let model = bucle::Model::new(&site.model_url(), "scripted").unwrap().key(process::MODEL_KEY);
    let run = Run::new("task", &site.origin).set("instruction", "Do it.").model(model);
    let first = run
        .clone()
        .upload(path(&files, "cv.txt"))
        .downloads(path(&files, "got"))
        .save_login(path(&files, "login"));
    assert_eq!(outcome_of(first).code, Code::Done);
    assert_eq!(outcome_of(run.login(path(&files, "login"))).code, Code::Done);
    assert_eq!(site.hits(), ["", "cv.txt", "a=1"]);
    assert_eq!(std::fs::read_to_string(path(&files, "got/bill.txt")).unwrap(), "due");
}

#[test]
fn messages_name_methods_and_no_flags() {
    let site = Site::new("");
    let cut_short = outcome_of(probe(&site, json!([["page"], ["page"]])).max_steps(1));
    assert_has!(cut_short.message, "`Run::limit` with \"max_steps\"");
    assert_has!(outcome_of(Run::new("task", &site.origin).set("instruction", "x")).message, "`Run::model`");
    assert_has!(outcome_of(probe(&site, json!([])).limit("max_step", 1)).message, "did you mean `max_steps`");
}
