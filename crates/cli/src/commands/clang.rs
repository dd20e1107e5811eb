//! `gfxasm clang`.

use std::ffi::OsString;

use crate::llvm_flags::{Flag, Tool};
use crate::{Failure, Outcome};

#[derive(Clone, Copy)]
pub enum Key {
    Output,
}

pub const TOOL: Tool<Key> = Tool {
    about: "The assembling and linking calls of clang for amdgcn",
    example: "gfxasm clang -target amdgcn-amd-amdhsa -mcpu=gfx942 kernel.s -o kernel.co",
    groups_letters: false,
    flags: &[Flag::value(Key::Output, &["o"], "FILE", "Where to write")],
};

pub fn run(words: Vec<OsString>) -> Outcome {
    TOOL.read("clang", words)?;
    Err(Failure::usage("`clang` is not implemented"))
}
