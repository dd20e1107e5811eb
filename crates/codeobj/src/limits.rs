//! Bounds on what a file may ask of us.

/// The most bytes in a file that is written.
pub const FILE_SIZE: u64 = 4 << 30;

/// The most padding in a file that is written, which alignments and stated offsets could otherwise make endless.
pub const PADDING: u64 = 256 << 20;

/// The names in one table may add up to this many times the size of the file, plus [`NAME_ALLOWANCE`]. Names can
/// share bytes, so a small file could otherwise hold terabytes of them.
pub const NAME_FACTOR: usize = 8;
pub const NAME_ALLOWANCE: usize = 16 << 20;

/// The contents of a file's sections may add up to this many times its size, plus [`OVERLAP_ALLOWANCE`]. They too can
/// share bytes.
pub const OVERLAP_FACTOR: usize = 2;
pub const OVERLAP_ALLOWANCE: usize = 16 << 20;
