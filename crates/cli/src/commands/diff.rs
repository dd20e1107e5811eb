//! `gfxasm diff`.

use std::path::PathBuf;

use crate::{Failure, Outcome};

/// Compare the kernels of two builds
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm diff old.co new.co")]
pub struct Args {
    /// The file to read, or - for standard input
    file: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    Err(Failure::usage(format!("{}: `diff` is not implemented", args.file.display())))
}
