//! Bounds on what a file may ask of us.

/// The names that a source repeats, one for each reference, may add up to this many times the size of the file, plus
/// [`NAME_ALLOWANCE`]. A small file could otherwise give terabytes of source.
pub const NAME_FACTOR: usize = 16;
pub const NAME_ALLOWANCE: usize = 64 << 20;
