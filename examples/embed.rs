//! Runs a goal from Rust. With `bucle demo --serve` running: `cargo run --example embed`.

use bucle::{Run, Runtime, Status};
use std::time::Duration;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let url = std::env::args().nth(1).unwrap_or("http://127.0.0.1:8000/".into());
    let run = Run::new("extract", url)
        .set("item", ".quote")
        .set("fields", serde_json::json!({"author": ".author"}))
        .policy("read-only")
        .timeout(Duration::from_secs(60));
    let outcome = Runtime::new()?.run_with_records(run, |record| println!("{}", record["author"])).await;
    if outcome.status == Status::Done { Ok(()) } else { Err(outcome.message.into()) }
}
