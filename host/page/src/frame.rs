//! What the browser's events have told about a frame, which its snapshot does not say.

/// The document that a frame shows now.
#[derive(Clone, Default)]
pub struct Frame {
    pub session: String,
    /// Differs for each document of a run, since node ids repeat between processes.
    pub serial: u32,
    pub origin: Option<String>,
    pub page_context: Option<i64>,
    pub own_context: Option<i64>,
}
