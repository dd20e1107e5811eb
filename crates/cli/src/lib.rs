//! The `gfxasm` command. This crate is internal: programs should use the `gfxasm` crate.

mod commands;
pub mod failure;
pub mod flags;
pub mod input;
pub mod limits;
pub mod llvm_flags;
pub mod objects;
pub mod output;
mod progress;

use std::ffi::OsString;

pub use failure::{Context, Failure, Outcome};
pub use input::Input;
pub use objects::Objects;
pub use output::Output;

/// Runs a command line, the program's name first, and gives the exit status.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    commands::dispatch(words.into_iter().collect()).map_or_else(Failure::conclude, |()| 0)
}
