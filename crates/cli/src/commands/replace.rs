//! `gfxasm replace`.

use std::path::PathBuf;

use crate::{Failure, Outcome};

/// Swap one code object in a bundle or a host file
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm replace lib.so --with new.co -o patched.so")]
pub struct Args {
    /// The file to read, or - for standard input
    file: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    Err(Failure::usage(format!("{}: `replace` is not implemented", args.file.display())))
}
