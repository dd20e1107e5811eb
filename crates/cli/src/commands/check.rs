//! `gfxasm check`.

use std::path::PathBuf;

use crate::{Failure, Outcome};

/// Find missing waits, hazards and wrong descriptors
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm check kernel.s --mcpu gfx942")]
pub struct Args {
    /// The file to read, or - for standard input
    file: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    Err(Failure::usage(format!("{}: `check` is not implemented", args.file.display())))
}
