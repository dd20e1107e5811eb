//! What is in an AMD GPU code object, and how two of them differ.

mod columns;
mod contents;
mod describe;
pub mod json;
mod summary;
pub mod table;

pub use columns::Column;
pub use contents::{Row, write_contents};
pub use describe::Detail;
pub use summary::{Identity, Summary};
