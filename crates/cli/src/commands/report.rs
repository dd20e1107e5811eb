//! `gfxasm report`.

use std::path::PathBuf;

use crate::{Failure, Outcome};

/// Write a page to explore the kernels in a file
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm report kernel.co -o kernel.html")]
pub struct Args {
    /// The file to read, or - for standard input
    file: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    Err(Failure::usage(format!("{}: `report` is not implemented", args.file.display())))
}
