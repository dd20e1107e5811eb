//! Bounds that keep time and memory linear in the code.

/// The search for the returns of a function's subroutines visits this many blocks for each block that it has.
pub(crate) const SUBROUTINE_STEPS_PER_BLOCK: usize = 64;

/// Liveness visits a block this many times on average, at most.
pub(crate) const LIVENESS_VISITS_PER_BLOCK: usize = 256;

/// How deep calls of subroutines are followed.
pub(crate) const SUBROUTINE_DEPTH: usize = 8;

/// The work allowed for following waits, in instructions and operations in flight that are visited: so much for each
/// instruction, and so much besides.
pub(crate) const WAIT_STEPS_PER_NODE: usize = 1 << 10;
pub(crate) const WAIT_STEPS: usize = 1 << 20;

/// The most records of operations in flight at one place.
pub(crate) const IN_FLIGHT: usize = 2048;

/// How many times `--fix` adds lines and checks again.
pub(crate) const FIX_ROUNDS: usize = 16;
