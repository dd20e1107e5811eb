//! Bounds on what an editor may send.

/// One message, which may hold a whole source.
pub const MESSAGE_BYTES: u64 = 512 << 20;
/// The lines before it.
pub const HEADER_BYTES: u64 = 4096;
