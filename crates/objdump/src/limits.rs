//! Bounds on what a code object may ask of a listing.

/// The most rows and path bytes read for each byte of debug data. Sound line tables stay far below it; tables that
/// overlap would otherwise take quadratic time.
pub const LINE_WORK_FACTOR: usize = 64;
