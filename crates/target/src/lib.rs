//! AMD GPU processors, target IDs and ELF flags.

mod error;
mod features;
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
