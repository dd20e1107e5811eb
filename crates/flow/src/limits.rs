//! Bounds that keep time and memory linear in the code.

/// The instructions of a function that is decoded as a whole.
pub const INSTRUCTIONS: usize = 1 << 20;

/// The basic blocks of one function.
pub const BLOCKS: usize = 1 << 18;

/// The search for the returns of a function's subroutines visits this many blocks for each block that it has.
pub const SUBROUTINE_STEPS_PER_BLOCK: usize = 64;

/// The work that the solver may do for one analysis of one function: so much for each instruction, and so much besides.
pub const STEPS_PER_NODE: usize = 1 << 10;
pub const STEPS: usize = 1 << 20;

/// The records, such as loads in flight or open hazards, that the solver keeps for the blocks of one function.
pub const KEPT_RECORDS: usize = 1 << 23;

/// How often the graph is made again because values have shown where another jump through a register goes.
pub const JUMP_ROUNDS: usize = 16;

/// How many of a function's recurring tests are followed, and how many paths are kept apart by them at one place.
pub const GUARDED_SUBJECTS: usize = 64;
pub const GUARDED_PATHS: usize = 8;
