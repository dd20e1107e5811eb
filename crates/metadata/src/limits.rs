//! What metadata may not exceed.

/// Maps and lists inside one another. Real metadata has about six.
pub const NESTING: usize = 64;

/// Bytes of one block of YAML or one note. The largest libraries have a few megabytes.
pub const SIZE: usize = 256 << 20;

/// Keys and values in one document, which bounds its memory.
pub const VALUES: usize = 8 << 20;

/// Errors that one document reports.
pub const ERRORS: usize = 100;
