//! A JSON document that outlasts a call.
//!
//! A goal's is the operator's recipe file, which is saved only when the run ends as done. A policy's holds up to
//! 64 KiB, and lasts for the run.

use crate::bindings::memory;
use crate::{Error, Result};
use serde::{Serialize, de::DeserializeOwned};

/// False for a goal that was given no recipe file.
pub fn is_available() -> bool {
    memory::available()
}

/// What was last written, if anything was.
pub fn read<T: DeserializeOwned>() -> Result<Option<T>> {
    Ok(memory::read().map(|json| serde_json::from_str(&json)).transpose()?)
}

/// Replaces the document, with JSON that is laid out for people to read.
pub fn write(content: &impl Serialize) -> Result<()> {
    memory::write(&serde_json::to_string_pretty(content)?).map_err(Error::new)
}
