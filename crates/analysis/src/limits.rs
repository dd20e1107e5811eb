//! Bounds that keep time and memory linear in the code.

pub use gfxasm_inspect::limits::INSTRUCTIONS;

/// The basic blocks of one function.
pub const BLOCKS: usize = 1 << 18;

/// The errors that are listed for one code object, and as many other findings.
pub const FINDINGS: usize = 100_000;
/// A finding counts once more for each so many bytes in the name of its function, which it repeats.
pub const NAME_BYTES_PER_FINDING: usize = 1 << 10;

/// The search for the returns of a function's subroutines visits this many blocks for each block that it has.
pub const SUBROUTINE_STEPS_PER_BLOCK: usize = 64;

/// Liveness visits a block this many times on average, at most.
pub const LIVENESS_VISITS_PER_BLOCK: usize = 256;

/// How deep calls of subroutines are followed.
pub const SUBROUTINE_DEPTH: usize = 8;

/// The work allowed for following waits, in instructions and operations in flight that are visited: so much for each
/// instruction, and so much besides.
pub const WAIT_STEPS_PER_NODE: usize = 1 << 10;
pub const WAIT_STEPS: usize = 1 << 20;

/// The most records of operations in flight at one place.
pub const IN_FLIGHT: usize = 2048;

/// The hazards that are open at one place. Beyond it the oldest is forgotten.
pub const OPEN_HAZARDS: usize = 256;

/// The records of operations in flight, or of open hazards, that are kept for the starts of a function's blocks.
pub const KEPT_RECORDS: usize = 1 << 23;

/// Each sweep carries hazards over one more backward branch, and real code settles in three or four.
pub const HAZARD_SWEEPS: usize = 32;

/// How many instructions are searched, on all paths together, for the first write of `partial-forwarding`.
pub const FORWARDING_STEPS: usize = 1024;

/// How many times `--fix` adds lines and checks again.
pub const FIX_ROUNDS: usize = 16;
