//! The commands that stand in for LLVM's tools, with their flags and their output.
//!
//! Each has a table of flags ([`flags::Tool`]) in place of clap, which cannot read LLVM's spellings. These modules
//! alone may use `gfxasm::unstable`.

pub mod bundler;
pub mod clang;
mod dependencies;
mod flags;
pub mod lld;
pub mod mc;
pub mod objdump;
mod response_file;

use gfxasm::Assembler;

use crate::{Failure, Outcome};

/// The release whose behaviour the stand-ins have.
const LLVM_VERSION: &str = "22.1.8";

/// What a stand-in says to `--version`. Build scripts look for LLVM's version and the target's name in it.
fn version_text(tool: &str) -> String {
    format!(
        "gfxasm {}, compatible with {tool} version {LLVM_VERSION}\nTarget: amdgcn-amd-amdhsa\n",
        env!("CARGO_PKG_VERSION")
    )
}

/// Prints the answer to `--version` or the like, which ends the command.
fn answer(text: String) -> Outcome {
    Err(Failure::done_after(text))
}

fn decimal<T: std::str::FromStr>(text: &str) -> Outcome<T> {
    text.parse().map_err(|_| flags::refused(text))
}

/// The value of a flag that is on or off. With none it is on.
fn is_on(value: &str) -> Outcome<bool> {
    match value {
        "" | "1" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err(flags::refused(value)),
    }
}

fn llvm_assembler() -> Assembler {
    let mut assembler = gfxasm::unstable::llvm_assembler();
    assembler.debug_directory(crate::commands::assemble::working_directory());
    assembler
}

fn add_prefix_map(assembler: &mut Assembler, text: &str) -> Outcome {
    let (old, new) = text.split_once('=').ok_or_else(|| Failure::usage("-fdebug-prefix-map takes OLD=NEW"))?;
    gfxasm::unstable::debug_options(assembler).prefix_map.push((old.into(), new.into()));
    Ok(())
}
