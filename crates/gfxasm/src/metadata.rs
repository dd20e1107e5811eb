//! Metadata as a tree.

use gfxasm_codeobj::ElfNote;
use gfxasm_metadata::{Document, DocumentValue};

use crate::{Error, Result};

/// A metadata document, or a part of one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Metadata {
    /// No value.
    Null,
    /// True or false.
    Bool(bool),
    /// Signed or unsigned, of at most 64 bits.
    Integer(i128),
    /// A floating-point number.
    Float(f64),
    /// Text, with any stray bytes replaced.
    String(String),
    /// Values in order.
    List(Vec<Metadata>),
    /// Keys and values in the file's order. PAL has numbers for keys.
    Map(Vec<(Metadata, Metadata)>),
}

impl Metadata {
    /// The value of a key, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Metadata> {
        let Metadata::Map(entries) = self else { return None };
        entries.iter().find(|(name, _)| matches!(name, Metadata::String(name) if name == key)).map(|(_, value)| value)
    }

    /// None for a note of another kind.
    pub(crate) fn in_note(note: ElfNote) -> Option<Result<Metadata>> {
        let document = Document::in_note(&note)?;
        let damaged =
            |error: gfxasm_metadata::Error| Error::input(format_args!("the metadata is damaged: {}", error.message));
        Some(document.map(|document| Metadata::of(document.root())).map_err(damaged))
    }

    /// The readers limit the depth.
    fn of(value: DocumentValue) -> Metadata {
        if value.is_map() {
            return Metadata::Map(
                value.entries().map(|(key, value)| (Metadata::of(key), Metadata::of(value))).collect(),
            );
        }
        if value.is_list() {
            return Metadata::List(value.elements().map(Metadata::of).collect());
        }
        let integer = value.unsigned().map(i128::from).or(value.signed().map(i128::from)).map(Metadata::Integer);
        let scalar = integer.or(value.boolean().map(Metadata::Bool)).or(value.float().map(Metadata::Float));
        scalar.or_else(|| value.text().map(|text| Metadata::String(crate::text(text)))).unwrap_or(Metadata::Null)
    }
}
