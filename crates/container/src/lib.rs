//! Offload bundles, archives and host files that hold AMD GPU code.

mod file;
pub mod limits;

pub use file::FileBytes;
