//! The ELF model of AMD GPU code objects, with its reader and writer.
//!
//! [`Elf`] is a view of a file's bytes, whose tables and sections are known to lie within them. [`Object`] is what a
//! relocatable file says, without its layout: the assembler fills one, [`Object::write`] lays it out byte for byte as
//! llvm-mc does, and the linker takes several.

pub mod consts;
mod error;
pub mod image;
pub mod limits;
mod object;
mod read;
pub mod records;
mod relocatable;
mod relocation;
pub mod section_syntax;
pub mod strings;
mod view;

pub use error::{Error, Printable, Result};
pub use object::{Bytes, Group, Identity, Object, Place, Relocation, Section, Symbol};
pub use records::{FileHeader, SectionHeader, Segment};
pub use relocatable::{Arrangement, FilePart};
pub use relocation::RelocationKind;
pub use view::{Elf, ElfNote, ElfRelocation, ElfSection, ElfSymbol, notes_in, push_note};
