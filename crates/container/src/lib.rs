//! Offload bundles, archives and host files that hold AMD GPU code.
//!
//! A file is a list of [`Package`]s (bundles and their like, wherever they lie), and each holds [`Entry`]s.
//! [`Container::parse`] lists them from headers alone, [`Container::walk`] loads the chosen ones a few at a time, and
//! [`Container::replace`] plans the file with one of them swapped.
//!
//! No offset or size in a file is trusted. Damage makes single entries unreadable and leaves the others usable, and
//! memory stays in proportion to the entries at work, not to the file. Nothing here looks inside a code object beyond
//! its target and its symbols.

mod archive;
mod bundle;
mod compressed;
mod entry;
mod fields;
mod host;
mod kpack;
pub mod limits;
mod load;
mod offload_binary;
mod replace;
mod scan;

pub use bundle::write_bundle;
pub use compressed::{Compression, Method, compress_bundle, expand_section};
pub use entry::{Container, Content, Entry, LoadedEntry, Package, PackageForm, function_names, target_of_code};
pub use gfxasm_codeobj::{Error, Result};
pub use kpack::{KpackReference, KpackSlot, OutsideFile};
pub use load::{Effort, EntryLoader};
pub use offload_binary::OffloadImage;
pub use replace::{Placement, Replacement};
