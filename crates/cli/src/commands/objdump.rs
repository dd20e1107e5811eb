//! `gfxasm objdump`.

use std::ffi::OsString;

use crate::llvm_flags::{Flag, Tool};
use crate::{Failure, Outcome};

#[derive(Clone, Copy)]
pub enum Key {
    Output,
}

pub const TOOL: Tool<Key> = Tool {
    about: "llvm-objdump for amdgcn, with its flags and output",
    example: "gfxasm objdump -d kernel.co",
    groups_letters: false,
    flags: &[Flag::value(Key::Output, &["o"], "FILE", "Where to write")],
};

pub fn run(words: Vec<OsString>) -> Outcome {
    TOOL.read("objdump", words)?;
    Err(Failure::usage("`objdump` is not implemented"))
}
