//! An error in one statement.

use std::ops::Range;

/// What is wrong with a statement, and where. One pointer wide, so that results stay small on the hot path.
#[derive(Clone, Debug)]
pub struct Error(Box<ErrorDetails>);

#[derive(Clone, Debug)]
struct ErrorDetails {
    span: Range<usize>,
    message: String,
    help: Option<String>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// `span` is in bytes of the cursor's text.
    #[cold]
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Error {
        Error(Box::new(ErrorDetails { span, message: message.into(), help: None }))
    }

    /// Adds what would be right.
    #[cold]
    pub fn with_help(mut self, help: impl Into<String>) -> Error {
        self.0.help = Some(help.into());
        self
    }

    pub fn span(&self) -> Range<usize> {
        self.0.span.clone()
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}
