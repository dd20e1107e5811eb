//! `gfxasm dis`.

use std::path::PathBuf;

use gfxasm::DisassembleOptions;

use crate::flags::{ReadingFlags, parse_number};
use crate::{Destination, Outcome};

/// Write source that assembles back to the same bytes
#[derive(clap::Parser)]
#[command(after_help = "Examples:\n  gfxasm dis kernel.co -o kernel.s\n  \
    gfxasm dis librocblas.so --mcpu gfx942 --kernel '*gemv*'\n  gfxasm dis --raw --mcpu gfx1100 shader.hex")]
pub struct DisCommand {
    /// A code object, a file that holds some, or a source; or - for standard input
    file: PathBuf,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// With --raw: the address of the first byte, which labels are named after
    #[arg(long, requires = "raw", value_name = "ADDRESS", value_parser = parse_number, visible_alias = "base-address")]
    base: Option<u64>,
    /// With --raw: how many bytes are code; the rest is data
    #[arg(long, requires = "raw", value_name = "BYTES", value_parser = parse_number, visible_alias = "code-length")]
    code_size: Option<u64>,
    /// Before gfx10: show image addresses as long as this kind of image has them (1d, 2d, 3d, cube, 2d_array...)
    #[arg(long, value_name = "KIND")]
    image_dim: Option<String>,
    /// Add comments: registers at entry, arguments, loops, source lines, what waits retire, and live registers
    #[arg(long)]
    annotate: bool,
    /// With --annotate: show the text of source lines, from files under here (may be repeated)
    #[arg(long, requires = "annotate", value_name = "DIR")]
    source_dir: Vec<PathBuf>,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl DisCommand {
    pub fn run(self) -> Outcome {
        let mut options = DisassembleOptions::default();
        options.image_dim = self.image_dim;
        (options.annotate, options.source_directories) = (self.annotate, self.source_dir);
        options.base_address = self.base.unwrap_or(0);
        options.code_size = self.code_size.map(|size| size as usize);
        let input = self.reading.open(&self.file)?;
        let mut output = Destination::create_or_stdout(self.output.as_deref())?;
        output.colour_source();
        output.fill(|out| input.disassemble(&options, out))
    }
}
