//! Past these, the assembler stops with a message.

pub use gfxasm_syntax::expr::{NESTING_LIMIT as EXPRESSION_NESTING, TERM_LIMIT as EXPRESSION_TERMS};

/// A fuzzer reaches the limits all the time, so it gets lower ones.
#[allow(unexpected_cfgs)]
const LOWERED: u32 = if cfg!(fuzzing) { 10 } else { 0 };

/// The size of a source and the files that it includes.
pub const FILE_BYTES: usize = 1 << 30;
/// The size of one included file.
pub const INCLUDED_BYTES: u64 = 1 << 28;
/// Macros, repetitions and included files inside one another.
pub const NESTING: usize = 256;
/// Macro calls, rounds of repetitions and inclusions, in all.
pub const EXPANSIONS: u64 = 1 << 23 >> LOWERED;
/// The text that those expand to, in all.
pub const EXPANDED_BYTES: u64 = 1 << 29 >> LOWERED;
/// The text and arguments of the expansions that are open at one time.
pub const EXPANSION_BYTES: usize = 1 << 26 >> LOWERED;
/// Statements, beyond as many as the files have bytes.
pub const STATEMENTS: u64 = 1 << 24 >> LOWERED;
/// Section contents, beyond as many bytes as the files have.
pub const SECTION_BYTES: u64 = 1 << 28 >> LOWERED;
/// Section contents, printed text, names and records together, beyond [`KEPT_PER_FILE_BYTE`].
pub const KEPT_BYTES: u64 = 288 << 20 >> LOWERED;
pub const KEPT_PER_FILE_BYTE: u64 = 16;
/// What a symbol, a late value, a row of a line table or the like counts as.
pub const RECORD_BYTES: u64 = 128;
/// Errors and warnings, and their text.
pub const DIAGNOSTICS: usize = 250_000;
pub const DIAGNOSTIC_BYTES: usize = 1 << 27;
/// Errors and warnings from inside macros and repetitions.
pub const EXPANDED_DIAGNOSTICS: usize = 2000;
/// Diagnostics that get a spelling suggestion, and the names of about the right length that each is compared with.
pub const SUGGESTIONS: usize = 50;
pub const SUGGESTION_CANDIDATES: usize = 10_000;
/// Rounds in which sizes that depend on addresses must settle.
pub const LAYOUT_ROUNDS: u64 = 100;
/// Those rounds times the records that each may visit. However many records there are, a few rounds are allowed.
pub const LAYOUT_STEPS: u64 = 1 << 23;
pub const FEWEST_LAYOUT_ROUNDS: u64 = 12;
/// Those rounds times the sizes of `.org`, `.fill` and their like that are known only then.
pub const LATE_SIZES: u64 = 1 << 21;
pub const FEWEST_LATE_ROUNDS: u64 = 4;
/// The highest number in `.file`.
pub const FILE_NUMBER: u64 = 1 << 20;
