//! Bounds on the work under way.

/// The heap that work on several objects at once may use. One object is always allowed.
pub const WORK_BYTES: usize = 240 << 20;
