//! `gfxasm as`.

use std::path::PathBuf;

use crate::{Failure, Outcome};

/// Assemble a source file into a code object
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm as kernel.s -o kernel.co")]
pub struct Args {
    /// The file to read, or - for standard input
    file: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    Err(Failure::usage(format!("{}: `as` is not implemented", args.file.display())))
}
