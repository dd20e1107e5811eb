//! `gfxasm report`.

use std::path::{Path, PathBuf};

use gfxasm::{Measurements, ReportOptions};

use crate::flags::ReadingFlags;
use crate::{Destination, Outcome};

/// Write a page to explore the kernels in a file
#[derive(clap::Parser)]
#[command(after_help = "Examples:
  gfxasm report kernel.co -o kernel.html
  gfxasm report librocsparse.so --mcpu gfx90a --kernel '*csrmv*' -o csrmv.html
  gfxasm report kernel.co --profile run.json --profile stats.csv -o kernel.html
  gfxasm report kernel.co --kernel saxpy --dot | dot -Tsvg > saxpy.svg")]
pub struct ReportCommand {
    /// A code object, a file that holds some, or a source; or - for standard input
    file: PathBuf,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT", required_unless_present = "dot")]
    output: Option<PathBuf>,
    /// Write the control-flow graphs for Graphviz, and no page
    #[arg(long)]
    dot: bool,
    /// Show what a run measured: a profile of `gfxasm run`, or a thread trace's table from AMD's profiler (may be repeated)
    #[arg(long, value_name = "FILE")]
    profile: Vec<PathBuf>,
    /// Read source files from here too, beside the current directory and that of FILE (may be repeated)
    #[arg(long, value_name = "DIR")]
    source_dir: Vec<PathBuf>,
    /// Show the names and line numbers of source files, but none of their text
    #[arg(long, conflicts_with = "source_dir")]
    no_source: bool,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl ReportCommand {
    pub fn run(self) -> Outcome {
        let mut options = ReportOptions::default();
        (options.dot, options.source_directories) = (self.dot, self.source_dir);
        if !self.no_source {
            options
                .readable_directories
                .extend([Path::new(".")].into_iter().chain(self.file.parent()).map(PathBuf::from));
        }
        options.measurements = self.profile.iter().map(Measurements::open).collect::<Result<_, _>>()?;
        let input = self.reading.open(&self.file)?;
        Destination::create_or_stdout(self.output.as_deref())?.fill(|out| input.report(&options, out))
    }
}
