//! `gfxasm link`.

use std::path::PathBuf;

use gfxasm::{Input, LinkOptions};

use crate::flags::SourceFlags;
use crate::{Destination, Outcome, input};

/// Link relocatable objects into a loadable code object
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm link a.o b.o -o kernels.co")]
pub struct LinkCommand {
    /// Relocatable objects, archives of them, and sources
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Where to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Refuse symbols that no input defines
    #[arg(long)]
    no_undefined: bool,
    /// Leave out the sections that no exported symbol reaches
    #[arg(long)]
    gc_sections: bool,
    /// Add a note with a hash of the file
    #[arg(long)]
    build_id: bool,
    /// Leave out debug data and the symbol table
    #[arg(short, long)]
    strip_all: bool,
    #[command(flatten)]
    source: SourceFlags,
}

impl LinkCommand {
    pub fn run(self) -> Outcome {
        let mut options = LinkOptions::default();
        (options.no_undefined, options.gc_sections) = (self.no_undefined, self.gc_sections);
        (options.build_id, options.strip_all) = (self.build_id, self.strip_all);
        let loader = self.source.loader()?;
        let inputs = self.files.iter().map(|path| input::open(&loader, path)).collect::<Result<Vec<_>, _>>()?;
        Ok(Destination::save(self.output, Input::link(&inputs, &options)?)?)
    }
}
