//! `gfxasm dis`.

use std::path::PathBuf;

use crate::{Failure, Outcome};

/// Write source that assembles back to the same bytes
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm dis kernel.co -o kernel.s")]
pub struct Args {
    /// The file to read, or - for standard input
    file: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    Err(Failure::usage(format!("{}: `dis` is not implemented", args.file.display())))
}
