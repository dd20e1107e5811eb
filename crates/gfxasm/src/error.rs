//! Errors and warnings.

use std::{fmt, io};

/// The result of every call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. It displays as the command would print it.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    diagnostics: Vec<Diagnostic>,
    cause: Option<io::Error>,
}

/// What was at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Assembly source. [`Error::diagnostics`] says where.
    Source,
    /// A code object or a container.
    Input,
    /// A target ID or an option.
    Argument,
    /// Reading a file. [`std::error::Error::source`] gives the [`io::Error`].
    Io,
}

/// How serious a message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// Something is wrong.
    Error,
    /// Something may be.
    Warning,
}

/// One message about source. It displays with the line, a caret and the macro calls that led there.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it stopped the assembly.
    pub severity: Severity,
    /// One line. Its wording may change between versions.
    pub message: String,
    /// None for a fault of the whole source.
    pub location: Option<Location>,
    rendered: String,
}

/// A place in source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// What [`Assembler::name`](crate::Assembler::name) gave, or the path of an included file.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
}

impl Error {
    fn new(kind: ErrorKind, message: impl fmt::Display) -> Error {
        Error(Box::new(Details { kind, message: message.to_string(), diagnostics: Vec::new(), cause: None }))
    }

    pub(crate) fn input(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Input, message)
    }

    pub(crate) fn argument(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Argument, message)
    }

    pub(crate) fn io(path: impl fmt::Display, cause: io::Error) -> Error {
        let mut error = Error::new(ErrorKind::Io, format_args!("{path}: {cause}"));
        error.0.cause = Some(cause);
        error
    }

    pub(crate) fn in_source(diagnostics: Vec<Diagnostic>) -> Error {
        let rendered: Vec<_> = diagnostics.iter().map(|diagnostic| diagnostic.rendered.as_str()).collect();
        let mut error = Error::new(ErrorKind::Source, rendered.join("\n"));
        error.0.diagnostics = diagnostics;
        error
    }

    /// What was at fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// All the errors and warnings in a source. Other kinds of error have none.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0.diagnostics
    }

    /// Where the first error in a source is.
    pub fn location(&self) -> Option<&Location> {
        let errors = self.diagnostics().iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
        errors.filter_map(|error| error.location.as_ref()).next()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.cause.as_ref()?)
    }
}

impl Diagnostic {
    pub(crate) fn of(diagnostic: gfxasm_asm::Diagnostic) -> Diagnostic {
        let is_error = diagnostic.severity == gfxasm_asm::Severity::Error;
        Diagnostic {
            rendered: diagnostic.to_string(),
            severity: if is_error { Severity::Error } else { Severity::Warning },
            message: diagnostic.message,
            location: diagnostic.place.map(Location::of),
        }
    }
}

impl Location {
    pub(crate) fn of(place: gfxasm_asm::Place) -> Location {
        Location { file: place.file, line: place.line, column: place.column }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.rendered)
    }
}

/// `error` or `warning`.
impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if *self == Severity::Error { "error" } else { "warning" })
    }
}
