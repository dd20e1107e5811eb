//! `gfxasm lsp`.

use super::check::RuleFlags;
use crate::flags::SourceFlags;
use crate::{Failure, Outcome, heap};

/// Serve an editor, by the Language Server Protocol
#[derive(clap::Parser)]
#[command(after_help = "Example, as the command that an editor starts:\n  gfxasm lsp --mcpu gfx942 -I include\n\n\
    Here --mcpu holds only for sources that state no target.")]
pub struct LspCommand {
    /// Speak on standard input and output, as it always does; some editors pass this
    #[arg(long, hide = true)]
    stdio: bool,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    source: SourceFlags,
}

impl LspCommand {
    pub fn run(self) -> Outcome {
        let (loader, options) = (self.source.loader()?, self.rules.options()?);
        // Each keystroke takes and frees the memory of a whole assembly.
        heap::prepare_for(usize::MAX);
        gfxasm_lsp::serve_stdio(loader, options).map_err(Failure::input)
    }
}
