//! Tokens, expressions, and one amdgcn instruction to text and back.

pub mod cursor;
mod error;
pub mod expr;
pub mod text;

pub use cursor::Cursor;
pub use error::{Error, Result};
pub use text::{Line, Text};
