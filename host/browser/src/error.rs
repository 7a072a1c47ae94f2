//! Why something in the browser did not work out.

use bucle_core::{Code, Ending, Failure, FailureCode, Fix, Limit, Limits, Message};

#[derive(Debug, Clone)]
pub enum BrowserError {
    /// The run goes on, and the model is told.
    Failed(Failure),
    /// The browser refused a command, as it does for a node or frame that has just gone.
    Refused(String),
    /// A dialog opened, and blocks the page until it is answered.
    Dialog,
    Unresponsive,
    /// The browser or the page is beyond use.
    Lost(Message),
}

pub type Result<T, E = BrowserError> = std::result::Result<T, E>;

impl BrowserError {
    pub fn failed(code: FailureCode, message: impl Into<Message>) -> Self {
        Self::Failed(Failure::new(code, message))
    }

    pub fn is_timeout(&self) -> bool {
        match self {
            Self::Failed(failure) => failure.message.fix == Some(Fix::RaiseLimit(Limit::LoadTimeout)),
            other => matches!(other, Self::Unresponsive),
        }
    }

    pub fn ending(self, limits: &Limits) -> Ending {
        Code::Browser.because(match self {
            Self::Failed(failure) => failure.message,
            Self::Refused(why) => format!("the browser refused a command: {why}").into(),
            Self::Dialog => "a dialog blocks the page".into(),
            Self::Unresponsive => {
                let time = limits.browser_timeout;
                let why = format!("a script may be spinning, or the page may be huge: it gave no answer within {time}");
                Message::at_limit(why, Limit::BrowserTimeout)
            }
            Self::Lost(why) => why,
        })
    }
}

impl From<Failure> for BrowserError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// Once input has gone out, a page that navigates, closes or opens a dialog has answered it.
pub fn delivered<T>(result: Result<T>) -> Result<()> {
    match result {
        Ok(_) | Err(BrowserError::Dialog | BrowserError::Refused(_)) => Ok(()),
        Err(error) => Err(error),
    }
}

/// For a question that a page can do without an answer to.
pub fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(BrowserError::Refused(_)) => Ok(None),
        other => other.map(Some),
    }
}
