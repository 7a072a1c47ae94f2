//! A conversation with a vendor's computer-use model, which lasts from step to step. For goals only.
//!
//! The host declares the vendor's computer tool, and keeps the pictures and the model's reasoning. If the vendor flags
//! a call, the host asks a person before the next action, and ends the run unless they agree.

use crate::bindings::computer;
use crate::{Error, Result, Screenshot};
use serde_json::Value;

/// What the model said and wants done.
#[derive(Debug)]
#[non_exhaustive]
pub struct Turn {
    /// Its words, without its reasoning.
    pub text: String,
    /// Whether it stopped at the token cap. It then has no calls.
    pub truncated: bool,
    /// Each needs an [`answer`], in order.
    pub calls: Vec<Call>,
}

/// A use of the computer tool, as the vendor spells it. OpenAI's are named `computer`, and list their `actions`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Call {
    /// Such as `left_click`.
    pub name: String,
    /// A JSON object.
    pub arguments: Value,
}

/// Starts a conversation, in place of any earlier one.
pub fn begin(instructions: &str, max_reply_tokens: u32) {
    computer::begin(instructions, max_reply_tokens);
}

/// Answers the first call that has no answer yet. The picture is taken now.
pub fn answer(text: &str, failed: bool, picture: Option<&Screenshot>) -> Result<()> {
    computer::answer(text, failed, picture.map(|picture| &picture.0)).map_err(|failure| Error::new(failure.message))
}

/// Sends the answers, then this text and picture.
pub fn send(text: &str, picture: Option<&Screenshot>) -> Result<Turn> {
    let turn =
        computer::send(text, picture.map(|picture| &picture.0)).map_err(|failure| Error::new(failure.message))?;
    let calls = turn
        .calls()
        .into_iter()
        .map(|(name, arguments)| Ok(Call { name, arguments: serde_json::from_str(&arguments)? }));
    Ok(Turn { text: turn.text(), truncated: turn.truncated(), calls: calls.collect::<Result<_>>()? })
}
