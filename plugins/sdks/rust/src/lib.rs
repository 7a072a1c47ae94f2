//! Write goals and policies for Bucle: implement [`Goal`] or [`Policy`], then export it.
//!
//! ```no_run
//! use bucle_sdk::prelude::*;
//!
//! #[derive(Default)]
//! struct Title;
//!
//! impl Goal for Title {
//!     type Settings = NoSettings;
//!
//!     fn step(&mut self, page: &Page) -> Result<Action> {
//!         Ok(Action::done(&page.title()))
//!     }
//! }
//!
//! export_goal!(Title);
//! # fn main() {}
//! ```

mod action;
#[doc(hidden)]
pub mod bindings;
mod chat;
pub mod computer;
pub mod delegate;
mod error;
#[doc(hidden)]
pub mod glue;
pub mod job_memory;
pub mod memory;
mod outflow;
mod page;
mod plugin;
pub mod reply;
pub mod run;
mod verdict;
mod write;

pub use action::Action;
pub use chat::{Chat, Screenshot};
pub use error::{Error, Result};
pub use outflow::{Fate, Field, Input, Outflow, Purpose, Request};
pub use page::{Alert, Dialog, Element, LoadState, Page, Rect, Tab};
pub use plugin::{Explanation, Goal, NoSettings, Policy, schema_of};
pub use verdict::Verdict;
pub use write::Write;

/// What most plugins need.
pub mod prelude {
    pub use crate::{Action, Chat, Element, Error, Fate, Goal, NoSettings, Outflow, Page, Policy, Result, Verdict};
    pub use crate::{delegate, export_goal, export_policy, job_memory, memory, run};
    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};
    pub use serde_json::{Value, json};
}
