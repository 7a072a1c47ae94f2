use std::fmt;

/// The result of plugin code.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a plugin cannot go on. Any standard error converts to it with `?`.
///
/// Returned from a goal, it ends the run as failed; if the model gave no usable reply, as given up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    message: String,
    unusable_replies: bool,
}

impl Error {
    /// An error with this message.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), unusable_replies: false }
    }

    pub(crate) fn unusable_replies(last_fault: &str) -> Self {
        Self { message: format!("the model gave no usable reply: {last_fault}"), unusable_replies: true }
    }

    /// Whether [`Chat::ask_until`](crate::Chat::ask_until) ran out of asks.
    pub fn is_unusable_replies(&self) -> bool {
        self.unusable_replies
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::new(error.to_string())
    }
}
