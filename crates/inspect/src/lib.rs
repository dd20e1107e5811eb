//! What is in an AMD GPU code object, and how two of them differ.
//!
//! A [`Summary`] is the figures of one object, as `info` shows them. [`code`] turns its functions into lines with names
//! in place of addresses, which [`listing`] prints, [`diff`] compares and the report shows.
//!
//! Names come from the file and may hold anything: in text they are made safe for a terminal, and in JSON they are
//! given whole. Output is the same for any number of threads.

pub mod code;
mod columns;
mod contents;
mod describe;
pub mod diff;
pub mod limits;
mod listing;
mod summary;

pub use columns::Column;
pub use contents::{EntryRow, write_contents};
pub use describe::Detail;
pub use listing::listing;
pub use summary::{ObjectIdentity, Summary};
