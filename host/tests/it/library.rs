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
    assert_has!(cut_short.message, "`Limits::max_steps`");
    assert_has!(outcome_of(Run::new("task", &site.origin).set("instruction", "x")).message, "`Run::model`");
    assert_has!(outcome_of(probe(&site, json!([])).limit("max_step", 1)).message, "did you mean `max_steps`");
}

#[path = "../../../examples/library.rs"]
mod listings;

#[test]
fn the_manuals_listings_are_those_that_run() {
    let read = |name: &str| std::fs::read_to_string(root().join(name)).unwrap();
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let (manual, source) = (read("docs/embedding.md"), squeezed(&read("examples/library.rs")));
    let blocks: Vec<_> = manual.split("```rust").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert_eq!(blocks.len(), 6);
    for block in blocks {
        assert!(source.contains(&squeezed(block)), "{block}");
    }

    let mut demo = Spawned::start(&mut bucle(&["demo", "--serve", "--listen", "127.0.0.1:0"]));
    let url = format!("http://{}", demo.line_after("http://"));
    let (runtime, files) = (Runtime::new().unwrap(), folder());
    std::fs::write(files.path().join("authors.csv"), "author\nAlbert Einstein\nAda Lovelace\n").unwrap();
    RUNTIME.block_on(async {
        let trace = files.path().join("trace");
        assert_eq!(listings::authors(&url, &trace).await.unwrap().output["records"], 30);
        listings::check(&runtime, &trace).await;
        assert!(!runtime.replay(files.path()).await.matches);

        let driven = listings::second_page(&runtime, &url).await.unwrap();
        assert_eq!(driven.code, Code::Done);
        assert_has!(driven.output, "Grace Hopper");

        let batch = listings::each_author(&runtime, &url, files.path()).await.unwrap();
        assert_eq!((batch.done, batch.not_done, batch.not_run), (vec![1, 2], vec![], vec![]));

        let (run, canceller) = listings::supervised(Run::new("first-author", &url), |_, _| false);
        canceller.cancel();
        assert_eq!(runtime.run(run).await.code, Code::Cancelled);
        let lacks_files = runtime.run(listings::bookkeeping("key".into()).unwrap()).await;
        assert_has!(lacks_files.message, "receipt.pdf");
    });
}

#[test]
fn a_session_is_held_by_its_policies_and_goes_on_after_a_refusal() {
    let site = Site::new(button("Pay now", "paid") + "<label>Name <input onchange=hit(value)></label>");
    let runtime = Runtime::new().unwrap();
    let pay = async |run: Run| {
        let mut session = runtime.open(run).await.unwrap();
        session.fill("Name", "Ann").await.unwrap();
        assert_has!(session.click("Nothing").await.unwrap_err(), "nothing on the page");
        let paid = session.click("Pay now").await;
        session.press("Tab").await.unwrap();
        assert_eq!(session.finish("ok").await.output, "ok");
        paid
    };
    let run = Run::without_goal(&site.origin);
    assert_has!(RUNTIME.block_on(pay(run.clone().policy("no-payments"))).unwrap_err(), "approval");
    assert_eq!(site.hits(), ["Ann"]);
    RUNTIME.block_on(pay(run)).unwrap();
    assert_eq!(site.hits(), ["Ann", "Ann", "paid"]);
}

#[test]
fn a_typed_limit_holds_and_one_that_would_be_none_is_refused() {
    let site = Site::new("");
    let limited = |limits| outcome_of(probe(&site, json!([["page"], ["page"]])).limits(limits));
    assert_eq!(limited(bucle::Limits::default().max_steps(1)).code, Code::MaxSteps);
    assert_has!(limited(bucle::Limits::default().max_cost(f64::NAN)).message, "max_cost");
}
