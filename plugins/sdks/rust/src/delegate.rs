//! Hands steps to one of the goals in [`Goal::DELEGATES`](crate::Goal::DELEGATES).
//!
//! It runs under the same policies and budget, and can do only what your manifest declares.

use crate::bindings::delegation;
use crate::{Action, Error, Result};
use serde::Serialize;

/// Starts that goal with these settings, in place of any earlier one.
pub fn begin(goal: &str, settings: &impl Serialize) -> Result<()> {
    delegation::begin(goal, &serde_json::to_string(settings)?).map_err(Error::new)
}

/// What it proposes for this step. Return that, unless its kind is `done` and you want to go on.
pub fn step() -> Result<Action> {
    delegation::step().map(Action).map_err(Error::new)
}
