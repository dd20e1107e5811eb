//! Bounds on what an input may ask of us.

/// The most bytes taken from a pipe or a device, which must be held in memory. A file of any size is mapped.
pub const STREAM_BYTES: usize = 512 << 20;
