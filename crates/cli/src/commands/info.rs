//! `gfxasm info`.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use gfxasm::InfoOptions;

use crate::flags::ReadingFlags;
use crate::output::without_controls;
use crate::{Destination, Outcome};

/// Show the code objects and kernels in a file
#[derive(clap::Parser)]
#[command(
    after_help = "Examples:\n  gfxasm info librocsparse.so\n  gfxasm info librocsparse.so --mcpu gfx90a --kernel '*csrmv*' --sort vgprs"
)]
pub struct InfoCommand {
    /// A code object, a file that holds some, or a source; or - for standard input
    file: PathBuf,
    /// Show the kernels of every object, not the table of objects
    #[arg(short, long)]
    all: bool,
    /// The column to sort by: the largest first, but the lowest occupancy, and names by the alphabet
    #[arg(long, value_name = "COLUMN", value_parser = PossibleValuesParser::new(InfoOptions::sort_keys()))]
    sort: Option<String>,
    /// Count so many bytes of dynamic LDS beside each kernel's own, in its LDS and its occupancy
    #[arg(long, value_name = "BYTES", default_value_t = 0, hide_default_value = true)]
    lds: u32,
    /// Reverse the order
    #[arg(short, long)]
    reverse: bool,
    /// Write JSON
    #[arg(long)]
    json: bool,
    /// Print the labels and instructions with their words: the listing in the object, or else one made from its code
    #[arg(long, conflicts_with_all = ["json", "sort", "reverse", "all", "lds"])]
    listing: bool,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl InfoCommand {
    pub fn run(self) -> Outcome {
        let input = self.reading.open(&self.file)?;
        if self.listing {
            // An embedded listing can hold anything, and a terminal must not obey it.
            return Destination::print(without_controls(input.listing()?.as_bytes()));
        }
        let (mut options, output) = (InfoOptions::default(), Destination::stdout()?);
        (options.all, options.sort, options.reverse) = (self.all, self.sort, self.reverse);
        (options.json, options.colour, options.dynamic_lds) = (self.json, output.wants_colour(), self.lds);
        output.fill(|out| input.info(&options, out))
    }
}
