//! What is in an AMD GPU code object, and how two of them differ.

pub mod code;
mod columns;
mod contents;
mod describe;
pub mod diff;
pub mod json;
pub mod limits;
mod listing;
mod summary;
pub mod table;

pub use columns::Column;
pub use contents::{Row, write_contents};
pub use describe::Detail;
pub use listing::listing;
pub use summary::{Identity, Summary};
