//! A JSON document of up to 64 KiB that a policy shares with itself in every run of a job: all rows of a batch, or all
//! calls to one MCP server. It takes [`Policy::JOB_MEMORY`](crate::Policy::JOB_MEMORY).
//!
//! No other run reads it between a check of an outflow and the `observe` that says whether it was sent.

use crate::bindings::job_memory;
use crate::{Error, Result};
use serde::{Serialize, de::DeserializeOwned};

/// What was last written, if anything was.
pub fn read<T: DeserializeOwned>() -> Result<Option<T>> {
    Ok(job_memory::read()
        .map_err(Error::new)?
        .map(|json| serde_json::from_str(&json))
        .transpose()?)
}

/// Replaces the document.
pub fn write(content: &impl Serialize) -> Result<()> {
    job_memory::write(&serde_json::to_string(content)?).map_err(Error::new)
}
