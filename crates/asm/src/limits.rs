//! Past these, the assembler stops with a message.

/// The size of a source or included file.
pub const FILE_BYTES: usize = 1 << 30;
/// Macros, repetitions and included files inside one another.
pub const NESTING: usize = 256;
/// Macro calls, rounds of repetitions and inclusions, in all.
pub const EXPANSIONS: u64 = 1 << 23;
/// The text that those expand to, in all.
pub const EXPANDED_BYTES: u64 = 1 << 29;
/// The text of one macro call or one round.
pub const EXPANSION_BYTES: usize = 1 << 26;
/// Section contents, beyond as many bytes as the files that were read have.
pub const SECTION_BYTES: u64 = 1 << 28;
/// Symbols, late values, sections and the like that macros and repetitions may add.
pub const RECORDS: u64 = 1 << 21;
/// Errors and warnings from inside macros and repetitions.
pub const EXPANDED_DIAGNOSTICS: usize = 2000;
/// Diagnostics that get a spelling suggestion, which reads every name.
pub const SUGGESTIONS: usize = 50;
/// Rounds in which sizes that depend on addresses must settle.
pub const LAYOUT_ROUNDS: usize = 100;
/// The highest number in `.file`.
pub const FILE_NUMBER: u64 = 1 << 20;
