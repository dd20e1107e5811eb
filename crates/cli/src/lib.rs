//! The `gfxasm` command. This crate is internal: programs should use the `gfxasm` crate.
//!
//! It parses arguments, prints, and writes files. Every job is a function of `gfxasm`, which `gfxasm_lsp` serves to an
//! editor. Of `gfxasm::unstable`, its own commands use only the colours; the rest is for the stand-ins.

mod commands;
mod failure;
mod flags;
mod heap;
mod input;
mod limits;
mod output;
mod progress;
mod signals;
mod stand_ins;

use std::ffi::OsString;

use failure::{Failure, Outcome};
use output::Destination;

/// Runs a command line, the program's name first, and gives the exit status. It takes over the process's signals.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    signals::install();
    let status = commands::dispatch(words.into_iter().collect()).map_or_else(Failure::conclude, |()| 0);
    progress::hide();
    status
}
