//! Bounds on what a link may ask of us.

/// The most errors that one link reports.
pub const MESSAGES: usize = 1000;

/// The most bytes of contents in one output section.
pub const SECTION_SIZE: u64 = 1 << 30;

/// The largest section without contents that a source states.
pub const RESERVED_SIZE: u64 = 1 << 44;

/// The largest alignment of a section or a common symbol.
pub const ALIGNMENT: u64 = 1 << 30;

/// The highest address in a linked file.
pub const ADDRESS: u64 = 1 << 56;
