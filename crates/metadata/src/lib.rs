//! HSA and PAL metadata of AMD GPU code objects, and the kernels that a file holds.
//!
//! A [`Document`] is read from MessagePack or YAML and written as either. [`hsa`], [`v2`] and [`pal`] add what each
//! kind of metadata asks of it.
//!
//! Both formats are read and written here, not by a crate, because the bytes must be exact: YAML as LLVM reads and
//! prints it inside a source, which is not quite YAML, and MessagePack with every choice of encoding kept, so that a
//! note comes back from its text unchanged.

mod document;
mod entries;
pub mod hsa;
mod kernels;
pub mod limits;
mod msgpack;
mod notes;
pub mod pal;
mod schema;
mod shaders;
mod target;
pub mod v2;
mod yaml;

pub use document::{Document, DocumentValue, Error};
pub use entries::{KernelEntry, KernelHeader, entries};
pub use kernels::{Argument, Figures, Kernel, ListedKernel, kernels, kernels_and_list, listed_kernels};
pub use notes::{Manner, NoteOptions, write_note};
pub use shaders::ShaderStage;
pub use target::target_of;
