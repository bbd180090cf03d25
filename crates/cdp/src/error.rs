//! The ways a command can fail, and what each means to the user.

use std::time::Duration;

use tapline_model::Code;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the browser refused {method}: {message}")]
    Refused { method: &'static str, code: i64, message: String },
    #[error(transparent)]
    Declined(tapline_model::Error),
    #[error("the page did not answer {method} within {} s", after.as_secs_f32())]
    Timeout { method: &'static str, after: Duration },
    #[error("the tab or frame went away")]
    Detached,
    #[error("the connection to the browser ended")]
    Closed,
    #[error("the browser's answer to {method} could not be read: {cause}")]
    Unreadable { method: &'static str, cause: String },
    #[error("{0}")]
    Connect(String),
    #[error("it answered {0}")]
    Unauthorized(u16),
}

impl From<Error> for tapline_model::Error {
    fn from(error: Error) -> Self {
        let with = |code| Self::new(code, error.to_string());
        match error {
            Error::Refused { .. } | Error::Unreadable { .. } => with(Code::Browser),
            Error::Declined(error) => error,
            Error::Timeout { .. } => {
                with(Code::Timeout).hint("its script may be stuck; navigate again or close the tab")
            }
            Error::Detached => with(Code::NoTab).hint("take a new snapshot, or list the tabs"),
            Error::Closed => with(Code::Crashed).hint("navigate again to start a new browser"),
            Error::Connect(_) | Error::Unauthorized(_) => with(Code::NoBrowser),
        }
    }
}
