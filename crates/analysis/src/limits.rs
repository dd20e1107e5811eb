//! Bounds that keep time and memory linear in the code.

/// The search for the returns of a function's subroutines visits this many blocks for each block that it has.
pub(crate) const SUBROUTINE_STEPS_PER_BLOCK: usize = 64;
