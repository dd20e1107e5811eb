//! `gfxasm diff`.

use std::path::{Path, PathBuf};

use gfxasm::DiffOptions;

use crate::flags::ReadingFlags;
use crate::{Destination, Failure, Outcome};

/// Compare the kernels of two builds; the exit status is 1 if they differ
#[derive(clap::Parser)]
#[command(
    after_help = "Examples:\n  gfxasm diff old.co new.co\n  gfxasm diff old/librocrand.so new/librocrand.so --mcpu gfx90a --summary"
)]
pub struct DiffCommand {
    /// The earlier build: a code object, a file that holds some, or a source
    old: PathBuf,
    /// The later build
    new: PathBuf,
    /// Take instructions that differ only in the numbers of their registers for the same
    #[arg(long)]
    ignore_registers: bool,
    /// Leave the instruction diffs out
    #[arg(long)]
    summary: bool,
    /// How many unchanged lines to show around a change
    #[arg(short = 'U', long, value_name = "N", default_value_t = 3, conflicts_with = "summary")]
    context: usize,
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl DiffCommand {
    pub fn run(self) -> Outcome {
        if self.old == Path::new("-") && self.new == Path::new("-") {
            return Err(Failure::usage("only one of the two files can be standard input"));
        }
        let (old, new) = (self.reading.open(&self.old)?, self.reading.open(&self.new)?);
        let (mut options, output) = (DiffOptions::default(), Destination::stdout()?);
        (options.ignore_registers, options.context) = (self.ignore_registers, (!self.summary).then_some(self.context));
        (options.json, options.colour) = (self.json, output.wants_colour());
        let changes = output.fill(|out| old.diff(&new, &options, out))?;
        if changes == 0 { Ok(()) } else { Err(Failure::Reported) }
    }
}
