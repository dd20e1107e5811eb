//! `gfxasm mc`.

use std::ffi::OsString;

use crate::llvm_flags::{Flag, Tool};
use crate::{Failure, Outcome};

#[derive(Clone, Copy)]
pub enum Key {
    Output,
}

pub const TOOL: Tool<Key> = Tool {
    about: "llvm-mc for amdgcn, with its flags and output",
    example: "gfxasm mc -triple=amdgcn -mcpu=gfx942 -show-encoding kernel.s",
    groups_letters: false,
    flags: &[Flag::value(Key::Output, &["o"], "FILE", "Where to write")],
};

pub fn run(words: Vec<OsString>) -> Outcome {
    TOOL.read("mc", words)?;
    Err(Failure::usage("`mc` is not implemented"))
}
