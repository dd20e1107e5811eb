//! The `gfxasm` command. This crate is internal: programs should use the `gfxasm` crate.

mod commands;
pub mod failure;
pub mod flags;
mod heap;
pub mod input;
pub mod limits;
pub mod llvm_flags;
pub mod objects;
pub mod output;
mod progress;
mod signals;

use std::ffi::OsString;

pub use failure::{Context, Failure, Outcome};
pub use input::Input;
pub use objects::Objects;
pub use output::Output;

/// Runs a command line, the program's name first, and gives the exit status. It takes over the process's signals.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    signals::install();
    commands::dispatch(words.into_iter().collect()).map_or_else(Failure::conclude, |()| 0)
}
