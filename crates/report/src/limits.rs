//! Bounds on what a report takes in.

/// The bytes of code in one report: about five million instructions.
pub const CODE_SIZE: usize = 32 << 20;

/// The size of a source file whose lines are shown.
pub const SOURCE_FILE_SIZE: u64 = 16 << 20;

/// The characters that are kept of a line of source.
pub const SOURCE_LINE_LENGTH: usize = 300;

/// The size of a profile or a trace.
pub const PROFILE_SIZE: usize = 256 << 20;
