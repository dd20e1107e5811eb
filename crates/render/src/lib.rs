//! Coloured text, tables, JSON and base64, as gfxasm prints them. Nothing here knows about GPU code.
//!
//! Colour only adds escape sequences: without them the text is the same. Text is written as it is given, so the caller
//! makes names from a file safe for a terminal. JSON is safe as it is.

pub mod base64;
pub mod json;
mod page;
mod table;

pub use page::{Ink, Page};
pub use table::{Cell, write_table};

/// `1 kernel`, `2 kernels`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
