//! Bounds on what a container may ask of us.

/// The most bytes taken from a pipe or a device, which must be held in memory. A file of any size is mapped.
pub const STREAM_BYTES: usize = 512 << 20;
/// The most entries in one bundle, or strings in one offload binary.
pub const BUNDLE_ENTRIES: u64 = 4096;
/// The longest entry ID or archive member name.
pub const NAME_BYTES: usize = 4096;
/// The most entries in one file.
pub const ENTRIES: usize = 500_000;
/// The most bytes of entry IDs and member names in one file.
pub const ALL_NAME_BYTES: usize = 64 << 20;
/// The most unreadable bundles in one file.
pub const DAMAGED_PACKAGES: usize = 100;
/// The most that a compressed bundle may expand to. It is read as a stream, so this bounds time, not memory.
pub const EXPANDED_BUNDLE_BYTES: u64 = 16 << 30;
/// The largest entry of a compressed bundle, which is held in memory.
pub const EXPANDED_ENTRY_BYTES: u64 = 512 << 20;
/// How often a compressed bundle is read again from its start because its entries are out of order.
pub const REWINDS: usize = 64;
/// How much is expanded a second time for that, in one file.
pub const REWOUND_BYTES: u64 = 4 << 30;
/// The entries of a bundle may add up to this many times its size. They can share bytes, which multiplies the work.
pub const SHARING: u64 = 64;
/// The most text, the parts on the way included, that is made for each byte of a symbol to demangle it. Back
/// references let a short symbol stand for an enormous name.
pub const DEMANGLING_FACTOR: usize = 4096;
/// And the most for any symbol.
pub const DEMANGLING_BYTES: usize = 32 << 20;
/// How deep the types and expressions in a symbol may nest.
pub const DEMANGLING_DEPTH: u32 = 200;
/// The heap that work on several objects at once may use. One object is always allowed.
pub const WORK_BYTES: usize = 240 << 20;
/// The most zeros that `replace` writes to keep a moved bundle clear of the host's uninitialised data.
pub const MOVE_PADDING: u64 = 1 << 30;
