//! `gfxasm estimate`.

use std::path::PathBuf;

use gfxasm::EstimateOptions;

use crate::flags::ReadingFlags;
use crate::{Destination, Outcome};

/// Give lower bounds on the cycles of each loop, and say what bounds it
#[derive(clap::Parser)]
#[command(
    after_help = "Examples:\n  gfxasm estimate gemm.s\n  gfxasm estimate librocblas.so --mcpu gfx942 --kernel '*gemv*' --json"
)]
pub struct EstimateCommand {
    /// A code object, a file that holds some, or a source; or - for standard input
    file: PathBuf,
    /// Also list every instruction with its costs
    #[arg(long)]
    instructions: bool,
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl EstimateCommand {
    pub fn run(self) -> Outcome {
        let input = self.reading.open(&self.file)?;
        let (mut options, output) = (EstimateOptions::default(), Destination::stdout()?);
        (options.instructions, options.json, options.colour) = (self.instructions, self.json, output.wants_colour());
        output.fill(|out| input.estimate(&options, out))
    }
}
