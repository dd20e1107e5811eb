//! Bounds on what a command line may ask for.

/// How many `@file` arguments one call may expand, those inside other such files included.
pub const RESPONSE_FILES: usize = 1000;
/// How many bytes all of them may hold together.
pub const RESPONSE_FILE_BYTES: usize = 16 << 20;
/// The largest value of `-j`.
pub const THREADS: u16 = 1024;
