//! `gfxasm completions`.

use crate::{Destination, Outcome};

/// Print the script that completes gfxasm's commands and flags in a shell
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm completions bash > ~/.local/share/bash-completion/completions/gfxasm")]
pub struct CompletionsCommand {
    shell: clap_complete::Shell,
}

impl CompletionsCommand {
    pub fn run(self) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::describe(), "gfxasm", &mut script);
        Destination::print(script)
    }
}
