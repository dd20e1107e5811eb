//! `gfxasm info`.

use std::path::PathBuf;

use crate::{Failure, Outcome};

/// Show the code objects and kernels in a file
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm info librocsparse.so")]
pub struct Args {
    /// The file to read, or - for standard input
    file: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    Err(Failure::usage(format!("{}: `info` is not implemented", args.file.display())))
}
