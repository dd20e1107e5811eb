//! Bounds on what a link may ask of us.

/// The most errors that one link reports.
pub const MESSAGES: usize = 1000;

/// And the most bytes in them, which long names could otherwise make endless.
pub const MESSAGE_BYTES: usize = 16 << 20;

/// The most bytes of contents in one output section.
pub const SECTION_SIZE: u64 = 1 << 30;

/// The largest section without contents that a source states.
pub const RESERVED_SIZE: u64 = 1 << 44;

/// The largest alignment of a section or a common symbol.
pub const ALIGNMENT: u64 = 1 << 30;

/// The highest address in a linked file.
pub const ADDRESS: u64 = 1 << 56;

/// The most attributes in an entry of DWARF that follows an edit. Some take no room, so they could otherwise cost time
/// without bound.
pub const DWARF_ATTRIBUTES: usize = 256;
