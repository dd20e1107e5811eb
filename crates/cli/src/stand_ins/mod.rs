//! The commands that stand in for LLVM's tools, with their flags and their output.
//!
//! Each has a table of flags ([`flags::Tool`]) in place of clap, which cannot read LLVM's spellings. These modules alone
//! may use `gfxasm::unstable`.

pub mod clang;
mod flags;
pub mod lld;
pub mod mc;
pub mod objdump;
mod response_file;

use gfxasm::Assembler;

use crate::{Failure, Outcome};

/// What a stand-in says to `--version`. Build scripts look for LLVM's version and the target's name in it.
fn version_text(tool: &str) -> String {
    format!("gfxasm {}, compatible with {tool} version 22.1.8\nTarget: amdgcn-amd-amdhsa\n", env!("CARGO_PKG_VERSION"))
}

fn set_code_object_version(assembler: &mut Assembler, text: &str) -> Outcome {
    let version = text.parse().map_err(|_| Failure::usage(format!("`{text}` is not a code object version")))?;
    assembler.code_object_version(version);
    Ok(())
}

fn add_prefix_map(assembler: &mut Assembler, text: &str) -> Outcome {
    let (old, new) = text.split_once('=').ok_or_else(|| Failure::usage("-fdebug-prefix-map takes OLD=NEW"))?;
    gfxasm::unstable::debug_options(assembler).prefix_map.push((old.into(), new.into()));
    Ok(())
}
