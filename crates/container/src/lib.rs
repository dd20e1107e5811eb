//! Offload bundles, archives and host files that hold AMD GPU code.
//!
//! [`Container::parse`] reads only headers. A file is a list of [`Package`]s (bundles and their like, wherever they
//! lie), and each holds [`Entry`]s. [`Container::walk`] loads the chosen entries a few at a time.

mod archive;
mod bundle;
mod compressed;
mod entry;
mod fields;
mod host;
pub mod limits;
mod load;
mod offload_binary;
mod replace;
mod scan;

pub use self::{Content as Kind, EntryLoader as Loader, LoadedEntry as Object, PackageForm as Form};
pub use compressed::{Compression, Method, expand_section};
pub use entry::{Container, Content, Entry, LoadedEntry, Package, PackageForm, function_names, target_of_code};
pub use gfxasm_codeobj::{Error, Result};
pub use load::{Effort, EntryLoader};
pub use offload_binary::OffloadImage;
pub use replace::{Placement, Replacement};
