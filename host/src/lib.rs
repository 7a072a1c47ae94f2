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

mod cases;
mod cli;
mod demo;
mod library;
mod scaffold;

pub use bucle_core::LimitOverrides as Limits;
pub use bucle_core::{
    Code, Download, Error, Escalation, ModelApi, Outcome, Receipt, RecipeUse, RefusedOutflow, RunEvent, Status, Usage,
    WriteOutcome, Wrote,
};
pub use bucle_model::{Model, ReasoningEffort};
pub use library::{ActionError, Batch, BatchOutcome, Canceller, Replay, Run, Runtime, Session};

/// The `bucle` program's entry point. It is no part of the library's interface.
#[doc(hidden)]
pub use cli::main as __main;
