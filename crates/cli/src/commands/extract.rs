//! `gfxasm extract`.

use std::path::PathBuf;

use crate::{Failure, Outcome};

/// Write each code object in a file to a file of its own
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm extract librocsparse.so -o objects")]
pub struct Args {
    /// The file to read, or - for standard input
    file: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    Err(Failure::usage(format!("{}: `extract` is not implemented", args.file.display())))
}
