//! `gfxasm link`.

use std::path::PathBuf;

use crate::{Failure, Outcome};

/// Link relocatable objects into a loadable code object
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm link a.o b.o -o kernels.co")]
pub struct Args {
    /// The file to read, or - for standard input
    file: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    Err(Failure::usage(format!("{}: `link` is not implemented", args.file.display())))
}
