//! A page to explore AMD GPU kernels, and their control-flow graphs for Graphviz.
//!
//! The page is one file: the style and scripts of `page/`, a block of data for each function, which the scripts read
//! only when it is opened, and an index. It needs no network.
//!
//! Text from the input reaches a page only inside those blocks, as JSON strings, and a graph only inside quotes. So no
//! name or source line can become markup or script.

mod body;
mod dot;
mod graph;
mod html;
pub mod limits;
mod listing;
mod measurements;
mod mix;
mod object;
mod packing;
mod registers;
mod sources;

pub use html::{Contribution, IndexEntry, write_end, write_start};
pub use measurements::{Fit, Measurements};
pub use object::{ReportedObject, code_size};
pub use sources::SourceFiles;
