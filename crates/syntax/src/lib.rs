//! The text of amdgcn assembly below the level of a file: tokens, expressions, and one instruction to text and back.
//!
//! A [`Cursor`] walks the bytes of a statement, [`expr`] reads LLVM's expressions, a [`Parser`] reads an instruction and a
//! [`Printer`] writes one into a [`Text`]. Directives, macros and labels belong to the assembler.
//!
//! - The parser and the printer follow the slots that the description gives a form. Neither knows a mnemonic.
//! - [`Printer::exact`] reads each line back, so what it prints assembles to the same bits. A [`LineCache`] does
//!   so once for each pattern of instructions and each name of a register.
//! - An instruction whose operands are known is read and printed without allocation and without `core::fmt`.

pub mod cursor;
mod error;
pub mod expr;
mod instruction;
pub mod text;

pub use cursor::Cursor;
pub use error::{Error, Result};
pub use instruction::{
    Conventions, Dialect, Fixup, FixupKind, ImageDim, LineCache, LineEnd, MetMnemonic, OpenBranch, Parsed, Parser,
    Printer, Survey, Written, modifier_name, wanted,
};
pub use text::{Line, Text};
