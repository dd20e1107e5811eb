//! Why objects do not link.

use std::fmt;

use crate::limits;

/// Every fault that was found, one message each. A message may go on in indented lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, thiserror::Error)]
#[error("{}", messages.join("\n"))]
pub struct Errors {
    pub messages: Vec<String>,
    /// The total length of the messages.
    size: usize,
    has_stopped: bool,
}

pub type Result<T> = std::result::Result<T, Errors>;

impl Errors {
    #[cold]
    pub fn one(message: impl Into<String>) -> Errors {
        Errors { messages: vec![message.into()], ..Errors::default() }
    }

    #[cold]
    pub(crate) fn push(&mut self, message: impl fmt::Display) {
        if self.messages.len() < limits::MESSAGES && self.size < limits::MESSAGE_BYTES {
            let message = message.to_string();
            self.size += message.len();
            self.messages.push(message);
        } else if !std::mem::replace(&mut self.has_stopped, true) {
            self.messages.push(format!("stopped after {} errors", self.messages.len()));
        }
    }

    /// Ends the link if anything has gone wrong so far.
    pub(crate) fn check(&mut self) -> Result<()> {
        if self.messages.is_empty() { Ok(()) } else { Err(std::mem::take(self)) }
    }
}

impl From<gfxasm_codeobj::Error> for Errors {
    fn from(error: gfxasm_codeobj::Error) -> Errors {
        Errors::one(error.to_string())
    }
}
