//! How a command ends early, and its messages on standard error.

use std::error::Error as _;
use std::fmt::Display;
use std::io::{self, Write};

use gfxasm::{Diagnostic, ErrorKind};

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// A job has refused its input. Exit status 1.
    Job(gfxasm::Error),
    /// A file cannot be read or written. Exit status 1.
    Input(String),
    /// The call is wrong. Exit status 2.
    Usage(String),
    /// The command has already printed its errors or findings. Exit status 1.
    Reported,
    /// The command has already said what is wrong with the call. Exit status 2.
    ReportedUsage,
    /// The program that `exec` ran has failed with this exit status.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    Status(u8),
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

    /// Prints the answer to `--help` or the like, which ends the command.
    pub fn done_after(text: impl AsRef<[u8]>) -> Failure {
        crate::Destination::print(text).err().unwrap_or(Failure::Done)
    }

    /// Prints the message, if there is one, and gives the exit status.
    pub fn conclude(self) -> u8 {
        match &self {
            Failure::Job(refusal) => {
                diagnostics(refusal.diagnostics());
                refusal.messages().iter().for_each(error);
            }
            Failure::Input(message) | Failure::Usage(message) => error(message),
            _ => {}
        }
        match self {
            Failure::Done => 0,
            Failure::Status(status) => status,
            Failure::Job(_) | Failure::Input(_) | Failure::Reported => 1,
            Failure::Usage(_) | Failure::ReportedUsage => 2,
        }
    }
}

/// For errors of [`crate::Destination`], which already name their file.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        if error.kind() == io::ErrorKind::BrokenPipe { Failure::Done } else { Failure::input(error) }
    }
}

impl From<gfxasm::Error> for Failure {
    fn from(error: gfxasm::Error) -> Failure {
        match error.source().and_then(|cause| cause.downcast_ref::<io::Error>()) {
            Some(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Failure::Done,
            _ if error.kind() == ErrorKind::Argument => Failure::usage(error),
            _ => Failure::Job(error),
        }
    }
}

/// Runs `step` on each of several inputs. One that fails has its errors printed, and does not stop the others. The
/// result says whether all went well.
pub fn go_on_after_errors<T>(inputs: impl IntoIterator<Item = T>, mut step: impl FnMut(T) -> Outcome) -> Outcome<bool> {
    let mut is_all_well = true;
    for input in inputs {
        match step(input) {
            Err(failure @ (Failure::Job(_) | Failure::Input(_) | Failure::Reported)) => {
                is_all_well &= failure.conclude() == 0
            }
            other => other?,
        }
    }
    Ok(is_all_well)
}

fn error(message: impl Display) {
    to_stderr(format!("gfxasm: error: {}\n", without_escapes(&message.to_string())));
}

pub fn warning(message: impl Display) {
    to_stderr(format!("gfxasm: warning: {}\n", without_escapes(&message.to_string())));
}

pub fn note(message: impl Display) {
    to_stderr(format!("gfxasm: note: {}\n", without_escapes(&message.to_string())));
}

pub fn diagnostics(diagnostics: &[Diagnostic]) {
    for batch in diagnostics.chunks(256) {
        let coloured = crate::output::wants_colour(&io::stderr());
        to_stderr(batch.iter().map(|diagnostic| diagnostic.render(coloured)).collect::<String>());
    }
}

/// Writes ready-made text. Unlike `eprint!`, it does not panic when standard error is closed.
pub fn to_stderr(text: impl AsRef<[u8]>) {
    crate::progress::hide();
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
