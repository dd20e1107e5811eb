//! AMD GPU processors, target IDs and ELF flags.

mod processor;

pub use processor::{Processor, Version, Wave};
