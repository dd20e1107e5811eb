//! Tokens, expressions, and one amdgcn instruction to text and back.

pub mod cursor;
mod error;
pub mod expr;
mod instruction;
pub mod text;

pub use cursor::Cursor;
pub use error::{Error, Result};
pub use instruction::{Conventions, Dialect, Fixup, FixupKind, ImageDim, Parsed, Parser, Printer, Survey};
pub use text::{Line, Text};
