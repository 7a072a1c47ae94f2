//! Reads a stream that the browser holds.

use super::Tabs;
use crate::error::{BrowserError, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use chromiumoxide::cdp::browser_protocol::io::{CloseParams, ReadParams, StreamHandle};

/// A remote browser's pages and downloads pass through the host's memory.
const MAX_STREAM: usize = 64 << 20;
const CHUNK: i64 = 2 << 20;

impl Tabs {
    /// Callers bring the deadline.
    pub(super) async fn read_stream(&self, session: &str, handle: StreamHandle) -> Result<Vec<u8>> {
        let reading = async {
            let mut content = Vec::new();
            let ask = || self.send(session, ReadParams { size: Some(CHUNK), ..ReadParams::new(handle.clone()) });
            // The end is told only by a further read, so one is always under way ahead, which saves a round trip.
            let mut next = ask();
            while content.len() <= MAX_STREAM {
                let read = std::mem::replace(&mut next, ask()).await?;
                content.extend(match read.base64_encoded {
                    Some(true) => {
                        STANDARD.decode(read.data).map_err(|error| BrowserError::Refused(error.to_string()))?
                    }
                    _ => read.data.into_bytes(),
                });
                if read.eof {
                    return Ok(content);
                }
            }
            Err(BrowserError::Refused(format!(
                "it is larger than the {} MiB that a remote browser may load",
                MAX_STREAM >> 20
            )))
        };
        let content = reading.await;
        self.send_and_forget(session, CloseParams::new(handle));
        content
    }
}
