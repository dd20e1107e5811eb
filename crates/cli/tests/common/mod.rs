//! What the case files and the tests in Rust share.

pub mod containers;
pub mod sandbox;
