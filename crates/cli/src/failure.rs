//! How a command ends early, and its messages on standard error.

use std::fmt::Display;
use std::io::{self, Write};

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// The input is wrong, or a file cannot be read or written. Exit status 1.
    Input(String),
    /// The call is wrong. Exit status 2.
    Usage(String),
    /// The command has already printed its errors or findings. Exit status 1.
    Reported,
    /// The command has already said what is wrong with the call. Exit status 2.
    ReportedUsage,
    /// Nothing is left to do: help was printed, or the output's reader has gone. Exit status 0.
    Done,
}

impl Failure {
    pub fn input(message: impl Display) -> Failure {
        Failure::Input(message.to_string())
    }

    pub fn usage(message: impl Display) -> Failure {
        Failure::Usage(message.to_string())
    }

    /// Prints the message, if there is one, and gives the exit status.
    pub fn conclude(self) -> u8 {
        if let Failure::Input(message) | Failure::Usage(message) = &self {
            error(message);
        }
        match self {
            Failure::Done => 0,
            Failure::Input(_) | Failure::Reported => 1,
            Failure::Usage(_) | Failure::ReportedUsage => 2,
        }
    }
}

/// For errors of [`crate::Output`], which already name their file.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        if error.kind() == io::ErrorKind::BrokenPipe { Failure::Done } else { Failure::input(error) }
    }
}

pub trait Context<T> {
    /// Makes any error a fault of the input, written `name: error`.
    fn in_file(self, name: impl Display) -> Outcome<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn in_file(self, name: impl Display) -> Outcome<T> {
        self.map_err(|error| Failure::Input(format!("{name}: {error}")))
    }
}

pub fn error(message: impl Display) {
    to_stderr(format!("gfxasm: error: {}\n", without_escapes(&message.to_string())));
}

pub fn warning(message: impl Display) {
    to_stderr(format!("gfxasm: warning: {}\n", without_escapes(&message.to_string())));
}

pub fn note(message: impl Display) {
    to_stderr(format!("gfxasm: note: {}\n", without_escapes(&message.to_string())));
}

/// Writes ready-made text. Unlike `eprint!`, it does not panic when standard error is closed.
pub fn to_stderr(text: impl AsRef<[u8]>) {
    let _ = io::stderr().write_all(text.as_ref());
}

/// Messages quote names from files, which must not drive the terminal.
fn without_escapes(message: &str) -> String {
    let mut shown = String::with_capacity(message.len());
    for character in message.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
