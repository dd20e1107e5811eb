//! A page to explore AMD GPU kernels, and their control-flow graphs for Graphviz.
//!
//! The page is one file: the style and scripts of `page/`, a block of data for each function, which the scripts read
//! only when it is opened, and an index.

mod body;
mod dot;
mod graph;
mod html;
pub mod limits;
mod listing;
mod object;
mod sources;
mod unit;

pub use html::{Part, write_end, write_start};
pub use object::{Subject, code_size};
pub use sources::SourceFiles;
