//! The linker for AMD GPU code objects, and its inverse.
//!
//! [`link`] gives what `ld.lld -shared` gives. A [`Layout`] is a set of overrides to it and to the object writer that
//! make one particular file, and [`recover`] works out, from a file, the object and the layout that make it.
//!
//! Two things hold. Writing a recovered object with its layout gives the file back byte for byte. And what a linker
//! derives (symbol, hash and relocation tables, the GOT) is derived again on every write, so it follows an edit; debug
//! data follows too, or is dropped with a warning.

mod error;
mod follow;
pub mod layout;
pub mod limits;
mod linker;
mod options;
mod recover;

pub use error::{Errors, Result};
pub use follow::Extent;
pub use layout::{FileKind, Layout};
pub use linker::{LinkInput, link};
pub use options::{BuildId, Options, Relro, Symbolic};
pub use recover::{GotEntry, Recovered, Spelling, recover};
