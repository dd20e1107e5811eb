//! Bounds that keep time and memory linear in the input.

/// The instructions of one function that is compared or analysed.
pub const INSTRUCTIONS: usize = 1 << 20;

/// The bytes of the names that the instructions of one code object refer to, counted at each use.
pub const OPERAND_NAME_BYTES: usize = 1 << 27;

/// How many times over the symbols that are compared may cover their file, since they can overlap.
pub const OVERLAP: usize = 64;

/// The lines that are shown for one pair of code objects.
pub const DIFF_LINES: usize = 1 << 22;
