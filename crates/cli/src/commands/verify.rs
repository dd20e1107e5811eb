//! `gfxasm verify`.

use std::path::PathBuf;

use gfxasm::VerifyOptions;

use crate::flags::ReadingFlags;
use crate::{Destination, Outcome, input};

/// Prove that each code object comes back byte for byte from its source
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm verify librocblas.so kernels/*.co")]
pub struct VerifyCommand {
    /// Code objects, files that hold some, or sources
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Print a line for each code object
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl VerifyCommand {
    pub fn run(self) -> Outcome {
        let (mut options, loader) = (VerifyOptions::default(), self.reading.loader()?);
        options.verbose = self.verbose;
        let inputs = self.files.iter().map(|path| input::open(&loader, path));
        Destination::stdout()?.fill(|out| loader.verify(inputs, &options, out)).map(drop)
    }
}
