//! `gfxasm ld.lld`.

use std::ffi::OsString;

use crate::llvm_flags::{Flag, Tool};
use crate::{Failure, Outcome};

#[derive(Clone, Copy)]
pub enum Key {
    Output,
}

pub const TOOL: Tool<Key> = Tool {
    about: "ld.lld for amdgcn",
    example: "gfxasm ld.lld -shared kernel.o -o kernel.co",
    groups_letters: false,
    flags: &[Flag::value(Key::Output, &["o"], "FILE", "Where to write")],
};

pub fn run(words: Vec<OsString>) -> Outcome {
    TOOL.read("ld.lld", words)?;
    Err(Failure::usage("`ld.lld` is not implemented"))
}
