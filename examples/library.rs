//! The listings of docs/embedding.md. The tests compile them, and run those that the demo site can serve.

use bucle::{Batch, BatchOutcome, Canceller, Limits, Model, Outcome, Run, Runtime};
use std::{error::Error, path::Path, time::Duration};

pub async fn authors(url: &str, trace: &Path) -> Result<Outcome, Box<dyn Error>> {
    let run = Run::new("extract", url)
        .set("item", ".quote")
        .set("fields", serde_json::json!({"author": ".author"}))
        .policy("read-only")
        .limits(Limits::default().max_steps(10).timeout(Duration::from_secs(60)))
        .trace(trace);
    let runtime = Runtime::new()?;
    let outcome = runtime.run_with_records(run, |record| println!("{}", record["author"])).await;
    Ok(outcome)
}

pub fn bookkeeping(key: String) -> Result<Run, Box<dyn Error>> {
    let run = Run::new("task", "https://books.example/")
        .set("instruction", "Attach receipt.pdf to the latest expense, and download the month's statement.")
        .model(Model::new("https://openrouter.ai/api/v1", "google/gemini-3.1-flash-lite")?.key(key))
        .login("books.json")
        .save_login("books.json")
        .upload("receipts/receipt.pdf")
        .downloads("statements");
    Ok(run)
}

pub fn supervised(run: Run, ask_a_person: fn(&str, &str) -> bool) -> (Run, Canceller) {
    let canceller = Canceller::new();
    let run = run
        .policy("no-payments")
        .monitor("read-only")
        .limit("max_cost", 0.05)
        .on_event(|event| println!("step {}: {} {}", event.step, event.kind, event.data))
        .approver(move |escalation| async move { ask_a_person(&escalation.action, &escalation.why) })
        .canceller(&canceller);
    (run, canceller)
}

pub async fn second_page(runtime: &Runtime, url: &str) -> Result<Outcome, Box<dyn Error>> {
    let mut session = runtime.open(Run::without_goal(url).policy("no-writes")).await?;
    session.click("Next").await?;
    let outline = session.outline().await?;
    let outcome = session.finish(outline).await;
    Ok(outcome)
}

pub async fn each_author(runtime: &Runtime, url: &str, folder: &Path) -> Result<BatchOutcome, Box<dyn Error>> {
    let run = Run::new("first-author", url).set("author", "{{author}}");
    let batch = Batch::new(run, folder.join("authors.csv"), folder.join("results.jsonl"))
        .jobs(2)
        .on_row(|number, outcome| println!("row {number}: {}", outcome.code));
    let outcome = runtime.run_batch(batch).await?;
    Ok(outcome)
}

pub async fn check(runtime: &Runtime, trace: &Path) {
    let replay = runtime.replay(trace).await;
    assert!(replay.matches, "{}", replay.outcome.message);
}
