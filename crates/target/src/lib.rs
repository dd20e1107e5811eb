//! What code is built for: processors, target IDs, triples, and how an ELF header records them.
//!
//! It also has the arithmetic of a processor's registers and occupancy, in [`resources`]. A [`Processor`] is an index into
//! one table, and names the instruction set by which `gfxasm-isa` knows it; nothing here knows an instruction.

mod error;
mod header;
mod id;
mod processor;
pub mod resources;
mod settings;
mod triple;

pub use error::Error;
pub use header::{Abi, Header};
pub use id::{Feature, Setting, TargetId};
pub use processor::{Processor, Version, Wave};
pub use settings::Settings;
pub use triple::{Os, Triple};
