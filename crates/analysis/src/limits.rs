//! Bounds that keep time and memory linear in the code.

/// The errors that are listed for one code object, and as many other findings.
pub const FINDINGS: usize = 100_000;
/// A finding counts once more for each so many bytes in the name of its function, which it repeats.
pub const NAME_BYTES_PER_FINDING: usize = 1 << 10;

/// The findings of one rule that the text shows for a file.
pub const REPEATS: usize = 5;
/// After so many lines of text for a file, only the first finding of each rule is shown.
pub const REPEAT_LINES: usize = 90;
/// After so many, only the first line of that.
pub const FULL_LINES: usize = 130;

/// Of a baseline's code objects that have a function of one name, so many are compared with the new function.
pub const BASELINE_CANDIDATES: usize = 32;

/// For live registers: the longest chain of calls that is followed, and the most callers that are asked what they read.
pub const CALL_HEIGHT: usize = 32;
pub const CALLERS: usize = 64;

/// How deep calls of subroutines are followed.
pub const SUBROUTINE_DEPTH: usize = 8;

/// The most records of operations in flight at one place.
pub const IN_FLIGHT: usize = 2048;

/// The hazards that are open at one place. Beyond it the oldest is forgotten.
pub const OPEN_HAZARDS: usize = 256;

/// How many instructions are searched, on all paths together, for the first write of `partial-forwarding`.
pub const FORWARDING_STEPS: usize = 1024;

/// How many times `--fix` adds lines and checks again.
pub const FIX_ROUNDS: usize = 16;
/// How many times in each of those it assembles the source, to find the changes that keep the control flow.
pub const FIX_TRIALS: usize = 256;

/// The searches for what follows a barrier, a comparison or a load into LDS look at so many instructions for each one
/// that a function has.
pub const SEARCH_STEPS_PER_NODE: usize = 64;

/// Calls are followed into so many instructions for each one that the caller has, and into so many besides.
pub const CALLEE_NODES_PER_NODE: usize = 16;
pub const CALLEE_NODES: usize = 4096;

/// The size of a callee that wait states are followed through although it keeps the calling convention.
pub const SHORT_CALLEE_BYTES: usize = 1024;

/// The bounds of a function's loops look at so many instructions for each one that it has, and at so many besides.
pub const BOUND_STEPS_PER_NODE: usize = 256;
pub const BOUND_STEPS: usize = 1 << 20;

/// The arguments that `dis --annotate` names for one load, and the characters that it shows of each name.
pub const REMARK_ARGUMENTS: usize = 128;
pub const REMARK_NAME_LENGTH: usize = 64;
/// How far into its block a load of arguments can be, for an offset in a register to be looked up.
pub const REMARK_SEARCH: usize = 256;
