//! Errors and warnings, as values that the command prints and other programs can take apart.

use std::{fmt, io};

/// The result of every call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. It displays as the command would print it.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: ErrorKind,
    messages: Vec<String>,
    diagnostics: Vec<Diagnostic>,
    cause: Option<io::Error>,
    is_partial: bool,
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
    /// Reading a file, or writing the output. [`std::error::Error::source`] gives the [`io::Error`].
    Io,
    /// A kernel, as it ran. [`Error::diagnostics`] says where.
    Fault,
    /// Nothing: the caller has stopped a run. [`Error::diagnostics`] says where the kernel was.
    Interrupted,
}

/// How serious a message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// Something is wrong.
    Error,
    /// Something may be.
    Warning,
    /// The code is right, and could be faster. Only [`CheckOptions::advice`](crate::CheckOptions::advice) asks for it.
    Advice,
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
    pub(crate) whole: gfxasm_asm::Diagnostic,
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
    fn new(kind: ErrorKind, messages: Vec<String>) -> Error {
        Error(Box::new(Details { kind, messages, diagnostics: Vec::new(), cause: None, is_partial: false }))
    }

    pub(crate) fn input(message: impl fmt::Display) -> Error {
        Error::several(vec![message.to_string()])
    }

    pub(crate) fn in_file(name: impl fmt::Display, why: impl fmt::Display) -> Error {
        Error::input(format_args!("{name}: {why}"))
    }

    pub(crate) fn several(messages: Vec<String>) -> Error {
        Error::new(ErrorKind::Input, messages)
    }

    /// The end of a job that went on after these faults, if it had any.
    pub(crate) fn gathered(faults: Vec<Error>) -> Result<()> {
        let joined = faults.into_iter().reduce(|mut all, next| {
            all.0.messages.extend(next.0.messages);
            all.0.diagnostics.extend(next.0.diagnostics);
            all
        });
        joined.map_or(Ok(()), |error| Err(error.partial_if(true)))
    }

    pub(crate) fn partial_if(mut self, is_partial: bool) -> Error {
        self.0.is_partial = is_partial;
        self
    }

    pub(crate) fn argument(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Argument, vec![message.to_string()])
    }

    pub(crate) fn io(path: impl fmt::Display, cause: io::Error) -> Error {
        let mut error = Error::new(ErrorKind::Io, vec![format!("{path}: {cause}")]);
        error.0.cause = Some(cause);
        error
    }

    pub(crate) fn in_source(assembly: gfxasm_asm::Assembly) -> Error {
        let mut error = Error::new(ErrorKind::Source, Vec::new());
        error.0.diagnostics = assembly.diagnostics.into_iter().map(Diagnostic::of).collect();
        error
    }

    pub(crate) fn of_kernel(kind: ErrorKind, diagnostic: gfxasm_asm::Diagnostic) -> Error {
        let mut error = Error::new(kind, Vec::new());
        error.0.diagnostics.push(Diagnostic::of(diagnostic));
        error
    }

    /// Adds a message if this is an error in source.
    pub(crate) fn after_source(mut self, message: String) -> Error {
        self.0.messages.extend((self.0.kind == ErrorKind::Source).then_some(message));
        self
    }

    /// What was at fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// All the errors and warnings in a source, or the fault of a kernel. Other kinds of error have none.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0.diagnostics
    }

    /// One message for each fault that is not among the [`Error::diagnostics`].
    pub fn messages(&self) -> &[String] {
        &self.0.messages
    }

    /// Whether the job went on after these faults, so that its output is whole for all the rest of the input.
    pub fn is_partial(&self) -> bool {
        self.0.is_partial
    }

    /// Where the first error in a source is.
    pub fn location(&self) -> Option<&Location> {
        let errors = self.diagnostics().iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
        errors.filter_map(|error| error.location.as_ref()).next()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let diagnostics = self.diagnostics().iter().map(Diagnostic::to_string);
        formatter.write_str(&Vec::from_iter(diagnostics.chain(self.messages().iter().cloned())).join("\n"))
    }
}

/// For an error of a job's writer.
impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Error {
        let mut error = Error::new(ErrorKind::Io, vec![cause.to_string()]);
        error.0.cause = Some(cause);
        error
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
            severity: if is_error { Severity::Error } else { Severity::Warning },
            message: diagnostic.message.clone(),
            location: diagnostic.place.as_ref().map(Location::of),
            whole: diagnostic,
        }
    }

    /// What it displays as, with a line end, and if `coloured` with the escapes that colour it on a terminal.
    pub fn render(&self, coloured: bool) -> String {
        self.whole.render(coloured)
    }
}

impl Location {
    pub(crate) fn of(place: &gfxasm_asm::SourcePlace) -> Location {
        Location { file: place.file.clone(), line: place.line, column: place.column }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.whole.fmt(formatter)
    }
}

/// `error`, `warning` or `advice`.
impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Advice => "advice",
        })
    }
}
