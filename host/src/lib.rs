//! A runtime for browser agents that you don't have to trust.
//!
//! The host owns the browser, the model's key, the secrets and the budget. Goals and policies are WebAssembly
//! components that it calls once per step.
//!
//! ```no_run
//! # async fn example() -> Result<(), bucle::Error> {
//! let runtime = bucle::Runtime::new()?;
//! let run = bucle::Run::new("first-author", "https://quotes.toscrape.com/").policy("read-only").max_steps(4);
//! let outcome = runtime.run(run).await;
//! println!("{}: {}", outcome.code, outcome.output);
//! # Ok(()) }
//! ```

mod batch;
mod browser;
mod cases;
mod catalog;
mod cli;
mod demo;
mod domain;
mod files;
mod guard;
mod library;
mod mcp;
mod model;
mod net;
mod replay;
mod runtime;
mod sandbox;
mod scaffold;
mod server;
mod session;
mod text;
mod trace;

pub use domain::LimitOverrides as Limits;
pub use domain::{
    Code, Download, Error, Escalation, ModelApi, Outcome, RecipeUse, RefusedOutflow, RunEvent, Status, Usage,
};
pub use library::{ActionError, Batch, BatchOutcome, Canceller, Replay, Run, Runtime, Session};
pub use model::{Model, ReasoningEffort};

/// The `bucle` program's entry point. It is no part of the library's interface.
#[doc(hidden)]
pub use cli::main as __main;

/// Property tests take the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases: 64, rng_seed, failure_persistence: None, ..Default::default() }
}
