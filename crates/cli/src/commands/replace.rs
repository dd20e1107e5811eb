//! `gfxasm replace`.

use std::path::PathBuf;

use gfxasm::ReplaceOptions;

use crate::flags::{ChoiceFlags, SourceFlags};
use crate::{Destination, Failure, Outcome, input};

/// Swap one code object in a bundle or a host file
///
/// Without flags to choose it, the object to replace is the one with the new object's target ID and kernels.
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm replace libfoo.so --with new.co -o patched/libfoo.so")]
pub struct ReplaceCommand {
    /// A bundle, an archive or a host file, or - for standard input
    file: PathBuf,
    /// The new code object, or its source
    #[arg(long, value_name = "NEW.co")]
    with: PathBuf,
    /// The file to write, which may be FILE itself
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// If the bundle no longer fits in a linked ELF file, move it to a new segment instead of compressing it
    #[arg(long = "move")]
    may_move: bool,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    choice: ChoiceFlags,
}

impl ReplaceCommand {
    pub fn run(self) -> Outcome {
        let loader = self.choice.narrow(self.source.loader()?);
        if self.file.to_string_lossy().starts_with("file://") {
            return Err(Failure::usage("`replace` writes a whole file: give its path, and choose with --object N"));
        }
        let (old, new) = (input::open(&loader, &self.file)?, input::open(&loader, &self.with)?);
        let (mut options, output) = (ReplaceOptions::default(), Destination::create(&self.output)?);
        options.may_move = self.may_move;
        if let Some(metadata) = self.file.metadata().ok().filter(|metadata| metadata.is_file()) {
            output.set_permissions(metadata.permissions());
        }
        output.fill(|out| old.replace(&new, &options, out))
    }
}
