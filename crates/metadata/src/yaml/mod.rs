//! YAML as LLVM reads and writes it inside a source file, where `;` and `//` start comments too.
//!
//! A comment `; gfxasm: map16 _ uint32` gives the MessagePack formats of the values that start on its line, in their
//! order. `_` is the usual format, `str` the usual one for a string, and `/bytes` after a string's format makes each
//! character one byte.

mod quote;
mod read;
mod scan;
mod typing;
mod write;

pub(crate) use quote::{ScalarPlace, write_text};
pub(crate) use typing::{boolean, retype, unsigned};
pub(crate) use write::{YamlStyle, pad_key};
