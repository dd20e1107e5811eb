//! One instruction to text and back.
//!
//! The printer and the parser walk the same list of slots. Each kind of slot has both its directions in one file
//! under `operands/`.

mod cache;
mod conventions;
mod exact;
mod fault;
mod note;
mod operands;
mod parse;
mod prepared;
mod print;
mod read;
mod recurring;

pub use cache::{LineCache, LineEnd, OpenBranch, Written};
pub use conventions::{Conventions, Survey};
pub use fault::{modifier_name, wanted};
pub use operands::ImageDim;
pub use parse::{Dialect, Fixup, FixupKind, Parsed, Parser};
pub use prepared::MetMnemonic;
pub use print::Printer;
