//! `gfxasm verify`.

use std::path::PathBuf;

use crate::{Failure, Outcome};

/// Prove that each code object comes back from its source unchanged
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm verify librocsparse.so")]
pub struct Args {
    /// The file to read, or - for standard input
    file: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    Err(Failure::usage(format!("{}: `verify` is not implemented", args.file.display())))
}
