//! Bounds on what a symbol may ask of us.

/// The most text, the parts on the way included, that is made for each byte of a symbol to demangle it. Back
/// references let a short symbol stand for an enormous name.
pub const DEMANGLING_FACTOR: usize = 4096;
/// And the most for any symbol.
pub const DEMANGLING_BYTES: usize = 32 << 20;
/// How deep the types and expressions in a symbol may nest.
pub const DEMANGLING_DEPTH: u32 = 200;
