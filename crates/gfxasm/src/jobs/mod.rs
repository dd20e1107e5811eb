//! The jobs of the command, one to a file, each a method of [`Input`](crate::Input).
//!
//! A job streams its text to a writer, tells the loader's listener of warnings, and returns its errors. It never prints
//! and never writes a file. The crates beneath work on one code object; a job joins that to the walk over an input.

mod annotate;
pub(crate) mod bundle;
pub(crate) mod check;
pub(crate) mod diff;
pub(crate) mod dis;
pub(crate) mod estimate;
mod extract;
pub(crate) mod findings_writer;
mod fitness;
pub(crate) mod info;
pub(crate) mod link;
pub(crate) mod objdump;
pub(crate) mod offloading;
pub(crate) mod replace;
pub(crate) mod report;
pub(crate) mod run;
pub(crate) mod verify;
